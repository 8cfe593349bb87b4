/* A private folder for the files that a site is made from. The site keeps those open that it needs, so the
 * folder goes at once, and nothing is left behind however the server ends. */
#pragma once
#include "app/session.h"
#include "app/view/site.h"

typedef struct scratch_path {
    char text[PATH_MAX];
} scratch_path;

/* Collective. */
bool scratch_open(scratch_path *folder, session *session, site *site);
scratch_path scratch_file(const scratch_path *folder, const char *name);
/* Removes the folder, and all its files. */
void scratch_close(const scratch_path *folder, const session *session);
