/* How far each further model is from the first, for the page to show as colours. */
#pragma once
#include "app/view/models.h"

typedef enum distance_choice { DISTANCE_IF_SMALL, DISTANCE_ALWAYS, DISTANCE_NEVER } distance_choice;

/* Collective. For each further model, adds a hierarchy of `whittle compare`'s heat map to rank 0's site, and
 * notes the figures. A failure is only a warning unless the distance was asked for. */
void add_distances(session *session, site *site, model *models, distance_choice choice);
