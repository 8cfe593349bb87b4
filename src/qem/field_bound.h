/* A true bound on the change of the limited fields between two small meshes, both ways. */
#pragma once
#include "qem/field_rules.h"

/* In units of the fields' limits. Every point of either mesh has a counterpart on the other whose values are
 * within the bound. Once the bound passes `most` it need not be true. Each face where it does is then marked
 * in `exceeding`, whose arrays may be NULL. INFINITY when `scratch` has failed. */
double bound_field_change(const mesh *first, const mesh *second, const field_rules *rules, double most,
                          bool *const exceeding[2], arena *scratch);
