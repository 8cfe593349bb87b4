#include "simplify/round.h"
#include "partition/fence.h"
#include "store/prefix_sum.h"
#include <math.h>

/* The same ratio in every cluster would waste triangles on flat ground, so an easy cluster may go this many
 * times further than the round. Further still, it would be all slivers up to its dense, locked border.
 * 1 gave up to 16% more mean error, and 10 no less. */
enum { DEPTH = 3 };
/* Without borders, this only bounds the work of the trial. */
enum { DEPTH_WITHOUT_BORDERS = 16 };
/* Of the faces that a matching trial removed. On a rough scan it falls short of the aim, and its costliest
 * steps are far above the result's. On a house at 1%, leaving them out takes a tenth off the mean error and
 * two fifths off the largest; 0.94 gains 2% more, in 7% more time. */
static const double MOST_MATCHED = 0.97;

/* The sums of a trial, after its tally. */
enum { TRIED_FACES = QEM_TALLY_COUNTS, TRIED_LOCKS };

typedef struct round_plan {
    const distributed_mesh *clusters;
    qem_options kernel;
    round_goal goal;
    double kept; /* the share of the faces that the round aims at */
    /* For the trial of a scene that places meshes several times, and else NULL: the placed faces before each
     * of this rank's clusters, and its own. */
    keyed *starts;
    uint64_t *sizes;
} round_plan;

static void simplify_cluster(work_unit *unit, void *context)
{
    const round_plan *round = context;
    qem_options kernel = round->kernel;
    const double faces = (double)mesh_placed_faces(&unit->mesh);
    kernel.target_faces =
        (uint64_t)(round->kept / (round->goal.has_borders ? DEPTH : DEPTH_WITHOUT_BORDERS) * faces);
    if (kernel.removed && kernel.pass_kind == QEM_ACCURATE)
        kernel.pass_kind = QEM_FAST;
    kernel.expected_faces = (uint64_t)(round->kept * faces);
    kernel.tally = tally_in(&unit->totals);
    kernel.surroundings = fence_in(kernel.removed ? NULL : kernel.fence, unit); /* a trial is thrown away */
    qem_simplify(&unit->mesh, &kernel, unit->scratch);
}

/* Six of a dozen clusters would add half to the round, and the early rounds may miss their aim by a lot. On
 * five scans, the smaller trial and its fast passes changed the mean error by under 0.1%. It let a texture's
 * islands stray a little further, so those keep the usual one. */
static uint64_t trial_size(const round_plan *trial)
{
    const uint64_t count = trial->goal.cluster_count, usual = 6 + count / 32, few = 2 + count / 7;
    const bool may_miss = trial->kernel.pass_kind != QEM_ACCURATE && !qem_is_restricted(&trial->kernel) &&
                          !layout_find(&trial->clusters->layout, ATTRIBUTE_TEXCOORD, NULL);
    return may_miss && few < usual ? few : usual;
}

/* A few evenly spaced clusters stand for all. */
static void try_cluster(work_unit *unit, void *context)
{
    const round_plan *trial = context;
    const uint64_t count = trial->goal.cluster_count, samples = trial_size(trial);
    if ((unit->cluster * samples + count / 2) % count < samples &&
        chunk_read(trial->clusters, unit->order, CHUNK_KEEP, &unit->mesh)) {
        unit->totals.sums[TRIED_FACES] = unit->mesh.face_count;
        const local_index *points = mesh_points(&unit->mesh, unit->scratch);
        for (local_index v = 0; points && v < unit->mesh.vertex_count; v++)
            unit->totals.sums[TRIED_LOCKS] += points[v] == v && unit->mesh.vertices[v].tag & VERTEX_LOCKED;
        simplify_cluster(unit, context);
    }
}

static void weigh_cluster(work_unit *unit, void *context)
{
    const round_plan *trial = context;
    trial->sizes[unit->index] = mesh_placed_faces(&unit->mesh);
}

/* One cluster may hold most of a scene's placed faces, so the samples are evenly spaced among those. Each
 * stands for as many. */
static void try_placed_cluster(work_unit *unit, void *context)
{
    enum { FACES_PER_HIT = 1 << 24 };
    round_plan trial = *(const round_plan *)context;
    const uint64_t step = trial.clusters->placed / trial_size(&trial) + 1, size = trial.sizes[unit->index],
                   start = trial.starts[unit->index].value + step / 2,
                   hits = (start + size) / step - start / step;
    uint64_t *sums = trial.kernel.removed;
    if (!hits || !(trial.kernel.removed = ARENA_ZEROED(unit->scratch, uint64_t, COST_LEVELS)) ||
        !chunk_read(trial.clusters, unit->order, CHUNK_KEEP, &unit->mesh))
        return;
    simplify_cluster(unit, &trial);
    const double scale = (double)(hits * FACES_PER_HIT) / (double)size;
    for (size_t level = 0; level < COST_LEVELS; level++)
        sums[level] += (uint64_t)(scale * (double)trial.kernel.removed[level]);
    tally_in(&unit->totals)->stuck_faces = (uint64_t)(scale * (double)tally_in(&unit->totals)->stuck_faces);
    unit->totals.sums[TRIED_FACES] = hits * FACES_PER_HIT;
}

