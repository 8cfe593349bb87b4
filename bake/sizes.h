/* How many texels a result of `triangles` gets, and what baking them takes. `asked` is the caller's total, or
 * 0. Nothing here communicates. */
#pragma once
#include "bake/materials.h"

/* See tiles_per_batch. */
enum { LEAST_BATCH_SAMPLES = 12 << 20, FEWEST_BATCHES = 16 };

enum { TEXELS_PER_INPUT_FACE = 16 }; /* for what the vertices carry */

/* For one map, and never more than the input has. Each of its faces counts for a few texels where vertex
 * colours or the shape are baked, unless the caller has named a number. */
uint64_t choose_texels(const bake_plan *plan, uint64_t asked, uint64_t triangles);

/* Along each side of a texel. */
uint32_t samples_for(const bake_plan *plan, uint64_t texels);

/* The most texels for the images of a level that bakes nothing and ends at `triangles`; 0 for no
 * limit. Unasked, only a scan's photographs shrink: an author has chosen the size of any other texture. */
uint64_t texels_to_keep(const bake_plan *plan, uint64_t asked, uint64_t triangles);

/* Roughly; photographs differ by a factor of two. */
double encoded_bytes(double texels, whittle_image_format format);

/* Levels of detail of an input with at most this many texels get a higher quality. Each is encoded from a
 * decoded one, and small inputs cost few bytes at any quality. */
enum { FINELY_ENCODED_TEXELS = 1 << 22 };

typedef struct bake_work {
    double texels, samples; /* of all maps */
    double held_bytes;      /* at once, in the ranks' stores */
} bake_work;

/* An estimate, for a plan that bakes something. `triangles` may be 0, for a number that is not known. */
bake_work bake_work_of(const bake_plan *plan, uint64_t asked, uint64_t triangles,
                       whittle_image_format format);

/* Levels of detail, from the images' headers alone. */

double finest_texels_per_face(const bake_source *source);

typedef struct levels_work {
    double texels;     /* of all atlases */
    double held_bytes; /* at once, in the ranks' stores */
} levels_work;

levels_work levels_work_of(const bake_source *source, whittle_image_format format);
