/* Reading the files in batches. A small file is read whole by one rank, and a large one by all together. */
#include "io/formats.h"
#include "io/gltf/gltf.h"
#include "load/inputs.h"
#include "load/loader.h"
#include "load/regroup.h"
#include "load/summary.h"
#include <string.h>

/* For each rank. More would delay warnings and failures; a batch costs about ten collectives. */
enum { BATCH_FILES = 256 };
enum { ALL_RANKS = -1 };

typedef struct batch {
    loader *loader;
    uint32_t first, count;
    const uint64_t *costs;
    int *owners;
    summaries summaries;
    const source *source; /* being read */
    whittle_job job;      /* the task's, whose callbacks are replaced while a file is read */
    bool is_caller;
} batch;

/* A rank's files come out even if none is over half its share. One rank alone inflates a gzip file, so there
 * it is enough that a quarter of the ranks get one. */
static bool is_large(const char *path, uint64_t cost, uint64_t total, int ranks)
{
    return (double)cost * (path_has_extension(path, ".gz") ? fmax(2, ranks / 4.0) : 2 * ranks) >
           (double)total;
}

/* Collective. Neighbouring files go to the same rank, since they mostly hold neighbouring faces. */
static void assign_files(batch *batch)
{
    task *task = batch->loader->task;
    const char *const *paths = batch->loader->job.files->inputs + batch->first;
    uint64_t *costs = ARENA_ZEROED(&task->scratch, uint64_t, batch->count), total = 0, small = 0, before = 0;
    int *owners = ARENA_NEW(&task->scratch, int, batch->count);
    const share own = comm_share(&task->comm, batch->count);
    for (uint64_t i = own.begin; i < own.end && !task_failed(task); i++)
        costs[i] = input_cost(paths[i]);
    comm_sum(&task->comm, costs, batch->count);
    if (task_failed(task))
        return;
    for (uint32_t i = 0; i < batch->count; i++)
        total += costs[i];
    for (uint32_t i = 0; i < batch->count; i++) {
        owners[i] = is_large(paths[i], costs[i], total, task->comm.size) ? ALL_RANKS : 0;
        small += owners[i] == ALL_RANKS ? 0 : costs[i];
    }
    for (uint32_t i = 0; i < batch->count; i++) {
        if (owners[i] == ALL_RANKS)
            continue;
        owners[i] = (int)(((double)before + 0.5 * (double)costs[i]) / (double)small * task->comm.size);
        before += costs[i];
    }
    batch->costs = costs;
    batch->owners = owners;
}

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? dot : "";
}

/* A rank's first file stands for the others of its kind, so that a job of many tiles is refused at its start.
 * io_judge_again corrects the guess. */
static double files_like(const batch *batch, uint32_t index)
{
    const whittle_files *files = batch->loader->job.files;
    if (batch->loader->files_begun > 0 || batch->costs[index] <= 1 << 20) /* a small size says too little */
        return 1;
    double cost = 0;
    for (uint32_t i = 0; i < batch->count; i++)
        if (!strcmp(extension_of(files->inputs[i]), extension_of(files->inputs[index])))
            cost += (double)batch->costs[i];
    return cost / (double)batch->costs[index] * (double)files->input_count / batch->count;
}

static void hold_warning(void *context, const char *message)
{
    batch *batch = context;
    summary_add_warning(&batch->summaries, message, batch->source->extras->sought_image);
}

static bool pass_progress(void *context, const char *stage, double fraction)
{
    const batch *batch = context;
    return !batch->is_caller || !batch->job.progress ||
           batch->job.progress(batch->job.context, stage, fraction);
}

/* Returns the file's triangles. */
static uint64_t run_reader(batch *batch, source *source)
{
    loader *loader = batch->loader;
    task *task = loader->task;
    format_reader *reader = loader->job.reader;
    const size_t first_given = loader->given_count;
    const arena_mark mark = arena_save(&task->scratch);
    batch->source = source;
    task->job.warning = hold_warning;
    task->job.progress = pass_progress;
    task->job.context = batch;
    if (reader || input_open(task, source->input.path, &source->input) == WHITTLE_OK)
        (reader          ? reader
         : source->place ? gltf_read
                         : format_of_input(source->input.path, &task->error)->read)(task, source);
    task->job = batch->job;
    input_close(&source->input);
    arena_restore(&task->scratch, mark);
    loader->needs_doubles |= source->needs_doubles;
    return number_runs(loader, first_given);
}

