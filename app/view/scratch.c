#include "app/view/scratch.h"
#include <dirent.h>
#include <stdio.h>
#include <unistd.h>
#include <whittle/folder.h>

enum { FOLDER_SIZE = PATH_MAX - SITE_NAME_SIZE };

bool scratch_open(scratch_path *folder, session *session, site *site)
{
    site->status = whittle_make_scratch_folder(&session->job, folder->text, FOLDER_SIZE, &site->outcome);
    return site->status == WHITTLE_OK;
}

scratch_path scratch_file(const scratch_path *folder, const char *name)
{
    scratch_path path;
    snprintf(path.text, sizeof path.text, "%.*s/%s", FOLDER_SIZE - 1, folder->text, name);
    return path;
}

void scratch_close(const scratch_path *folder, const session *session)
{
    DIR *listing = session->rank == 0 ? opendir(folder->text) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder->text);
}
