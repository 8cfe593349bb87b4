#include "team/budget.h"
#include "mesh/hash.h"
#include "team/machine.h"
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of the free memory; the rest is for the launcher, the kernel's buffers and the page cache. */
static const double DEFAULT_SHARE = 0.75;

enum {
    WORKING_BYTES = 10 << 20, /* of the arena, on one cluster */
    START_STEP = 4 << 20      /* a rank's size at the start varies from run to run, by less than this */
};

/* What starting MPI adds to that size; rounded up from Open MPI 4 and 5, and from MPICH 5. */
#ifdef OPEN_MPI
enum { MPI_START_BYTES = 12 << 20 };
#else
enum { MPI_START_BYTES = 20 << 20 };
#endif

/* Collective. */
static int ranks_on_this_host(team *team)
{
    if (team->size == 1)
        return 1;
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    uint64_t own = 0;
    for (const char *at = name; *at; at++)
        own = hash_mix(own + (unsigned char)*at);
    const arena_mark mark = arena_save(&team->scratch);
    size_t count = 0;
    const uint64_t *all = team_gather(team, &own, 1, sizeof own, &team->scratch, &count);
    int here = !all;
    for (size_t rank = 0; all && rank < count; rank++)
        here += all[rank] == own;
    arena_restore(&team->scratch, mark);
    return here;
}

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

static void choose_folder(team *team)
{
    const char *folder = team->job.scratch ? team->job.scratch : default_folder(0);
    team->depot.scratch.folder = folder ? folder : ".";
    if (!team->job.scratch)
        return;
    const disk disk = machine_disk(folder);
    if (!disk.writable)
        fail(&team->fault, WHITTLE_IO_FAILED, "%s: cannot use the scratch folder: %s", folder,
             strerror(errno));
    if (disk.in_memory)
        team_warn(team, "%s: this scratch folder is in memory, so what spills there comes on top of --memory",
                  folder);
}

void budget_open(team *team)
{
    depot *depot = &team->depot;
    team->host_ranks = ranks_on_this_host(team);
    const size_t allowed =
        depot->foreign + (size_t)(DEFAULT_SHARE * (double)machine_free_memory() / team->host_ranks);
    const size_t asked = team->job.memory / (uint64_t)team->size;
    team->budget_is_given = team->job.memory && asked <= allowed;
    depot->ranks = team->size;
    depot->limit = team->even_limit = team->budget_is_given ? asked : allowed;
    team->start_bytes = depot->foreign;
    team_max(team, &team->start_bytes, 1);
    /* Every rank is taken to start as large as the largest. Free memory comes on top of what a rank holds, so
     * a caller's arrays on one rank must not count against the others. */
    uint64_t least =
        UINT64_MAX - (team->budget_is_given ? asked : allowed - depot->foreign + team->start_bytes);
    team_max(team, &least, 1);
    team->share_bytes = UINT64_MAX - least;
    choose_folder(team);
    team_agree(team);
}

void budget_plan(team *team, struct team *planned)
{
    planned->start_bytes =
        team->start_bytes + (planned->size > 1 && !team->job.communicator ? MPI_START_BYTES : 0);
    /* The planned ranks would take their start from the memory that is free now. */
    double most = -((double)machine_free_memory() + (double)team->start_bytes * team->host_ranks);
    team_max_real(team, &most, 1);
    const double each = -most / planned->host_ranks, start = (double)planned->start_bytes;
    planned->budget_is_given = planned->job.memory > 0;
    planned->share_bytes = planned->budget_is_given
                               ? planned->job.memory / (uint64_t)planned->size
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
    if (target > pass.most_triangles)
        return 0;
    /* Without a target it may end anywhere, and a guard keeps the whole old surface. */
    if (!(target > 0))
        return seams + start * (880 + attributes);
    /* The fit keeps up to sixteen samples for each face of the result. */
    const double result = fmin(target, start), samples = fmin(16, 3 * size.triangles / result);
    return seams + fmax(start * (335 + attributes), result * (540 + 20 * samples + attributes));
}

/* What rank 0 needs beyond any other. While it works alone, its blocks give way. */
static double lone_extra(lone_pass pass, mesh_size size)
{
    return fmax(0, lone_pass_bytes(pass, size) - WORKING_BYTES - 0.5 * DEPOT_LEAST_BYTES);
}

