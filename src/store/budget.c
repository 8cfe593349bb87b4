#include "store/budget.h"
#include "comm/mpi.h"
#include "store/machine.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Of the free memory; the rest is for the launcher, the kernel's buffers and the page cache. */
static const double DEFAULT_SHARE = 0.75;

enum {
    WORKING_BYTES = 10 << 20,  /* of the arena, on one cluster */
    GUARDED_FACE_BYTES = 1020, /* under an error limit */
    FENCE_BYTES = 4 << 20,     /* more, to test its faces for crossings */
    SITES_BYTES = 8 << 20,     /* and in the lone pass, for all places where the input crossed */
    START_STEP = 4 << 20       /* a rank's size at the start varies from run to run, by less than this */
};

/* The first folder on a real disk that has room, or else the roomiest. NULL if there is none. */
static const char *default_folder(uint64_t room)
{
    const char *const folders[] = {getenv("SLURM_TMPDIR"), getenv("TMPDIR"), "/var/tmp", "/tmp", "."};
    const char *best = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < sizeof folders / sizeof *folders && (!best || most < room); i++) {
        const disk disk = folders[i] && *folders[i] ? machine_disk(folders[i]) : (struct disk){0};
        if (disk.writable && !disk.in_memory && (!best || disk.free_bytes > most)) {
            best = folders[i];
            most = disk.free_bytes;
        }
    }
    return best;
}

static void choose_folder(task *task)
{
    const char *folder = task->job.scratch ? task->job.scratch : default_folder(0);
    task->pool.spill.folder = folder ? folder : ".";
    if (!task->job.scratch)
        return;
    const disk disk = machine_disk(folder);
    if (!disk.writable)
        fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot use the scratch folder: %s", folder,
             strerror(errno));
    if (disk.in_memory)
        task_warn(task, "%s: this scratch folder is in memory, so what spills there comes on top of --memory",
                  folder);
}

void budget_open(task *task)
{
    block_pool *pool = &task->pool;
    const size_t allowed =
        pool->foreign + (size_t)(DEFAULT_SHARE * (double)machine_free_memory() / task->comm.host_size);
    const size_t asked = task->job.memory / (uint64_t)task->comm.size;
    task->budget.is_given = task->job.memory && asked <= allowed;
    pool->ranks = task->comm.size;
    pool->limit = task->budget.even_limit = task->budget.is_given ? asked : allowed;
    task->budget.start_bytes = pool->foreign;
    comm_max(&task->comm, &task->budget.start_bytes, 1);
    /* Every rank is taken to start as large as the largest. Free memory comes on top of what a rank holds, so
     * a caller's arrays on one rank must not count against the others. */
    uint64_t least =
        UINT64_MAX - (task->budget.is_given ? asked : allowed - pool->foreign + task->budget.start_bytes);
    comm_max(&task->comm, &least, 1);
    task->budget.share_bytes = UINT64_MAX - least;
    choose_folder(task);
}

void budget_plan(task *task, struct task *planned, bool as_threads)
{
    const uint64_t start_bytes = task->budget.start_bytes;
    const bool starts_mpi = planned->comm.size > 1 && task->comm.threads;
    planned->budget.start_bytes = as_threads ? start_bytes / (uint64_t)planned->comm.size
                                             : start_bytes + (starts_mpi ? MPI_START_BYTES : 0);
    /* The planned ranks would take their start from the memory that is free now. */
    double most = -((double)machine_free_memory() + (double)task->budget.start_bytes * task->comm.host_size);
    comm_max_real(&task->comm, &most, 1);
    const double each = -most / planned->comm.host_size, start = (double)planned->budget.start_bytes;
    planned->budget.is_given = planned->job.memory > 0;
    planned->budget.share_bytes = planned->budget.is_given
                                      ? planned->job.memory / (uint64_t)planned->comm.size
                                      : (uint64_t)fmin(each, start + DEFAULT_SHARE * (each - start));
}

