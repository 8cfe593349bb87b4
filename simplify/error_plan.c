#include "simplify/error_plan.h"
#include "merge/schedule.h"
#include "qem/bounded_try.h"
#include <math.h>

/* Multiples of the count at which the run will end. An early round is taken above the first, and aims at the
 * last. One cluster has no borders to move, so there it only saves time: on a range map at 35, a third, for
 * 22% more triangles. */
static const double EARLY_LEVEL = 24, EARLY_LEVEL_OF_ONE_CLUSTER = 200, EARLY_AIM = 6;

/* The last collapses that the error limit allows are large ones in smooth regions, which add much to the mean
 * error. So a limit on cost spares a share of the result: on a porous solid, the most takes 12% off the mean
 * error at a given count. The share is about what the next round gains at the borders, which grows with the
 * reduction. */
static const double LEAST_SPARED = 0.02, SPARED_PER_REDUCTION = 0.025, MOST_SPARED = 0.2;
/* The trial ends too soon to tell the costs of a smaller result. Chosen. */
enum { LEAST_TO_SPARE = 1000 };

/* Shares of the error limit for a last round with borders: its own limit, which leaves room for rounding in
 * the next, and the distance that it need not tighten. Both are chosen. */
static const double LIMIT_WITH_BORDERS = 0.98, ENOUGH_WITH_BORDERS = 0.1;

/* Counts are of the whole mesh. */
typedef struct forecast {
    double inner;     /* the fewest triangles that the error limit allows, were there no borders */
    double triangles; /* that the round will leave, */
    cost_level limit; /* under this limit */
} forecast;

/* Collective. */
static forecast forecast_end(distributed_mesh *clusters, qem_options kernel, round_goal goal)
{
    const arena_mark mark = arena_save(&clusters->task->scratch);
    kernel.pass_kind = QEM_FAST;
    goal.triangles = 0;
    const round_trial trial = try_round(clusters, kernel, goal);
    double removed = 0;
    for (size_t level = 0; trial.removed && level < BORDER_LEVEL; level++)
        removed += (double)trial.removed[level];
    const double border = trial.removed ? (double)trial.removed[BORDER_LEVEL] : 0;
    const double inner = fmax(1, trial.faces - removed - border),
                 scale = (double)clusters->placed / fmax(trial.faces, 1);
    const double spared = goal.cluster_count == 1
                              ? LEAST_SPARED
                              : fmin(SPARED_PER_REDUCTION * trial.faces / inner, MOST_SPARED);
    const cost_level limit = inner * scale < LEAST_TO_SPARE
                                 ? NO_COST_LIMIT - 1
                                 : limit_that_removes(&trial, removed - spared * inner);
    arena_restore(&clusters->task->scratch, mark);
    return (forecast){inner * scale, ((1 + spared) * inner + border) * scale, limit};
}

bool is_led_by_error(const qem_options *kernel, uint64_t target)
{
    return kernel->error_limit > 0 && !target && !guards_every_step(kernel);
}

error_plan plan_error_round(distributed_mesh *clusters, qem_options kernel, round_goal goal, bool must_end)
{
    const bool is_one = goal.cluster_count == 1;
    const forecast end = forecast_end(clusters, kernel, goal);
    const double faces = (double)clusters->placed;
    if (!must_end && faces > (is_one ? EARLY_LEVEL_OF_ONE_CLUSTER : EARLY_LEVEL) * end.inner) {
        const double aim = fmax(faces / 9, EARLY_AIM * end.inner);
        return (error_plan){kernel_at(kernel, aim > FIT_LEVEL * end.inner ? QEM_MATCHING : QEM_FAST, 0),
                            (uint64_t)aim, false};
    }
    error_plan plan = {kernel_at(kernel, QEM_ACCURATE, 0), (uint64_t)(end.triangles), true};
    plan.kernel.limit = end.limit;
    if (!is_one) {
        plan.kernel.error_limit = LIMIT_WITH_BORDERS * kernel.error_limit;
        plan.kernel.error_enough = ENOUGH_WITH_BORDERS * kernel.error_limit;
    }
    return plan;
}

qem_options plan_border_round(distributed_mesh *clusters, qem_options kernel, round_goal goal,
                              const error_plan *last)
{
    const cost_level limit =
        was_misled(last, clusters->placed) ? forecast_end(clusters, kernel, goal).limit : 0;
    kernel = kernel_at(kernel, QEM_ACCURATE, 0);
    kernel.limit = limit > last->kernel.limit ? limit : last->kernel.limit;
    return kernel;
}
