#include "app/view/models.h"
#include "app/mpi.h"
#include <stdio.h>
#include <unistd.h>
#include <whittle/folder.h>
#include <whittle/hierarchy.h>

/* The file loses its name once it is open, so nothing is left behind however the server ends. */
static void add_built(session *session, site *site, size_t number)
{
    char folder[PATH_MAX], path[PATH_MAX + sizeof "/model.h5"];
    site->status = whittle_make_scratch_folder(&session->job, folder, sizeof folder, &site->outcome);
    if (site->status != WHITTLE_OK)
        return;
    snprintf(path, sizeof path, "%s/model.h5", folder);
    whittle_files files = session->files;
    files.inputs += number;
    files.input_count = 1;
    files.output = path;
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    whittle_hierarchy_report report;
    const whittle_status status = whittle_hierarchy_files(&session->job, &files, &options, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: built a hierarchy to view", files.inputs[0]);
    else
        site_fail(site, status, "%s", report.outcome.message);
    if (session->rank != 0)
        return;
    if (status == WHITTLE_OK)
        site_add_model(site, number, path);
    unlink(path);
    rmdir(folder);
}

/* Only the head is checked here. The page checks the rest as it arrives. */
static void add_given(site *site, size_t number, const char *path)
{
    if (!site_add_model(site, number, path))
        return;
    const site_file *file = &site->files[site->count - 1];
    char head[WHITTLE_CUT_HEAD_LIMIT];
    const ssize_t size = pread(file->descriptor, head, sizeof head, WHITTLE_CUT_FILE_OFFSET);
    whittle_hierarchy *hierarchy;
    whittle_cut_status status = whittle_cut_open(head, size > 0 ? (size_t)size : 0, &hierarchy);
    if (hierarchy && whittle_cut_describe(hierarchy)->size > file->size - WHITTLE_CUT_FILE_OFFSET)
        status = WHITTLE_CUT_DAMAGED;
    whittle_cut_close(hierarchy);
    if (status != WHITTLE_CUT_OK)
        site_fail(site, WHITTLE_BAD_INPUT, "%s: %s", path, whittle_cut_message(status));
}

void add_models(session *session, site *site)
{
    const whittle_files *files = &session->files;
    for (size_t i = 0; i < files->input_count && holds_on_all_ranks(site->status == WHITTLE_OK); i++)
        if (holds_on_all_ranks(session->rank != 0 || !whittle_is_hierarchy(files->inputs[i])))
            add_built(session, site, i);
        else if (session->rank == 0)
            add_given(site, i, files->inputs[i]);
}