/* The constants here and below are rounded up from measured runs. */
static double lone_pass_bytes(lone_pass pass, mesh_size size)
{
    const double start = fmin(size.triangles, pass.most_triangles);
    const double target = fmax(pass.target, pass.ratio * size.triangles);
    const double attributes = 6 * (size.vertex_bytes - sizeof(float[3]));
    /* Seams outlast the surface between them, until nearly every corner has a vertex of its own. */
    const double seams = size.has_seams ? start * (240 + attributes) : 0;
    const double more = seams + (pass.tests_crossings ? start * 150 + SITES_BYTES : 0);
    if (target > pass.most_triangles)
        return 0;
    /* Without a target it may end anywhere, and a guard keeps the whole old surface. */
    if (!(target > 0))
        return more + start * (GUARDED_FACE_BYTES + attributes);
    /* The fit keeps up to sixteen samples for each face of the result. */
    const double result = fmin(target, start), samples = fmin(16, 3 * size.triangles / result);
    return more + fmax(start * (335 + attributes), result * (540 + 20 * samples + attributes));
}

static double working_bytes(lone_pass pass, mesh_size size)
{
    const double attributes = 6 * (size.vertex_bytes - sizeof(float[3]));
    return fmax(WORKING_BYTES,
                fmin(size.triangles, pass.guarded_triangles) * (GUARDED_FACE_BYTES + attributes));
}

/* What rank 0 needs beyond any other. While it works alone, its blocks give way. */
static double lone_extra(lone_pass pass, mesh_size size)
{
    return fmax(0, lone_pass_bytes(pass, size) - working_bytes(pass, size) - 0.5 * POOL_LEAST_BYTES);
}

/* For the atlas of a cluster. A small result is one cluster, which has the room of the lone pass. */
static double atlas_bytes(lone_pass pass, mesh_size size)
{
    enum { MOST_IN_ONE_CLUSTER = 98000, ATLAS_BYTES = 20 << 20 };
    const double target = fmax(pass.target, pass.ratio * size.triangles);
    const bool bakes = pass.must_bake || (pass.may_bake && size.has_seams);
    return bakes && fmin(target > 0 ? target : INFINITY, size.triangles) > MOST_IN_ONE_CLUSTER ? ATLAS_BYTES
                                                                                               : 0;
}

/* For a tile's four children. Their borders keep all their points, so the top ones grow with the mesh's
 * width. */
static double tile_bytes(tile_needs work, mesh_size size)
{
    enum { ATLASES_BYTES = 64 << 20 };
    const double faces = fmin(size.triangles, 4 * work.triangles + 16 * sqrt(size.triangles));
    const bool bakes = work.must_bake || (work.may_bake && size.has_seams);
    return work.triangles > 0
               ? work.library_bytes + faces * (450 + 6 * size.vertex_bytes) + (bakes ? ATLASES_BYTES : 0)
               : 0;
}

whittle_estimate budget_estimate(const task *task, mesh_size size)
{
    const double triangles = size.triangles;
    const double start = START_STEP * ceil((double)task->budget.start_bytes / START_STEP);
    const double attributes = fmin(triangles, 1 << 16) * 4 * (size.vertex_bytes - sizeof(float[3]));
    /* The partition, the order of the chunks, and the table of the files. */
    /* The tables of subtrees, of placed clusters and of ranks; see partition/. */
    const double replicated =
        triangles / 8192 + 2048.0 * task->comm.size + 256 * size.files + size.extras_bytes;
    const double per_rank = start + POOL_MARGIN + POOL_LEAST_BYTES +
                            working_bytes(task->budget.lone_pass, size) + attributes + replicated +
                            atlas_bytes(task->budget.lone_pass, size) + task->budget.atlas_bytes +
                            (task->budget.lone_pass.tests_crossings ? FENCE_BYTES : 0) +
                            tile_bytes(task->budget.tile_needs, size);
    /* With less, a file in random order spills in so many runs that their index fills the budget. */
    const double common = per_rank * task->comm.size + triangles + 640 * size.files;
    const double mesh = 10 * triangles + 1.25 * size.vertices * (size.vertex_bytes + 17);
    const double orderly = mesh + (task->budget.copies_input ? fmax(mesh, task->budget.baking_bytes) : 0);
    const double scattered = fmax(orderly, triangles * (100 + 10 * size.vertex_bytes));
    const double budget = (double)task->budget.share_bytes * task->comm.size, held = fmax(0, budget - common);
    const double least = common + lone_extra(task->budget.lone_pass, size);
    return (whittle_estimate){.triangles = (uint64_t)triangles,
                              .ranks = task->comm.size,
                              .budget = (uint64_t)budget,
                              .least_memory = (uint64_t)least,
                              .memory_per_rank = (uint64_t)per_rank,
                              .ample_memory = (uint64_t)(least + orderly),
                              .scratch = (uint64_t)fmax(0, orderly - held),
                              .most_scratch = (uint64_t)fmax(0, scattered - held)};
}

