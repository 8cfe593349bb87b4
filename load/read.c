#include "io/formats.h"
#include "io/watch.h"
#include "load/load.h"
#include "load/regroup.h"
#include "load/rows.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void loader_open(loader *loader, task *task, const whittle_files *files)
{
    *loader = (struct loader){.task = task, .recenter = files->recenter, .bounds = box_empty()};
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
    drop_strays(loader);
    store_destroy(loader->runs);
    for (int i = 0; i < ANSWER_STORES; i++)
        store_destroy(loader->answers[i]);
    free(loader->given);
}

/* Reading is the first three fifths of the loader's work, and answering and assembling one each. */
static bool source_progress(const source *source, uint64_t done, uint64_t total)
{
    total = total ? total : 1;
    return progress_step(source->task, 3 * (source->loader->file_count * total + done),
                         5 * source->files->input_count * total);
}

static bool same_layout(const layout *a, const layout *b)
{
    return a->count == b->count && !memcmp(a->attributes, b->attributes, a->count * sizeof *a->attributes);
}

static void record_file(loader *loader, const source *source)
{
    const layout *places[PLACE_COUNT] = {
        [PLACE_FACE] = &source->face_layout, [PLACE_CORNER] = &source->corner_layout};
    for (int table = 0; table < SOURCE_TABLES; table++)
        places[table] = &source->tables[table].layout;
    file_layouts *layouts = loader->file_count ? loader->files[loader->file_count - 1].layouts : NULL;
    for (int place = 0; layouts && place < PLACE_COUNT; place++)
        if (!same_layout(&layouts->places[place], places[place]))
            layouts = NULL;
    if (!layouts) {
        layouts = ARENA_NEW(&loader->task->scratch, file_layouts, 1);
        for (int place = 0; layouts && place < PLACE_COUNT; place++)
            layouts->places[place] = *places[place];
    }
    loader->files[loader->file_count++] = (loaded_file){source->input.path, layouts, loader->block_count,
                                                        source->tables[0].count, source->decimal};
    loader->block_count = table_first_block(source, SOURCE_TABLES);
    loader->needs_doubles |= source->needs_doubles;
    const double bytes = (double)source->input.size;
    loader->size.bytes += bytes;
    loader->size.text_bytes += source->decimal ? bytes : 0;
    loader->size.inflated_bytes += source->input.inflated ? bytes : 0;
}

/* What to read: files, or with `reader` something that only has a name. */
typedef struct reading {
    const whittle_files *files;
    format_reader *reader;
    void *context;
    extras *extras;
    bool keeps_order, is_admitted;
} reading;

/* Returns the file's triangles. */
static uint64_t read_file(loader *loader, source *source, format_reader *reader)
{
    task *task = loader->task;
    const char *path = source->files->inputs[loader->file_count];
    const size_t first_given = loader->given_count;
    static const source_sink sink = {source_admit, source_put_entries, source_put_faces, source_progress};
    source->sink = &sink;
    source->file = loader->file_count;
    source->first_block = loader->block_count;
    source->input = (input){path, &task->error, .file = -1};
    if (reader || input_open(task, path, &source->input) == WHITTLE_OK) {
        const arena_mark mark = arena_save(&task->scratch);
        (reader ? reader : format_of_input(path, &task->error)->read)(task, source);
        arena_restore(&task->scratch, mark);
        record_file(loader, source);
    }
    if (!reader) {
        input_close(&source->input);
        extras_protect(source->extras, path);
    }
    return number_runs(loader, first_given, loader->face_count);
}

/* False when a reader has guessed wrong. Whatever it then took for bad input may not be. */
static bool read_files(loader *loader, const reading *reading, json_t *omissions, bool may_guess)
{
    const whittle_files *files = reading->files;
    task *task = loader->task;
    loader->is_admitted = reading->is_admitted;
    loader->keeps_order = reading->keeps_order;
    uint64_t guessed_wrong = 0;
    for (size_t i = 0; i < files->input_count && !task_failed(task); i++) {
        source source = {task,
                         files,
                         .extras = reading->extras,
                         .context = reading->context,
                         .omissions = omissions,
                         .may_guess = may_guess,
                         .loader = loader};
        const uint64_t in_file = read_file(loader, &source, reading->reader);
        warn_of_omissions(task, files->inputs[i], omissions);
        if (!in_file && files->input_count > 1 && !task_failed(task))
            task_warn(task, "%s: there are no faces, so it adds nothing", files->inputs[i]);
        loader->face_count += in_file;
        guessed_wrong = source.guessed_wrong;
    }
    const error_info error = comm_recover(&task->comm);
    comm_max(&task->comm, &guessed_wrong, 1);
    if (guessed_wrong && error.status == WHITTLE_BAD_INPUT)
        return false;
    task->error = error;
    if (!loader->face_count)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: there are no faces; a point cloud must be meshed first",
             files->inputs[0]);
    return true;
}