/* Collective over the task's present communicator. A failure goes to the summary, and gives false. */
static bool read_file(batch *batch, uint32_t index)
{
    static const source_sink sink = {source_admit, source_put_entries, source_put_faces, source_offer_rows};
    loader *loader = batch->loader;
    task *task = loader->task;
    if (task->comm.rank == 0)
        summary_begin(&batch->summaries);
    if (collective_status(&task->comm) != WHITTLE_OK)
        return false;
    const whittle_files *files = loader->job.files;
    extras own = {0};
    source source = {task,
                     files,
                     {files->inputs[batch->first + index], &task->error, .file = -1},
                     .extras = files->input_count == 1 ? loader->extras : &own,
                     .context = loader->job.context,
                     .place = input_place(task, files, batch->first + index),
                     .omissions = json_object(),
                     .may_guess = !loader->job.must_not_guess,
                     .sink = &sink,
                     .loader = loader,
                     .file = batch->first + index};
    loader->file_size = (mesh_size){0};
    loader->files_alike = files_like(batch, index);
    const double each = READING.to / (double)files->input_count, from = each * loader->files_begun;
    task->progress.part = (progress_range){from, from + each * loader->files_step};
    loader->files_begun += loader->files_step;
    const uint64_t triangles = run_reader(batch, &source);
    task->progress.part = WHOLE_STAGE;
    const error_info error = comm_recover(&task->comm);
    if (error.status != WHITTLE_OK)
        source.guessed_wrong = comm_max_of(&task->comm, source.guessed_wrong);
    else if (comm_max_of(&task->comm, source.has_lost_range))
        omit(source.omissions, "field values of a size outside 1e-38 to 3e38, which become 0 or infinite");
    if (task->comm.rank == 0)
        summary_end(&batch->summaries, &source, triangles, &error);
    json_decref(source.omissions);
    json_decref(source.groups);
    extras_close(&own);
    return error.status == WHITTLE_OK;
}

/* To the readers and the stores this rank is the only one, so all that it reads stays here. Returns the index
 * of the file that failed, or the batch's count. */
static uint32_t read_own_files(batch *batch)
{
    loader *loader = batch->loader;
    task *task = loader->task;
    const comm all = task->comm;
    flush_shuffled(loader); /* the ranks in its buffer belong to one communicator */
    loader->all_ranks = &all;
    task->comm = (comm){.size = 1, .host_size = 1, .threads = all.threads, .error = all.error};
    uint32_t index = 0;
    while (index < batch->count && (batch->owners[index] != all.rank || read_file(batch, index)))
        index++;
    flush_shuffled(loader);
    task->comm = all;
    loader->all_ranks = NULL;
    return index;
}

static void read_batch(batch *batch)
{
    loader *loader = batch->loader;
    task *task = loader->task;
    assign_files(batch);
    if (task_failed(task))
        return;
    uint32_t own = 0;
    for (uint32_t i = 0; i < batch->count; i++)
        own += batch->owners[i] == ALL_RANKS || batch->owners[i] == loader->rank;
    loader->files_begun = batch->first;
    loader->files_step = batch->count / fmax(1, own);
    const uint64_t unread = comm_max_of(&task->comm, batch->count - read_own_files(batch));
    for (uint32_t i = 0; i < batch->count - unread; i++)
        if (batch->owners[i] == ALL_RANKS && !read_file(batch, i))
            break;
    summaries_merge(&batch->summaries, loader, batch->count);
    admit_merged(loader);
}

void read_batches(loader *loader)
{
    task *task = loader->task;
    const size_t most = (size_t)BATCH_FILES * (size_t)task->comm.size;
    for (size_t left; (left = loader->job.files->input_count - loader->file_count) && !task_failed(task);) {
        const size_t batches = (left + most - 1) / most;
        const arena_mark mark = arena_save(&task->scratch);
        read_batch(&(batch){loader, loader->file_count, (uint32_t)(left / batches), .summaries.task = task,
                            .job = task->job, .is_caller = comm_is_caller(&task->comm)});
        arena_restore(&task->scratch, mark);
    }
}
