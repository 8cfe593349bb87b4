#include "hierarchy/resume.h"
#include "hierarchy/page.h"

typedef struct cluster_summary {
    round_counts counts;
    double largest_error;
} cluster_summary;

/* With no level to go to, only the pages are taken. */
static void take_parts(void *context, uint64_t number, record_list parts)
{
    round_work *round = context;
    task *task = round->task;
    const uint64_t order = number << 32;
    for (const record *part = parts.items; part < parts.items + parts.count; part++) {
        mesh surface;
        if (part->order == SAVED_PAGE) {
            const group_record *group = &((const page_record *)part->bytes)->group;
            store_put_copy(round->pages, task->rank, group->offset >> 32, group->page, part->bytes,
                           part->size);
        } else if (part->order == SAVED_TALLY) {
            const batch_tally *tally = part->bytes;
            store_put_copy(round->pages, task->rank, TALLY_BIN, tally->batch, tally, sizeof *tally);
        } else if (part->order == SAVED_SUMMARY) {
            const cluster_summary *summary = part->bytes;
            round->counts = summary->counts;
            round->largest_error = summary->largest_error;
        } else if (round->next && part->order == SAVED_MESHLETS) {
            store_put_copy(round->next->meshlets, task->rank, order, 0, part->bytes, part->size);
        } else if (round->next && mesh_unpack(&surface, &round->state->layout, part->bytes, &task->scratch)) {
            chunk_add(&round->next->surface, order, &surface);
        }
    }
}

bool cluster_restore(round_work *round, const cluster *cluster, uint64_t number)
{
    const record_list parts = checkpoint_recall(round->task, number, &cluster->mesh, &round->task->scratch);
    if (parts.count)
        take_parts(round, number, parts);
    return parts.count > 0;
}

void cluster_keep(const round_work *round)
{
    const cluster_summary summary = {round->counts, round->largest_error};
    checkpoint_put_copy(round->task, SAVED_SUMMARY, &summary, sizeof summary);
    checkpoint_commit(round->task);
}

whittle_status builder_restore(builder *builder)
{
    task *task = builder->task;
    const build_state *state = &builder->state;
    level_open(&builder->level, task, &state->layout);
    round_work round = {.state = state, .task = task, .pages = builder->pages};
    for (uint32_t i = 0; i < state->round && collective_status(task) == WHITTLE_OK; i++) {
        round.next = i + 1 == state->round ? &builder->level : NULL;
        checkpoint_replay(task, state->saved[i], take_parts, &round);
    }
    return level_seal(&builder->level);
}
