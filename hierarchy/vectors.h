/* The head has only scalar attributes. The description tells which are the components of a vector. */
#pragma once
#include "mesh/layout.h"
#include <jansson.h>

void describe_vectors(json_t *description, const layout *layout);
/* What does not fit the layout stays scalars. */
void restore_vectors(const json_t *description, layout *layout);
