/* How the real vertex fields of two meshes differ, between nearest points. */
#pragma once
#include "compare/survey.h"
#include <whittle/compare.h>

/* Collective. Fills in a change for each field that both have, and gives their number. */
uint32_t measure_field_changes(const survey *meshes[2],
                               whittle_field_change changes[WHITTLE_MAX_FIELD_CHANGES]);
