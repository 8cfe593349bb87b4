/* Filling the faces of a textured mesh, a batch of samples at a time. */
#pragma once
#include "bake/plane.h"
#include "bake/sample_list.h"
#include "bake/textured_mesh.h"

/* A near point that is within the face. NaN becomes 0. */
static inline face_point clamped_to_face(face_point point)
{
    const float first = 1 - point.second - point.third, second = point.second > 0 ? point.second : 0,
                third = point.third > 0 ? point.third : 0, sum = (first > 0 ? first : 0) + second + third;
    return sum > 0.5f && sum < 1e30f ? (face_point){point.face, second / sum, third / sum}
                                     : (face_point){point.face, 0, 0};
}

/* Gives what each sample shows of each map. Those of one face follow each other. */
typedef void sample_shader(void *context, const sample_list *samples, texel (*colors)[SAMPLE_ROOM]);

/* The numbers of all faces, in order; NULL when `arena` has failed. */
local_index *all_faces(const mesh *mesh, arena *arena);

/* Fills those of `faces` that are baked, and a texel around their charts. `density` is how many texels the
 * source has for each of the atlas; where that is high, a texel averages several samples. */
void fill_faces(textured_mesh *textured, const baker *baker, const local_index *faces, size_t count,
                double density, sample_shader *shade, void *context);

/* A place on a face that has a normal map. */
typedef struct mapped_point {
    const mesh *mesh;
    face_point point;
    triangle2 in_image; /* from the top left, in any unit */
} mapped_point;

/* Where a face of a textured mesh lies, in texels from the middle of the top left one. */
static inline triangle2 face_in_atlas(const textured_mesh *textured, const attribute *texcoord, size_t face)
{
    triangle2 triangle = face_texcoords(&textured->mesh, face, texcoord);
#pragma GCC unroll 3
    for (point2 *at = triangle.at; at < triangle.at + 3; at++)
        *at = (point2){at->x * (float)textured->width - 0.5f, (1 - at->y) * (float)textured->height - 0.5f};
    return triangle;
}

/* The texel of a normal map that shows at `to` the direction which `value` does at `from`. */
texel carry_normal(texel value, float scale, const mapped_point *from, const mapped_point *to);
