#pragma once
#include "qem/quadrics.h"

/* The link condition, for any edge: how many faces go when `edge.b` merges into `edge.a`, or 0 if that would
 * change the topology or worsen a flaw. Both are unused, and only `edge.a` may be locked. */
uint32_t faces_removed_soundly(const patch *patch, edge edge);

/* Whether an edge of two faces is on a tetrahedron, which its collapse would flatten. */
bool is_on_tetrahedron(const patch *patch, edge edge);
