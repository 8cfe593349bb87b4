#include "models.h"
#include "app/ranks.h"
#include "hierarchy/file.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <whittle/hierarchy.h>

/* Collective. A folder in the scratch folder that only this user can enter. */
static bool make_private_folder(const session *session, char folder[PATH_MAX], fault *fault)
{
    team team;
    team_open(&team, &session->job);
    snprintf(folder, PATH_MAX, "%s/whittle-view-XXXXXX", team.depot.scratch.folder);
    if (team.rank == 0 && !team_failed(&team) && !mkdtemp(folder))
        fail(&team.fault, WHITTLE_IO_FAILED, "%s: cannot make a scratch folder: %s",
             team.depot.scratch.folder, strerror(errno));
    team_agree(&team);
    team_broadcast(&team, 0, folder, PATH_MAX);
    *fault = team.fault;
    return team_close(&team, NULL) == WHITTLE_OK;
}

/* The file loses its name once it is open, so nothing is left behind however the server ends. */
static void add_built(session *session, site *site, size_t number, fault *fault)
{
    char folder[PATH_MAX], path[PATH_MAX + sizeof "/model.h5"];
    if (!make_private_folder(session, folder, fault))
        return;
    snprintf(path, sizeof path, "%s/model.h5", folder);
    whittle_files files = session->files;
    files.inputs += number;
    files.input_count = 1;
    files.output = path;
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    whittle_hierarchy_report report = {0};
    const whittle_status status = whittle_hierarchy_files(&session->job, &files, &options, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: built a hierarchy to view", files.inputs[0]);
    else
        fail(fault, status, "%s", report.outcome.message);
    if (session->rank != 0)
        return;
    if (status == WHITTLE_OK)
        site_add_model(site, number, path, fault);
    unlink(path);
    rmdir(folder);
}

/* Only the head is checked here. The page checks the rest as it arrives. */
static void add_given(site *site, size_t number, const char *path, fault *fault)
{
    team team;
    hierarchy_file file;
    team_open(&team, &(whittle_job){0});
    if (hierarchy_file_open(&file, &team, path))
        site_add_model(site, number, path, &team.fault);
    hierarchy_file_close(&file);
    *fault = team.fault;
    team_close(&team, NULL);
}

bool add_models(session *session, site *site, fault *fault)
{
    const whittle_files *files = &session->files;
    for (size_t i = 0; ranks_agree(fault->status == WHITTLE_OK); i++) {
        if (i == files->input_count)
            return true;
        if (ranks_agree(session->rank != 0 || !whittle_is_hierarchy(files->inputs[i])))
            add_built(session, site, i, fault);
        else if (session->rank == 0)
            add_given(site, i, files->inputs[i], fault);
    }
    return false;
}
