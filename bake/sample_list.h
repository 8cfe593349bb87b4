/* Points on faces, in batches that vector code can read. */
#pragma once
#include "mesh/mesh.h"
#include "mesh/simd.h"

enum { SAMPLE_BATCH = 1024, SAMPLE_ROOM = SAMPLE_BATCH + SIMD_WIDTH };

/* A point of a face, by the weights of its second and third corner. */
typedef struct face_point {
    local_index face;
    float second, third;
} face_point;

/* Many of those. Up to a whole vector past the count, a shader finds copies of the last. */
typedef struct sample_list {
    size_t count;
    local_index faces[SAMPLE_ROOM];
    float seconds[SAMPLE_ROOM], thirds[SAMPLE_ROOM];
} sample_list;

static inline face_point sample_at(const sample_list *list, size_t index)
{
    return (face_point){list->faces[index], list->seconds[index], list->thirds[index]};
}

static inline void set_sample(sample_list *list, size_t index, face_point point)
{
    list->faces[index] = point.face;
    list->seconds[index] = point.second;
    list->thirds[index] = point.third;
}

static inline void repeat_last_sample(sample_list *list)
{
    for (size_t i = list->count; list->count && i < list->count + SIMD_WIDTH; i++)
        set_sample(list, i, sample_at(list, list->count - 1));
}
