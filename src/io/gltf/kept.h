/* A glTF scene that stays a scene.
 *
 * The reader gives each placed mesh once, in the frame of its largest placement, and labels each face with
 * its primitive, which is a part here. The writer puts new arrays for the parts into the old document. All
 * else in that keeps its index, so that references hold even in extensions that whittle does not know. */
#pragma once
#include "io/gltf/affine.h"
#include "store/store.h"

/* How the file held one attribute of the layout. */
typedef struct kept_format {
    char semantic[ATTRIBUTE_NAME_SIZE]; /* empty for those that are not written */
    attribute attribute;                /* its kind and name find it in a later layout */
    uint32_t components;
    scalar_type type;
    bool normalized;
    bool is_morph; /* it has `components` words for each target */
} kept_format;

typedef struct kept_part {
    uint32_t mesh, primitive; /* in the document */
    uint32_t influence_sets, targets;
    uint64_t formats; /* a bit for each that it has */
} kept_part;

typedef struct kept_mesh {
    affine frame;    /* from its own to the one that it is simplified in */
    uint32_t copies; /* in the scene that has the most; 0 for a mesh that has no parts */
    uint32_t first_placement, placement_count;
    uint32_t targets;
    uint64_t face_count;
    uint64_t skin; /* NOT_WHOLE for none */
    /* The loader sets the rest. */
    box bounds;       /* in `frame` */
    uint32_t body;    /* the first of the meshes that are welded to it */
    bool is_pinned;   /* it meets a border that it cannot be welded to */
    double shift[3];  /* which sets its body apart from the others */
    uint32_t cluster; /* of its body, where the scene has such clusters */
} kept_mesh;

/* Starts as all zeroes. It is the same on every rank, apart from the document and its bytes. */
typedef struct kept_scene {
    kept_mesh *meshes; /* as in the document */
    kept_part *parts;
    affine *placements; /* by mesh; from its frame to the world */
    uint32_t mesh_count, part_count, placement_count;
    kept_format formats[MAX_ATTRIBUTES];
    uint32_t format_count;
    double origin[3];           /* CESIUM_RTC's, which the frames include */
    bool is_authored;           /* it shows signs that no scan has */
    const char *material_users; /* what else needs the materials as they are; or NULL */

    /* On rank 0. Null stands in place of the parts' accessors and their views. A part's "attributes" are the
     * names and extras of its old accessors. */
    json_t *document;
    store *carried; /* the bytes of the views that stay, in bins numbered by their offsets */
    uint64_t carried_size;

    /* The loader sets these. */
    box bounds;   /* of all placements */
    keyed *links; /* the ids of pinned points that meet */
    size_t link_count;
    bool has_links;         /* false if there are too many to list */
    uint32_t cluster_count; /* of whole bodies; 0 if there is only one body, or one is too large */

    bool is_baked; /* in the copy that a baked level is written with */
} kept_scene;

static inline kept_mesh *mesh_of_vertex(const kept_scene *scene, const mesh *chunk, local_index vertex)
{
    return &scene->meshes[scene->parts[vertex_part(chunk, vertex)].mesh];
}

static inline uint32_t mesh_number(const kept_scene *scene, const mesh *chunk, local_index vertex)
{
    return scene->parts[vertex_part(chunk, vertex)].mesh;
}

void kept_close(kept_scene *scene);
