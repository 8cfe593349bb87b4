#include "app/view/distances.h"
#include "app/mpi.h"
#include "app/values.h"
#include "app/view/scratch.h"
#include <stdio.h>
#include <whittle/compare.h>
#include <whittle/hierarchy.h>

/* Chosen: measuring takes longer than building a hierarchy, and up to here that is seconds. */
enum { SMALL_TRIANGLES = 10000000 };

typedef struct measuring {
    session *session;
    whittle_job job; /* without warnings, which the inputs have had */
    site *site;
    model *models;
    scratch_path folder;
} measuring;

/* A mesh to compare. `files` may point at the rest. */
typedef struct compared {
    whittle_files files;
    scratch_path path;
    const char *input;
} compared;

static bool succeeded(site *site, whittle_status status, const whittle_outcome *outcome)
{
    return status == WHITTLE_OK || site_fail(site, status, "%s", outcome->message);
}

static void read_from_scratch(compared *mesh, const scratch_path *path)
{
    mesh->path = *path;
    mesh->input = mesh->path.text;
    mesh->files = (whittle_files){.inputs = &mesh->input, .input_count = 1};
}

/* A hierarchy stands for its finest cut. */
static bool find_mesh(measuring *measuring, size_t number, compared *mesh)
{
    mesh->files = files_of_input(measuring->session, number);
    if (!measuring->models[number].is_hierarchy)
        return true;
    const scratch_path path = scratch_file(&measuring->folder, number ? "result.h5" : "original.h5");
    const whittle_files files = {.inputs = mesh->files.inputs, .input_count = 1, .output = path.text};
    const whittle_cut_options finest = whittle_cut_file_defaults();
    whittle_cut_report report;
    read_from_scratch(mesh, &path);
    return succeeded(measuring->site, whittle_cut_files(&measuring->job, &files, &finest, &report),
                     &report.outcome);
}

static bool add_heat_map(measuring *measuring, size_t number, const scratch_path *heat_map)
{
    const site_name name = site_distance_name(number);
    const scratch_path path = scratch_file(&measuring->folder, name.text);
    compared heat;
    read_from_scratch(&heat, heat_map);
    heat.files.output = path.text;
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    whittle_hierarchy_report report;
    return succeeded(measuring->site,
                     whittle_hierarchy_files(&measuring->job, &heat.files, &options, &report),
                     &report.outcome) &&
           holds_on_all_ranks(measuring->session->rank != 0 ||
                              site_add_hierarchy(measuring->site, name, path.text));
}

static bool measure(measuring *measuring, const compared *original, size_t number)
{
    const scratch_path heat_map = scratch_file(&measuring->folder, "heat.h5");
    const whittle_compare_options options = {.heatmap = heat_map.text};
    compared result;
    whittle_compare_report report;
    if (!find_mesh(measuring, number, &result) ||
        !succeeded(measuring->site,
                   whittle_compare_files(&measuring->job, &original->files, &result.files, &options, &report),
                   &report.outcome) ||
        !add_heat_map(measuring, number, &heat_map))
        return false;
    model *model = &measuring->models[number];
    model->mean = report.both_ways.mean;
    model->max = report.both_ways.max;
    model->scale = report.color_scale;
    session *session = measuring->session;
    session_say(session, "%s: within %.3g of %s", session->files.inputs[number], model->max,
                session->files.inputs[0]);
    return true;
}

static bool are_small(session *session, const model *models)
{
    bool small = true;
    for (size_t i = 0; i < session->files.input_count; i++)
        small = small && models[i].triangles <= SMALL_TRIANGLES;
    if (!small)
        session_say(session, "With over %s triangles, the distance is measured only with --distance.",
                    show_count(SMALL_TRIANGLES).text);
    return holds_on_all_ranks(small);
}

void add_distances(session *session, site *site, model *models, distance_choice choice)
{
    const size_t count = session->files.input_count;
    if (count < 2 || choice == DISTANCE_NEVER || !holds_on_all_ranks(site->status == WHITTLE_OK) ||
        (choice == DISTANCE_IF_SMALL && !are_small(session, models)))
        return;
    measuring measuring = {.session = session, .job = session->job, .site = site, .models = models};
    measuring.job.warning = NULL;
    if (scratch_open(&measuring.folder, session, site)) {
        compared original;
        bool going = find_mesh(&measuring, 0, &original);
        for (size_t i = 1; going && i < count; i++)
            going = measure(&measuring, &original, i);
        scratch_close(&measuring.folder, session);
    }
    if (site->status == WHITTLE_OK || site->status == WHITTLE_CANCELLED || choice == DISTANCE_ALWAYS)
        return;
    char message[2 * WHITTLE_MESSAGE_SIZE];
    snprintf(message, sizeof message, "the distance is left out: %s", site->outcome.message);
    if (session->rank == 0)
        session->job.warning(session->job.context, message);
    site->status = WHITTLE_OK;
}
