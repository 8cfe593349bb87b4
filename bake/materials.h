/* Which of the input's materials are baked, into which maps, and what the output's materials are.
 *
 * Baked materials that differ only in their textures and base colour form one group, whose faces simplify as
 * one surface. A material that is kept is a group of its own. Nothing here communicates. */
#pragma once
#include "bake/source.h"
#include "bake/texels.h"
#include "io/texture_mapping.h"
#include <whittle/simplify.h>

enum { MOST_MAPS = 16 };
/* An opaque material ignores alpha, and an atlas's transparent gaps would tinge it and so cost a PNG for
 * nothing. It is kept there only if this share of it is lacking. */
#define NOTABLE_TRANSPARENCY 0.02
/* In mean distances between two meshes. A place that faces the other way counts as this much further, and one
 * that is nearer than this is taken without asking other clusters. */
enum { USUAL_DISTANCES = 3 };

typedef enum map_kind {
    MAP_BASE,   /* the base colour, with its factor and the vertex colours */
    MAP_COLOR,  /* any other in sRGB */
    MAP_DATA,   /* in linear channels */
    MAP_NORMALS /* in the tangent frame */
} map_kind;

/* What the new atlas has an image for on each page. */
typedef struct texture_map {
    char property[48]; /* by which materials name it */
    map_kind kind;
    bool has_images; /* in the input */
} texture_map;

/* Where one of the input's materials has one map. */
typedef struct map_source {
    texture_mapping mapping; /* its set is NULL if the material has no such texture */
    uint32_t sampler;
    float scale; /* of a normal map's slopes */
} map_source;

typedef struct material_plan {
    bool is_baked, is_opaque;
    uint32_t group;
    float base_factor[4];
    map_source *sources; /* by map, if it is baked */
} material_plan;

/* Starts as all zeroes. Its tables are in the scratch arena. */
typedef struct bake_plan {
    const bake_source *source;
    material_plan *materials; /* as the source's uses */
    uint32_t baked_count, kept_count, kept_with_textures;
    uint32_t map_count, sampler_count;
    texture_map maps[MOST_MAPS];
    sampler *samplers;
    uint64_t input_texels; /* of the images that are baked */
    bool bakes_shape;      /* into a normal map */
    /* The vertex colours, or NULL. Unasked they stay on the vertices: scanners write them beside a texture as
     * a coarse copy of it, which only some viewers multiply in. */
    const attribute *baked_colors;
    bool has_normal_maps;
    bool is_for_levels;   /* of detail, which have no tangents and keep the input's normals */
    bool is_photographed; /* a dense mesh whose every textured material is one atlas, with no other map */
    const char *obstacle; /* the property of a texture that was to be baked and cannot be; or NULL */
    json_t *
        groups; /* each one's material, or null for none. The baked are first, and index maps, not textures */
    uint32_t baked_groups;
} bake_plan;

/* For a face of the input, whose attribute `material` may be NULL. */
static inline const material_plan *face_plan(const bake_plan *plan, const mesh *mesh,
                                             const attribute *material, size_t face)
{
    return &plan->materials[source_material_of(plan->source, material,
                                               mesh_row(mesh, mesh->corners[3 * face]))];
}

static inline bool bake_is_forced(const whittle_simplify_options *options)
{
    return options->textures == WHITTLE_TEXTURES_BAKE || options->normal_map;
}

/* For one map. Fewer would leave the charts no room. */
static inline double least_texels(double triangles)
{
    return 256 + 5 * triangles;
}

/* In these, `triangles` is the result's size, or 0 if only the error limits it. */

/* That, or a guess. */
uint64_t triangles_left(uint64_t triangles, uint64_t input_triangles);
enum { ROOT_TRIANGLES = 128 }; /* where levels of detail are taken to end */
/* Nothing is baked unasked without this. */
bool is_far_reduced(uint64_t triangles, uint64_t input_triangles);
/* The plan may bake nothing. */
whittle_status bake_plan_make(bake_plan *plan, const bake_source *source,
                              const whittle_simplify_options *options, uint64_t triangles);
/* The same for all levels of detail at once, from the input down to a root. With `is_eager`, an atlas is
 * baked unasked even where keeping it would cost little. */
whittle_status bake_plan_for_levels(bake_plan *plan, const bake_source *source, whittle_textures textures,
                                    bool is_eager);
void bake_plan_close(bake_plan *plan);

/* Whether a mesh that was simplified under one plan can go on under the other. */
bool bake_plans_agree(const bake_plan *a, const bake_plan *b);
