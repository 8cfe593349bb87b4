/* The input as baking reads it: in clusters that probes can search, with its images and how its faces use
 * them. */
#pragma once
#include "io/image/catalog.h"
#include "partition/probes.h"

/* Integers, so that their sums do not depend on the ranks. */
typedef struct material_use {
    uint64_t faces, clusters;
    uint64_t texture_area; /* in the first set of coordinates, where an image has TEXTURE_AREA_UNIT */
    uint64_t half_islands; /* that seams bound; one that may go on in another cluster counts half */
} material_use;

enum { TEXTURE_AREA_UNIT = 1 << 20 };

/* Apart from the clusters and what is fetched, it is the same on every rank. Its tables are in the scratch
 * arena. */
typedef struct bake_source {
    const extras *extras;
    image_catalog catalog;
    distributed_mesh clusters;
    bool has_own_normals; /* and not those that were made for a normal map */
    uint32_t clearance;   /* the number of an added attribute, from measure_clearances; or 0 */
    partition plan;
    outlines outlines;
    uint32_t material_count; /* with a last one for the faces that have none */
    material_use *uses;
} bake_source;

static inline const attribute *source_clearance(const bake_source *source)
{
    return source->clearance ? &source->clusters.layout.attributes[source->clearance] : NULL;
}

/* The material of a vertex, as an index of `uses`. `material` may be NULL. */
static inline uint32_t source_material_of(const bake_source *source, const attribute *material,
                                          const attribute_word *row)
{
    const uint32_t last = source->material_count - 1;
    return material && row[material->offset].label < last ? row[material->offset].label : last;
}

/* Collective. Copies the mesh. The caller has opened the catalog, and closes the clusters, after a failure
 * too. */
whittle_status source_survey(bake_source *source, distributed_mesh *input, const extras *extras);

/* Collective. In its place, for a source that nothing probes: sets only `uses`, from the input's `clusters`.
 */
whittle_status source_count_uses(bake_source *source, distributed_mesh *clusters);
