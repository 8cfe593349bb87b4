/* Changing which attributes a distributed mesh has. */
#pragma once
#include "store/distributed_mesh.h"

/* Some of a layout's attributes. */
typedef struct attribute_selection {
    layout layout;
    uint32_t sources[MAX_ROW_WORDS]; /* of each word, in the old rows */
} attribute_selection;

void select_attribute(attribute_selection *selection, const attribute *old);
/* In place. The chunk then borrows the selection's layout. */
void select_words(mesh *chunk, const attribute_selection *selection);

/* Collective. `kinds` has a KIND_BIT for each kind that goes. */
whittle_status drop_attributes(distributed_mesh *mesh, unsigned kinds);
