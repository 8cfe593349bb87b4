/* The hierarchies that a site shows: the inputs themselves, or ones built from them. */
#pragma once
#include "app/session.h"
#include "app/view/site.h"

/* Collective. Adds each input's hierarchy to rank 0's site. A failure may be known to rank 0 alone. */
void add_models(session *session, site *site);
