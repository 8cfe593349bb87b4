/* The library's arrays as an input. merge/result_arrays.h gives them back. */
#pragma once
#include "io/source.h"

/* Takes the place of a path. No format has such an extension, so no file is ever made of it. */
#define ARRAYS_NAME "the mesh in memory"

/* Collective. The format_reader of the files' `input_mesh`. */
void arrays_read(task *task, source *source);

/* Collective. Where this rank's block starts among all, and their total: vertices, and then triangles. */
typedef struct block_place {
    uint64_t first[2], total[2];
} block_place;

block_place place_of_block(task *task, const whittle_mesh *block);

/* Threads have one block between them, and take a share of its `count` things each. */
static inline work_loop loop_own_part(task *task, uint64_t count, uint64_t step, progress_range part)
{
    return task->comm.threads ? loop_own_share(task, count, step, part)
                              : loop_over(task, (share){0, count}, step, part);
}

static inline uint64_t block_index(const whittle_mesh *block, size_t corner)
{
    return block->indices ? block->indices[corner] : block->long_indices[corner];
}