/* The box's centre, rounded to a power of ten below its size so that people can read and type it. */
static void choose_offset(loader *loader)
{
    comm_bounds(&loader->task->comm, &loader->bounds);
    double step = 1;
    while (100 * step <= box_diagonal(&loader->bounds))
        step *= 10;
    for (int axis = 0; axis < 3; axis++) {
        const double centre = (loader->bounds.lower[axis] + loader->bounds.upper[axis]) / 2;
        loader->offset[axis] = step * round(centre / step) + 0.0;
        loader->layout.doubles |= loader->offset[axis] != 0;
    }
    task_warn(loader->task, "recentred: add the offset %.0f %.0f %.0f to get the inputs' coordinates",
              loader->offset[0], loader->offset[1], loader->offset[2]);
}

static whittle_status exchange_answers(loader *loader)
{
    enum { LEAST_RUNS_PER_STORE = 32 };
    task *task = loader->task;
    uint64_t most_runs = loader->run_count;
    comm_max(&task->comm, &most_runs, 1);
    /* Under a memory limit, each store's open block would take from the little that there is. */
    const uint64_t stores = task->pool.limit >> 20 >= (size_t)32 * ANSWER_STORES ? ANSWER_STORES : 1;
    uint64_t runs_per_store = most_runs / stores + 1;
    comm_max(&task->comm, &runs_per_store, 1);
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
        regroup_strays(loader, loader->face_count);
    store_exchange(task, loader->requests);
    store_seal(loader->runs);
    if (admit_together(loader) != WHITTLE_OK || exchange_answers(loader) != WHITTLE_OK)
        return task->error.status;

    uint64_t doubles = loader->needs_doubles;
    comm_max(&task->comm, &doubles, 1);
    loader->layout.doubles = loader->needs_doubles = doubles;
    if (loader->recenter)
        choose_offset(loader);
    distributed_open(mesh, task, &loader->layout);
    assemble_chunks(loader, mesh);
    return distributed_seal(mesh);
}

static whittle_status load(task *task, const reading *reading, distributed_mesh *mesh)
{
    const whittle_files *files = reading->files;
    *mesh = (distributed_mesh){0};
    *reading->extras = (extras){0};
    if (collective_status(&task->comm) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    loader loader;
    loader_open(&loader, task, files);
    json_t *omissions = json_object();
    if (!read_files(&loader, reading, omissions, true)) {
        loader_close(&loader);
        extras_close(reading->extras);
        loader_open(&loader, task, files);
        read_files(&loader, reading, omissions, false);
    }
    json_decref(omissions);
    watch_check(task, WATCH_READING);
    if (join_runs(&loader, mesh) == WHITTLE_OK && !mesh->triangles)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: no face has three different corners", files->inputs[0]);
    if (!task_failed(task) && mesh->triangles < loader.face_count)
        task_warn(task, "left out: %" PRIu64 " of the input's triangles, which have two corners at one point",
                  loader.face_count - mesh->triangles);
    for (int axis = 0; axis < 3; axis++)
        reading->extras->offset[axis] += loader.offset[axis];
    loader_close(&loader);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

static void check_formats(task *task, const whittle_files *files)
{
    if (!files->input_count)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "there is no input file");
    for (size_t i = 0; i < files->input_count; i++)
        format_of_input(files->inputs[i], &task->error);
}

static whittle_status load_files(task *task, reading reading, distributed_mesh *mesh)
{
    check_formats(task, reading.files);
    if (collective_status(&task->comm) != WHITTLE_OK)
        return task->error.status;
    load(task, &reading, mesh);
    if (reading.files->input_count < 2 || !io_judge_again(task, &reading.files, 1))
        return task->error.status;
    distributed_close(mesh);
    extras_close(reading.extras);
    reading.is_admitted = true;
    return load(task, &reading, mesh);
}

whittle_status io_read(task *task, const whittle_files *files, distributed_mesh *mesh, extras *extras)
{
    return load_files(task, (reading){files, .extras = extras}, mesh);
}

whittle_status io_read_in_order(task *task, const whittle_files *files, distributed_mesh *mesh,
                                extras *extras)
{
    return load_files(task, (reading){files, .extras = extras, .keeps_order = true}, mesh);
}

whittle_status io_size(task *task, const whittle_files *files, input_size *size)
{
    check_formats(task, files);
    loader loader;
    extras extras = {0};
    loader_open(&loader, task, files);
    loader.only_sizes = true;
    for (size_t i = 0; i < files->input_count && !task_failed(task); i++)
        read_file(&loader, &(source){task, files, .extras = &extras, .may_guess = true, .loader = &loader},
                  NULL);
    admit_together(&loader);
    *size = loader.size;
    size->layout = loader.layout;
    uint64_t image_bytes = 0;
    json_decref(extras_describe(&extras, &image_bytes));
    size->image_bytes = (double)image_bytes;
    loader_close(&loader);
    extras_close(&extras);
    return collective_status(&task->comm);
}

whittle_status io_read_from(task *task, const char *name, format_reader *reader, void *context,
                            distributed_mesh *mesh, extras *extras)
{
    const whittle_files files = {.inputs = &name, .input_count = 1};
    return load(task, &(reading){&files, reader, context, extras, .keeps_order = true}, mesh);
}
