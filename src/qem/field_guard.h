/* The guard's part for limited fields: it compares their values wherever the guard compares positions. */
#pragma once
#include "measure/foot.h"
#include "qem/attributes.h"
#include "qem/field_rules.h"

/* Values are in units of their limits, with `limited_count` to a row. Changes are given squared, as lengths
 * in the patch. */
typedef struct field_guard {
    const field_rules *rules;
    const channel *channels[MAX_ATTRIBUTES]; /* NULL where a field has one value all over */
    double squared_length;                   /* that a limit stands for */
    double *old;                             /* a row for each witness */
    /* Of the fan in hand: its centre's row, then two for each face; and the faces. */
    double *fan;
    framed_triangle faces[2 * MAX_FAN];
} field_guard;

/* Locks the points where a limited field jumps. NULL if none varies in the patch, or `arena` has failed. */
field_guard *field_guard_open(patch *patch, const field_rules *rules, double length, arena *arena);

/* The fan's centre has the values that collapsing `edge` to `place` gives, or if `stays`, those of `edge.a`.
 * Gives the largest change from there to the fan's rim. */
float field_guard_load_fan(field_guard *guard, const patch *patch, edge edge, float4 place, bool stays,
                           const spoke *spokes, uint32_t count);

/* Between a witness, which is at `at`, and its foot on a face of the fan. */
float change_at_witness(const field_guard *guard, local_index witness, float4 at, uint32_t face);

/* Between a blend of three witnesses, and the place that is a share `along` of the way from the fan's centre
 * to the next point of a face. */
float change_on_edge(const field_guard *guard, const local_index witnesses[3], const float weights[3],
                     uint32_t face, float along);