/* Collective. */
static void weigh_clusters(distributed_mesh *clusters, round_plan *trial)
{
    task *task = clusters->task;
    const size_t count = chunk_count(clusters);
    trial->starts = ARENA_NEW(&task->scratch, keyed, count);
    trial->sizes = ARENA_ZEROED(&task->scratch, uint64_t, count);
    if (map_clusters(clusters, &(cluster_map){weigh_cluster, trial, .access = CHUNK_KEEP}) != WHITTLE_OK)
        return;
    for (size_t i = 0; i < count; i++)
        trial->starts[i] = (keyed){chunk_order(clusters, i), trial->sizes[i]};
    prefix_sum(task, trial->starts, count);
}

static double sum_of_levels(const uint64_t *removed)
{
    uint64_t sum = 0;
    for (size_t level = 0; level < COST_LEVELS - 1; level++)
        sum += removed[level];
    return (double)sum;
}

/* The counts are integers, so their sum does not depend on the ranks. */
round_trial try_round(distributed_mesh *clusters, qem_options kernel, round_goal goal)
{
    task *task = clusters->task;
    round_plan trial = {clusters, kernel, goal, .kept = (double)goal.triangles / (double)clusters->placed};
    uint64_t *removed = trial.kernel.removed = ARENA_ZEROED(&task->scratch, uint64_t, COST_LEVELS);
    trial.kernel.limit = NO_COST_LIMIT;
    if (clusters->placed > clusters->triangles)
        weigh_clusters(clusters, &trial);
    cluster_map map = {trial.starts ? try_placed_cluster : try_cluster, &trial, .access = CHUNK_UNREAD};
    map_clusters(clusters, &map);
    comm_sum(&task->comm, removed, COST_LEVELS);
    return (round_trial){removed, (double)map.totals.sums[TRIED_FACES], (double)map.totals.sums[TRIED_LOCKS],
                         tally_in(&map.totals)->stuck_faces};
}

cost_level limit_that_removes(const round_trial *trial, double faces)
{
    cost_level limit = 0;
    for (uint64_t level = 0, sum = 0; trial->removed && level < COST_LEVELS - 1 && (double)sum < faces;
         level++) {
        sum += trial->removed[level];
        limit = trial->removed[level] ? (cost_level)level + 1 : limit;
    }
    return limit;
}

/* Collective. Finds the cost below which a trial's clusters lose the round's share. */
static cost_level estimate_limit(distributed_mesh *clusters, const round_plan *round, uint64_t *stuck_faces)
{
    const arena_mark mark = arena_save(&clusters->task->scratch);
    const round_trial trial = try_round(clusters, round->kernel, round->goal);
    const double aim = round->kept * trial.faces;
    *stuck_faces = (uint64_t)((double)trial.stuck_faces / fmax(1, trial.faces) * (double)clusters->placed);
    double wanted = trial.faces - fmax(aim, (double)qem_attainable((uint64_t)aim, trial.stuck_faces));
    /* Each locked point holds about one face. Where the rest made up for that, scans got 1% more error, and a
     * cylinder of long slivers 30 times as much. */
    wanted = fmin(wanted, fmax(0, trial.faces - trial.locked_points) * (1 - round->kept));
    if (trial.removed && round->kernel.pass_kind == QEM_MATCHING)
        wanted = fmin(wanted, MOST_MATCHED * sum_of_levels(trial.removed));
    const cost_level limit = limit_that_removes(&trial, wanted);
    arena_restore(&clusters->task->scratch, mark);
    return limit;
}

uint64_t simplify_clusters(distributed_mesh *clusters, distributed_mesh *result, qem_options kernel,
                           round_goal goal)
{
    uint64_t stuck_faces = 0;
    round_plan round = {clusters, kernel, goal, .kept = (double)goal.triangles / (double)clusters->placed};
    round.kernel.limit = goal.triangles                 ? estimate_limit(clusters, &round, &stuck_faces)
                         : kernel.limit < NO_COST_LIMIT ? kernel.limit
                                                        : NO_COST_LIMIT - 1;
    distributed_mesh next = {0};
    cluster_map map = {simplify_cluster,
                       &round,
                       CHUNK_KEEP,
                       &next,
                       .shows_progress = true,
                       .is_saved = true,
                       .may_move = goal.has_borders && !kernel.fence};
    /* The sample can mislead, so a round that overshoots is redone with a lower limit. */
    for (cost_level retreat = 2 * LEVELS_PER_DOUBLING;
         map_clusters(clusters, &map) == WHITTLE_OK && next.placed < goal.least && round.kernel.limit > 0;
         retreat *= 2) {
        distributed_close(&next);
        round.kernel.limit -= retreat;
    }
    distributed_replace(result, &next);
    qem_tally_add(kernel.tally, *tally_in(&map.totals));
    return stuck_faces;
}
