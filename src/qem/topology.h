#pragma once
#include "qem/patch.h"

typedef struct link_result {
    uint32_t removed_faces; /* 0 if the collapse must not happen */
    uint32_t closed_holes;
} link_result;

/* The link condition, for any edge: `edge.b` may merge into `edge.a` unless that would worsen a flaw, or
 * change the topology other than by closing a hole of three edges. Both are unused, and only `edge.a` may be
 * locked. */
link_result test_link(const patch *patch, edge edge);

/* Whether an edge of two faces is on a tetrahedron, which its collapse would flatten. */
bool is_on_tetrahedron(const patch *patch, edge edge);
