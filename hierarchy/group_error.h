/* How far a halved group is from the input. */
#pragma once
#include "hierarchy/page.h"

typedef struct group_error {
    double largest;  /* in grid steps */
    float *of_faces; /* NULL where `largest` stands for all */
} group_error;

/* `group` has the faces of `members`, in order. The result is in `arena`; false when that has failed. */
bool measure_error(const mesh *group, meshlet_list members, const mesh *half, uint32_t level, arena *arena,
                   group_error *error);
