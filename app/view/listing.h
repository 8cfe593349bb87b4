#pragma once
#include "app/view/models.h"

/* Adds the list that tells the page of its models. Each is called by as much of the end of its path as sets
 * it apart. */
bool site_add_listing(site *site, const char *const *paths, const model *models, size_t count);
