#include "simplify/streamed_round.h"
#include "load/stream.h"
#include "merge/schedule.h"
#include "simplify/dump.h"
#include "simplify/round.h"

/* Chosen. A smaller input has too few runs to try some, and to share them evenly. */
enum { LEAST_TRIANGLES = 1 << 20 };
/* Of the run's progress. */
static const double STREAMED = 0.55;

/* Options that measure the input, or mend it first, need all of it. */
uint64_t least_streamed_triangles(const whittle_simplify_options *levels, size_t count)
{
    for (const whittle_simplify_options *at = levels; at < levels + count; at++)
        if (at->max_error.value > 0 || at->join.value > 0 || at->no_intersections ||
            has_simulation_limits(at))
            return UINT64_MAX;
    uint64_t least = LEAST_TRIANGLES;
    while (least < UINT64_MAX / 4 && !needs_matching(least, simplify_target_of(levels, least)))
        least += least / 8;
    return least;
}

static void hash_run(work_unit *unit, void *context)
{
    (void)context;
    const mesh *run = &unit->mesh;
    uint64_t hash = checkpoint_hash(unit->order, run->vertices, run->vertex_count * sizeof(vertex));
    hash = checkpoint_hash(hash, run->corners, run->face_count * sizeof(local_index[3]));
    unit->totals.sums[0] = checkpoint_hash(
        hash, run->attributes, (size_t)run->vertex_count * run->layout->width * sizeof(attribute_word));
}

/* Collective. Takes away a failure that only says that the file is no stream. */
static bool is_refused(task *task)
{
    const error_info error = comm_recover(&task->comm);
    if (error.status != WHITTLE_BAD_INPUT)
        task->error = error;
    return error.status == WHITTLE_BAD_INPUT;
}

/* The topology is kept, since a run that is read again would have its holes and handles counted twice. */
static void run_round(distributed_mesh *stream, distributed_mesh *result, const simplify_goal *goal)
{
    const double aim = matching_aim(stream->placed, goal->triangles);
    qem_options kernel = kernel_at(goal_kernel(goal), QEM_MATCHING, goal->triangles);
    qem_tally tally = {0};
    kernel.tally = &tally;
    kernel.keep_topology = true;
    progress_stage(stream->task, "simplify", STREAMED);
    simplify_clusters(stream, result, kernel,
                      (round_goal){(uint64_t)aim, (uint64_t)(aim / 2), stream->cluster_count, true});
    progress_stage(stream->task, "read", STREAMED);
}

bool simplify_stream(distributed_mesh *stream, distributed_mesh *result, const simplify_goal *goal,
                     saved_level *saved, whittle_simplify_report *report)
{
    task *task = stream->task;
    if (collective_status(&task->comm) != WHITTLE_OK)
        return true;
    if (task->checkpoint) { /* it must know its input before it gives or takes any result */
        cluster_map hashing = {hash_run, .access = CHUNK_KEEP, .shows_progress = true};
        map_clusters(stream, &hashing);
        if (is_refused(task))
            return false;
        checkpoint_resume_with(stream, hashing.totals.sums[0] + stream->triangles, saved);
    }
    if (saved->is_saved) { /* after a later round, whose result takes this one's place */
        stream_finish(stream, saved->report.input_triangles);
        distributed_open(result, task, &stream->layout);
        result->triangles = result->placed = stream->triangles;
        return true;
    }
    run_round(stream, result, goal);
    if (!task->checkpoint && is_refused(task)) {
        distributed_close(result);
        return false;
    }
    if (task_failed(task) ||
        stream_finish(stream, stream_correct(stream, result, &saved->mesh)) != WHITTLE_OK)
        return true;
    report->rounds = 1;
    report->clusters = stream->cluster_count;
    if (goal->dump)
        dump_round(result, goal, 0);
    return true;
}
