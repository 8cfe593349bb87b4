/* A small mesh with an atlas of its own. Nothing here communicates, and each call that gives a bool is false
 * when the task has failed. */
#pragma once
#include "bake/baker.h"
#include "bake/gutters.h"

enum { ATLAS_STEP = 32 };

typedef struct textured_mesh {
    mesh mesh;                /* in the baker's layout; a point's vertices are split between charts */
    uint32_t width, height;   /* multiples of ATLAS_STEP, or 0 where no face is baked */
    double used_texels;       /* that its faces cover */
    double texel_size;        /* the mean, in the mesh's units */
    bool is_capped;           /* it has fewer texels than were asked for, since no atlas is larger */
    texel *images[MOST_MAPS]; /* by map, from the top row down */
    uint8_t *open_sides;      /* while it is filled: a bit for each side of a face that bounds its chart */
    float blur;               /* and what filtering has added, as a variance in its own texels */
    uint8_t *distances;       /* and how far each texel is from the face that it shows */
} textured_mesh;

static inline size_t texel_count(const textured_mesh *textured)
{
    return (size_t)textured->width * textured->height;
}

static inline void take_images(textured_mesh *textured, const baker *baker, arena *arena)
{
    for (uint32_t map = 0; map < baker->plan.map_count; map++)
        textured->images[map] = ARENA_NEW(arena, texel, texel_count(textured));
}

static inline bool is_baked_face(const baker *baker, const mesh *mesh, const attribute *material, size_t face)
{
    return !material || face_material(mesh, material, face) < baker->plan.baked_groups;
}

/* Charts and packs the baked faces of `shape`, so that each has about its `texels`. The faces keep their
 * order. The images are then to be filled, and finished. */
bool textured_open(textured_mesh *textured, const baker *baker, const mesh *shape, const float *texels,
                   arena *arena);
/* Undoes that blur, and fills the gaps between the charts. */
bool textured_finish(textured_mesh *textured, const baker *baker, arena *scratch);

/* The same faces in the baker's shape layout, without the atlas and its seams. */
bool textured_shape(const mesh *textured, const baker *baker, mesh *shape, arena *arena);

typedef struct encoded_image {
    const void *bytes;
    size_t size;
    whittle_image_format format;
} encoded_image;

/* Gives a file for each map, in the task's scratch arena. They are empty where there is no atlas. */
bool textured_encode(const textured_mesh *textured, const baker *baker, encoded_image files[MOST_MAPS]);

/* The mesh and those files as one record, in the task's scratch arena; empty after a failure. */
record textured_pack(const textured_mesh *textured, const baker *baker, const encoded_image *files);
/* Decodes such a record, which is aligned to 8, into the task's scratch arena. */
bool textured_unpack(textured_mesh *textured, const baker *baker, const void *bytes);
