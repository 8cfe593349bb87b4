/* Builds with assertions check after every pass that the mesh is no less sound. Others do nothing here. */
#pragma once
#include "measure/soundness.h"
#include "qem/patch.h"

typedef struct validator {
    arena *scratch;
    soundness last;
    bool keeps_topology;
} validator;

void validate_begin(validator *validator, const patch *patch, bool keeps_topology, arena *scratch);
/* The patch is compact. */
void validate_pass(validator *validator, const patch *patch, uint32_t cuts);