whittle_estimate budget_estimate(const team *team, mesh_size size)
{
    const double triangles = size.triangles;
    const double start = START_STEP * ceil((double)team->start_bytes / START_STEP);
    const double attributes = fmin(triangles, 1 << 16) * 4 * (size.vertex_bytes - sizeof(float[3]));
    const double replicated = triangles / 128; /* the partition, and the order of the pieces */
    const double per_rank =
        start + DEPOT_MARGIN + DEPOT_LEAST_BYTES + WORKING_BYTES + attributes + replicated;
    /* With less, a file in random order spills in so many runs that their index fills the budget. */
    const double common = per_rank * team->size + triangles;
    const double orderly = 10 * triangles + 1.25 * size.vertices * (size.vertex_bytes + 17);
    const double scattered = triangles * (100 + 10 * size.vertex_bytes);
    const double budget = (double)team->share_bytes * team->size, held = fmax(0, budget - common);
    const double least = common + lone_extra(team->lone_pass, size);
    return (whittle_estimate){.triangles = (uint64_t)triangles,
                              .ranks = team->size,
                              .budget = (uint64_t)budget,
                              .least_memory = (uint64_t)least,
                              .memory_per_rank = (uint64_t)per_rank,
                              .ample_memory = (uint64_t)(least + orderly),
                              .scratch = (uint64_t)fmax(0, orderly - held),
                              .most_scratch = (uint64_t)fmax(0, scattered - held)};
}

uint64_t budget_on_first_host(const team *team, mesh_size size)
{
    const double extra = lone_extra(team->lone_pass, size);
    const double even = ((double)budget_estimate(team, size).least_memory - extra) / team->size;
    return (uint64_t)(even * team->host_ranks + extra);
}

/* Where an equal share would not hold rank 0's lone pass, the others give up a little each. */
static void share_out(team *team, const whittle_estimate *estimate, mesh_size size)
{
    const uint64_t ranks = (uint64_t)team->size, extra = (uint64_t)lone_extra(team->lone_pass, size);
    const uint64_t first = (estimate->least_memory - extra) / ranks + extra;
    if (ranks == 1 || first <= team->share_bytes)
        return;
    const uint64_t lacking = first - team->share_bytes;
    team->depot.limit =
        team->rank == 0 ? team->even_limit + lacking : team->even_limit - lacking / (ranks - 1);
}

static unsigned long long mebibytes(uint64_t bytes)
{
    return (bytes + (1 << 20) - 1) >> 20;
}

void budget_check_disk(team *team, const char *path, const whittle_estimate *estimate)
{
    const uint64_t ranks = (uint64_t)team->size, here = (uint64_t)team->host_ranks;
    const uint64_t needed = estimate->scratch / ranks * here;
    const char *folder = team->job.scratch;
    if (!folder && estimate->most_scratch && team->depot.scratch.file < 0)
        folder = default_folder(estimate->most_scratch / ranks * here);
    if (folder)
        team->depot.scratch.folder = folder;
    if (!needed || team->depot.scratch.file >= 0) /* what is in use is no longer free */
        return;
    if (!folder)
        fail(&team->fault, WHITTLE_IO_FAILED,
             "%s: it needs about %lluM of scratch space, and no folder on a disk is writable; name one with "
             "--scratch",
             path, mebibytes(needed));
    else if (machine_disk(folder).free_bytes < needed - needed / 4) /* the estimate is a generous one */
        fail(
            &team->fault, WHITTLE_IO_FAILED,
            "%s: it needs about %lluM of scratch space in %s, which has %lluM free; name another folder with "
            "--scratch, or allow more --memory",
            path, mebibytes(needed), folder, mebibytes(machine_disk(folder).free_bytes));
}

bool budget_check_memory(team *team, const char *path, const whittle_estimate *estimate)
{
    if (estimate->budget >= estimate->least_memory)
        return true;
    fail(&team->fault, WHITTLE_NO_MEMORY, "%s: %s %lluM, but on %d rank%s it needs at least %lluM", path,
         team->budget_is_given ? "--memory is" : "the memory that is free allows",
         mebibytes(estimate->budget), team->size, team->size == 1 ? "" : "s",
         mebibytes(estimate->least_memory + START_STEP * (uint64_t)team->size));
    return false;
}

bool budget_admit(team *team, const char *path, mesh_size size)
{
    if (team_failed(team))
        return false;
    const whittle_estimate estimate = budget_estimate(team, size);
    if (budget_check_memory(team, path, &estimate))
        share_out(team, &estimate, size);
    budget_check_disk(team, path, &estimate);
    team->depot.strict = team->budget_is_given; /* sooner, it would fail without knowing the size needed */
    team->was_refused = team_failed(team);
    return !team->was_refused;
}
