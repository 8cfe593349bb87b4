/* What a format that holds less than glTF leaves out of the materials. */
#pragma once
#include "io/extras.h"

typedef bool property_test(const char *property);

/* Adds to `omissions` each property that `is_held` refuses, unless it has the value of a plain surface. */
void omit_of_materials(json_t *omissions, const extras *extras, property_test *is_held);
