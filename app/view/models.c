#include "app/view/models.h"
#include "app/mpi.h"
#include "app/view/scratch.h"
#include <unistd.h>
#include <whittle/hierarchy.h>

whittle_files files_of_input(const session *session, size_t number)
{
    whittle_files files = session->files;
    files.inputs += number;
    files.input_count = 1;
    return files;
}

static void add_built(session *session, site *site, size_t number, model *model)
{
    scratch_path folder;
    if (!scratch_open(&folder, session, site))
        return;
    const scratch_path path = scratch_file(&folder, "model.h5");
    whittle_files files = files_of_input(session, number);
    files.output = path.text;
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    whittle_hierarchy_report report;
    const whittle_status status = whittle_hierarchy_files(&session->job, &files, &options, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: built a hierarchy to view", files.inputs[0]);
    else
        site_fail(site, status, "%s", report.outcome.message);
    if (session->rank == 0 && status == WHITTLE_OK &&
        site_add_hierarchy(site, site_model_name(number), path.text))
        model->triangles = report.input_triangles;
    scratch_close(&folder, session);
}

/* Only the head is checked here. The page checks the rest as it arrives. */
static void add_given(site *site, size_t number, const char *path, model *model)
{
    if (!site_add_hierarchy(site, site_model_name(number), path))
        return;
    const site_file *file = &site->files[site->count - 1];
    char head[WHITTLE_CUT_HEAD_LIMIT];
    const ssize_t size = pread(file->descriptor, head, sizeof head, WHITTLE_CUT_FILE_OFFSET);
    whittle_hierarchy *hierarchy;
    whittle_cut_status status = whittle_cut_open(head, size > 0 ? (size_t)size : 0, &hierarchy);
    if (hierarchy) {
        const whittle_cut_info *info = whittle_cut_describe(hierarchy);
        status = info->size > file->size - WHITTLE_CUT_FILE_OFFSET ? WHITTLE_CUT_DAMAGED : status;
        model->triangles = info->levels[0].triangles;
    }
    whittle_cut_close(hierarchy);
    if (status != WHITTLE_CUT_OK)
        site_fail(site, WHITTLE_BAD_INPUT, "%s: %s", path, whittle_cut_message(status));
}

void add_models(session *session, site *site, model *models)
{
    const whittle_files *files = &session->files;
    for (size_t i = 0; i < files->input_count && holds_on_all_ranks(site->status == WHITTLE_OK); i++) {
        models[i].is_hierarchy =
            holds_on_all_ranks(session->rank != 0 || whittle_is_hierarchy(files->inputs[i]));
        if (!models[i].is_hierarchy)
            add_built(session, site, i, &models[i]);
        else if (session->rank == 0)
            add_given(site, i, files->inputs[i], &models[i]);
    }
}
