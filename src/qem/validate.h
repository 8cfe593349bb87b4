/* Builds with assertions check after every pass that the mesh is no less valid. Others do nothing here. */
#pragma once
#include "measure/validity.h"
#include "qem/patch.h"

typedef struct validator {
    arena *scratch;
    validity last;
    bool keeps_topology;
} validator;

void validate_begin(validator *validator, const patch *patch, bool keeps_topology, arena *scratch);
/* The patch is compact. */
void validate_pass(validator *validator, const patch *patch, uint32_t cuts);
