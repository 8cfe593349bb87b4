#include "io/formats.h"
#include "io/watch.h"
#include "load/arrays.h"
#include "load/inputs.h"
#include "load/loader.h"
#include "load/regroup.h"
#include "load/scene.h"
#include "load/stream.h"
#include <stdlib.h>
#include <sys/param.h>

static void loader_open(loader *loader, task *task, load_job job, extras *extras)
{
    const whittle_files *files = job.files;
    *loader = (struct loader){task,
                              task->comm.rank,
                              .job = job,
                              .extras = extras,
                              .known_layouts = json_object(),
                              .recenter = files->recenter,
                              .bounds = box_empty()};
    loader->size.mesh.files = loader->admitted.files = (double)files->input_count;
    loader->entries = store_create(task);
    loader->requests = store_create(task);
    loader->runs = store_create(task);
    for (int i = 0; i < ANSWER_STORES; i++)
        loader->answers[i] = store_create(task);
    loader->files = ARENA_ZEROED(&task->scratch, loaded_file, files->input_count);
}

static void drop_tables(loader *loader)
{
    store_destroy(loader->entries);
    store_destroy(loader->requests);
    loader->entries = loader->requests = NULL;
}

static void loader_close(loader *loader)
{
    drop_tables(loader);
    drop_shuffled(loader);
    store_destroy(loader->runs);
    for (int i = 0; i < ANSWER_STORES; i++)
        store_destroy(loader->answers[i]);
    free(loader->given);
    free(loader->layouts);
    free(loader->labels);
    json_decref(loader->known_layouts);
    json_decref(loader->groups.labels);
}

/* Opens the loader, and gives it the files. What a reader took for bad input after a wrong guess may not be,
 * so all are then read again without guesses. */
static void read_files(loader *loader, task *task, load_job job, extras *extras)
{
    job.reader = job.files->input_mesh ? arrays_read : job.reader;
    job.warned = json_object();
    loader_open(loader, task, job, extras);
    read_batches(loader);
    const error_info error = comm_recover(&task->comm);
    if (comm_max_of(&task->comm, loader->guessed_wrong) && error.status == WHITTLE_BAD_INPUT) {
        job.must_not_guess = true;
        job.warned_files = MAX(job.warned_files, loader->file_count);
        loader_close(loader);
        extras_close(extras);
        loader_open(loader, task, job, extras);
        read_batches(loader);
    } else {
        task->error = error;
    }
    json_decref(job.warned);
}

/* The box's centre, rounded to a power of ten below its size so that people can read and type it. */
static void choose_offset(task *task, const box *bounds, double offset[3])
{
    double step = 1;
    while (100 * step <= box_diagonal(bounds))
        step *= 10;
    for (int axis = 0; axis < 3; axis++) {
        const double centre = (bounds->lower[axis] + bounds->upper[axis]) / 2;
        offset[axis] = step * round(centre / step) + 0.0;
    }
    task_warn(task, "recentred: add the offset %.0f %.0f %.0f to get the inputs' coordinates", offset[0],
              offset[1], offset[2]);
}

static whittle_status exchange_answers(loader *loader)
{
    enum { LEAST_RUNS_PER_STORE = 32 };
    task *task = loader->task;
    const uint64_t most_runs = comm_max_of(&task->comm, loader->run_count);
    /* Under a memory limit, each store's open block would take from the little that there is. */
    const uint64_t stores = task->pool.limit >> 20 >= (size_t)32 * ANSWER_STORES ? ANSWER_STORES : 1;
    const uint64_t runs_per_store = comm_max_of(&task->comm, most_runs / stores + 1);
    loader->runs_per_store = runs_per_store > LEAST_RUNS_PER_STORE ? runs_per_store : LEAST_RUNS_PER_STORE;
    answer_requests(loader);
    drop_tables(loader);
    for (uint64_t i = 0; i * loader->runs_per_store < most_runs; i++)
        store_exchange(task, loader->answers[i]);
    return task->error.status;
}

static whittle_status join_runs(loader *loader, distributed_mesh *mesh)
{
    task *task = loader->task;
    if (store_exchange(task, loader->entries) == WHITTLE_OK)
        regroup_shuffled(loader);
    store_exchange(task, loader->requests);
    store_seal(loader->runs);
    if (admit_together(loader) != WHITTLE_OK || exchange_answers(loader) != WHITTLE_OK)
        return task->error.status;

    loader->layout.doubles = loader->needs_doubles = comm_max_of(&task->comm, loader->needs_doubles);
    if (loader->recenter) {
        comm_bounds(&task->comm, &loader->bounds);
        choose_offset(task, &loader->bounds, loader->offset);
        loader->layout.doubles |= loader->offset[0] != 0 || loader->offset[1] != 0 || loader->offset[2] != 0;
    }
    distributed_open(mesh, task, &loader->layout);
    mesh->face_layout = loader->face_layout;
    assemble_chunks(loader, mesh);
    return distributed_seal(mesh);
}

