#include "app/view/models.h"
#include "app/ranks.h"
#include "hierarchy/file.h"
#include "store/lifetime.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <whittle/hierarchy.h>

/* Collective. A folder in the scratch folder that only this user can enter. */
static bool make_private_folder(const session *session, char folder[PATH_MAX], error_info *error)
{
    task task;
    task_open(&task, &session->job, NULL);
    snprintf(folder, PATH_MAX, "%s/whittle-view-XXXXXX", task.pool.spill.folder);
    if (task.comm.rank == 0 && !task_failed(&task) && !mkdtemp(folder))
        fail(&task.error, WHITTLE_IO_FAILED, "%s: cannot make a scratch folder: %s", task.pool.spill.folder,
             strerror(errno));
    collective_status(&task.comm);
    comm_broadcast(&task.comm, 0, folder, PATH_MAX);
    *error = task.error;
    return task_close(&task, NULL) == WHITTLE_OK;
}

/* The file loses its name once it is open, so nothing is left behind however the server ends. */
static void add_built(session *session, site *site, size_t number, error_info *error)
{
    char folder[PATH_MAX], path[PATH_MAX + sizeof "/model.h5"];
    if (!make_private_folder(session, folder, error))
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
        fail(error, status, "%s", report.outcome.message);
    if (session->rank != 0)
        return;
    if (status == WHITTLE_OK)
        site_add_model(site, number, path, error);
    unlink(path);
    rmdir(folder);
}

/* Only the head is checked here. The page checks the rest as it arrives. */
static void add_given(site *site, size_t number, const char *path, error_info *error)
{
    task task;
    hierarchy_file file;
    task_open(&task, &(whittle_job){0}, NULL);
    if (hierarchy_file_open(&file, &task, path))
        site_add_model(site, number, path, &task.error);
    hierarchy_file_close(&file);
    *error = task.error;
    task_close(&task, NULL);
}

bool add_models(session *session, site *site, error_info *error)
{
    const whittle_files *files = &session->files;
    for (size_t i = 0; holds_on_all_ranks(error->status == WHITTLE_OK); i++) {
        if (i == files->input_count)
            return true;
        if (holds_on_all_ranks(session->rank != 0 || !whittle_is_hierarchy(files->inputs[i])))
            add_built(session, site, i, error);
        else if (session->rank == 0)
            add_given(site, i, files->inputs[i], error);
    }
    return false;
}
