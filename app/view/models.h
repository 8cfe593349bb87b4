/* The hierarchies that a site shows: the inputs themselves, or ones built from them. */
#pragma once
#include "app/session.h"
#include "app/view/site.h"

/* What is known of an input. Only `is_hierarchy` is set on every rank. */
typedef struct model {
    bool is_hierarchy;
    uint64_t triangles;
    /* From the first model, as `whittle compare` gives them. `scale` is 0 unless they were measured. */
    double mean, max, scale;
} model;

/* Collective. Adds each input's hierarchy to rank 0's site. A failure may be known to rank 0 alone. */
void add_models(session *session, site *site, model *models);

/* The session's files, with one input alone. */
whittle_files files_of_input(const session *session, size_t number);