static void fill_mesh(loader *loader, distributed_mesh *mesh)
{
    task *task = loader->task;
    const char *name = loader->job.files->inputs[0];
    if (!loader->face_count)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: there are no faces; a point cloud must be meshed first",
             name);
    watch_check(task, WATCH_READING);
    if (join_runs(loader, mesh) == WHITTLE_OK && !mesh->triangles)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: no face has three different corners", name);
    warn_of_left_out(task, loader->face_count - mesh->triangles);
}

bool source_offer_rows(source *source, const stored_rows *rows)
{
    const load_job *job = &source->loader->job;
    return job->stream && job->files->input_count == 1 && !job->files->recenter &&
           rows->faces.count >= job->least_streamed && stream_open(job->stream, source, rows);
}

static whittle_status load(task *task, load_job job, distributed_mesh *mesh, extras *extras)
{
    *mesh = (distributed_mesh){0};
    *extras = (struct extras){0};
    if (collective_status(&task->comm) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    loader loader;
    read_files(&loader, task, job, extras);
    if (!mesh->source)
        fill_mesh(&loader, mesh);
    for (int axis = 0; axis < 3; axis++)
        extras->offset[axis] += loader.offset[axis];
    loader_close(&loader);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

/* Collective. */
static whittle_status check_formats(task *task, const whittle_files *files)
{
    if (files->input_mesh)
        return collective_status(&task->comm);
    if (!files->input_count)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "there is no input file");
    const share own = comm_share(&task->comm, files->input_count);
    for (size_t i = own.begin; i < own.end; i++)
        if (!input_place(task, files, i))
            format_of_input(files->inputs[i], &task->error);
    return collective_status(&task->comm);
}

static whittle_status load_files(task *task, load_job job, distributed_mesh *mesh, extras *extras)
{
    if (check_formats(task, job.files) != WHITTLE_OK)
        return task->error.status;
    load(task, job, mesh, extras);
    if (job.files->input_count < 2 || !io_judge_again(task, &job.files, 1))
        return task->error.status;
    distributed_close(mesh);
    extras_close(extras);
    job.is_admitted = true;
    return load(task, job, mesh, extras);
}

whittle_status io_read(task *task, const whittle_files *files, distributed_mesh *mesh, extras *extras)
{
    return load_files(task, (load_job){.files = files}, mesh, extras);
}

whittle_status io_read_or_stream(task *task, const whittle_files *files, uint64_t least_triangles,
                                 distributed_mesh *mesh, extras *extras)
{
    return load_files(task, (load_job){files, .stream = mesh, .least_streamed = least_triangles}, mesh,
                      extras);
}

whittle_status io_read_again(task *task, const whittle_files *files, distributed_mesh *mesh, extras *extras)
{
    extras_close(extras);
    return load_files(task, (load_job){files, .warned_files = 1}, mesh, extras);
}

whittle_status io_read_in_order(task *task, const whittle_files *files, distributed_mesh *mesh,
                                extras *extras)
{
    return load_files(task, (load_job){files, .keeps_order = true}, mesh, extras);
}

bool keeps_scene(const whittle_files *files)
{
    if (files->flatten || files->input_count != 1 || !files->output)
        return false;
    error_info ignored = {0};
    const format *from = format_of_input(files->inputs[0], &ignored),
                 *to = format_of_output(files->output, &ignored);
    return from && to && from->is_gltf && to->is_gltf;
}

whittle_status io_read_scene(task *task, const whittle_files *files, kept_scene *scene,
                             distributed_mesh *mesh, extras *extras)
{
    whittle_files in_place = *files;
    in_place.recenter = false;
    if (load_files(task, (load_job){&in_place, .context = scene, .keeps_order = true}, mesh, extras) ==
            WHITTLE_OK &&
        scene_measure(scene, mesh) == WHITTLE_OK && files->recenter)
        choose_offset(task, &scene->bounds, extras->offset);
    return task->error.status;
}

whittle_status io_size(task *task, const whittle_files *files, input_size *size, extras *materials)
{
    if (check_formats(task, files) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    loader loader;
    extras extras = {0};
    kept_scene scene = {0};
    read_files(&loader, task,
               (load_job){files, .context = keeps_scene(files) ? &scene : NULL, .only_sizes = true}, &extras);
    admit_together(&loader);
    *size = loader.size;
    size->layout = loader.layout;
    size->has_face_fields = loader.face_layout.count > 0;
    size->is_authored = scene.is_authored;
    uint64_t image_bytes = 0;
    json_decref(extras_describe(&extras, &image_bytes));
    size->image_bytes = (double)image_bytes;
    loader_close(&loader);
    extras.scene = NULL; /* it ends here */
    if (materials)
        extras_share(materials, &extras);
    extras_close(&extras);
    kept_close(&scene);
    arena_restore(&task->scratch, mark);
    return collective_status(&task->comm);
}

whittle_status io_read_from(task *task, const char *name, format_reader *reader, void *context,
                            distributed_mesh *mesh, extras *extras)
{
    const whittle_files files = {.inputs = &name, .input_count = 1};
    return load(task, (load_job){&files, reader, context, .keeps_order = true}, mesh, extras);
}