uint64_t budget_on_first_host(const task *task, mesh_size size)
{
    const double extra = lone_extra(task->budget.lone_pass, size);
    const double even = ((double)budget_estimate(task, size).least_memory - extra) / task->comm.size;
    return (uint64_t)(even * task->comm.host_size + extra);
}

/* Where an equal share would not hold rank 0's lone pass, the others give up a little each. */
static void share_out(task *task, const whittle_estimate *estimate, mesh_size size)
{
    const uint64_t ranks = (uint64_t)task->comm.size,
                   extra = (uint64_t)lone_extra(task->budget.lone_pass, size);
    const uint64_t first = (estimate->least_memory - extra) / ranks + extra;
    if (ranks == 1 || first <= task->budget.share_bytes)
        return;
    const uint64_t lacking = first - task->budget.share_bytes;
    task->pool.limit = task->comm.rank == 0 ? task->budget.even_limit + lacking
                                            : task->budget.even_limit - lacking / (ranks - 1);
}

static unsigned long long mebibytes(uint64_t bytes)
{
    return (bytes + (1 << 20) - 1) >> 20;
}

static void check_free_space(task *task, const char *path, const char *folder, uint64_t needed)
{
    if (!needed)
        return;
    if (!folder)
        fail(&task->error, WHITTLE_IO_FAILED,
             "%s: it needs about %lluM of scratch space, and no folder on a disk is writable; name one with "
             "--scratch",
             path, mebibytes(needed));
    else if (machine_disk(folder).free_bytes < needed - needed / 4) /* the estimate is a generous one */
        fail(
            &task->error, WHITTLE_IO_FAILED,
            "%s: it needs about %lluM of scratch space in %s, which has %lluM free; name another folder with "
            "--scratch, or allow more --memory",
            path, mebibytes(needed), folder, mebibytes(machine_disk(folder).free_bytes));
}

void budget_check_disk(task *task, const char *path, const whittle_estimate *estimate)
{
    const uint64_t ranks = (uint64_t)task->comm.size, here = (uint64_t)task->comm.host_size;
    const uint64_t needed = estimate->scratch / ranks * here;
    const char *folder = task->job.scratch;
    if (!folder && estimate->most_scratch && task->pool.spill.file < 0)
        folder = default_folder(estimate->most_scratch / ranks * here);
    if (folder)
        task->pool.spill.folder = folder;
    if (task->pool.spill.file < 0) /* what is in use is no longer free */
        check_free_space(task, path, folder, needed);
}

bool budget_check_memory(task *task, const char *path, const whittle_estimate *estimate)
{
    if (estimate->budget >= estimate->least_memory)
        return true;
    fail(&task->error, WHITTLE_NO_MEMORY, "%s: %s %lluM, but on %d rank%s it needs at least %lluM", path,
         task->budget.is_given ? "--memory is" : "the memory that is free allows",
         mebibytes(estimate->budget), task->comm.size, task->comm.size == 1 ? "" : "s",
         mebibytes(estimate->least_memory + START_STEP * (uint64_t)task->comm.size));
    return false;
}

bool budget_admit(task *task, const char *path, mesh_size size)
{
    if (task_failed(task))
        return false;
    task->budget.admitted = size;
    const whittle_estimate estimate = budget_estimate(task, size);
    if (budget_check_memory(task, path, &estimate))
        share_out(task, &estimate, size);
    budget_check_disk(task, path, &estimate);
    task->pool.strict = task->budget.is_given; /* sooner, it would fail without knowing the size needed */
    task->budget.was_refused = task_failed(task);
    return !task->budget.was_refused;
}

whittle_status budget_admit_baking(task *task, const char *path, double bytes)
{
    task->budget.copies_input = true;
    task->budget.baking_bytes = bytes;
    const whittle_estimate estimate = budget_estimate(task, task->budget.admitted);
    const spill_file *spill = &task->pool.spill;
    uint64_t used = spill->size;
    comm_sum(&task->comm, &used, 1);
    budget_check_disk(task, path, &estimate);
    if (spill->file >= 0 && estimate.scratch > used)
        check_free_space(task, path, spill->folder,
                         (estimate.scratch - used) / (uint64_t)task->comm.size *
                             (uint64_t)task->comm.host_size);
    return collective_status(&task->comm);
}
