#include "io/chunk_arrays.h"
#include "io/columns.h"
#include "io/words.h"

void encode_points(const stitched_chunk *chunk, bool doubles, void *to)
{
    for (size_t i = 0; i < chunk->owned_count; i++) {
        const double *position = chunk->mesh.vertices[chunk->owned[i]].position;
        for (size_t axis = 0; axis < 3; axis++)
            if (doubles)
                ((double *)to)[3 * i + axis] = position[axis];
            else
                ((float *)to)[3 * i + axis] = (float)position[axis];
    }
}

void encode_faces(const stitched_chunk *chunk, bool wide, void *to)
{
    for (size_t i = 0; i < 3 * (size_t)chunk->mesh.face_count; i++)
        if (wide)
            ((uint64_t *)to)[i] = chunk->numbers[chunk->mesh.corners[i]];
        else
            ((uint32_t *)to)[i] = (uint32_t)chunk->numbers[chunk->mesh.corners[i]];
}

uint32_t array_columns(const attribute *first)
{
    return first->kind < ATTRIBUTE_MATERIAL ? first->width : array_components(first);
}

void encode_array(const stitched_chunk *chunk, const attribute *first, bool of_faces, scalar_type type,
                  void *to)
{
    const size_t count = of_faces ? chunk->mesh.face_count : chunk->owned_count,
                 columns = array_columns(first);
    const size_t step = first->kind < ATTRIBUTE_MATERIAL ? 1 : first->width;
    for (size_t i = 0; i < count; i++) {
        const attribute_word *words =
            of_faces ? face_words(chunk, first, i) : mesh_row(&chunk->mesh, chunk->owned[i]) + first->offset;
        for (size_t k = 0; k < columns; k++, to = (char *)to + number_size(type))
            put_scalar(first, words + k * step, type, to);
    }
}
