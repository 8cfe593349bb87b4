#include "hierarchy/resume.h"
#include "hierarchy/page.h"

typedef struct region_summary {
    round_counts counts;
    double largest_error;
} region_summary;

/* With no level to go to, only the pages are taken. */
static void take_parts(void *context, uint64_t number, parcels parts)
{
    round_work *round = context;
    team *team = round->team;
    const uint64_t order = number << 32;
    for (const parcel *part = parts.items; part < parts.items + parts.count; part++) {
        mesh surface;
        if (part->order == SAVED_PAGE) {
            const group_record *group = &((const page_record *)part->bytes)->group;
            store_put_copy(round->pages, team->rank, group->offset >> 32, group->page, part->bytes,
                           part->size);
        } else if (part->order == SAVED_TALLY) {
            const batch_tally *tally = part->bytes;
            store_put_copy(round->pages, team->rank, TALLY_BIN, tally->batch, tally, sizeof *tally);
        } else if (part->order == SAVED_SUMMARY) {
            const region_summary *summary = part->bytes;
            round->counts = summary->counts;
            round->largest_error = summary->largest_error;
        } else if (round->next && part->order == SAVED_CLUSTERS) {
            store_put_copy(round->next->clusters, team->rank, order, 0, part->bytes, part->size);
        } else if (round->next && mesh_unpack(&surface, &round->state->layout, part->bytes, &team->scratch)) {
            pieces_add(&round->next->surface, order, &surface);
        }
    }
}

bool region_restore(round_work *round, const region *region, uint64_t number)
{
    const parcels parts = checkpoint_recall(round->team, number, &region->mesh, &round->team->scratch);
    if (parts.count)
        take_parts(round, number, parts);
    return parts.count > 0;
}

void region_keep(const round_work *round)
{
    const region_summary summary = {round->counts, round->largest_error};
    checkpoint_put_copy(round->team, SAVED_SUMMARY, &summary, sizeof summary);
    checkpoint_commit(round->team);
}

whittle_status builder_restore(builder *builder)
{
    team *team = builder->team;
    const build_state *state = &builder->state;
    level_open(&builder->level, team, &state->layout);
    round_work round = {.state = state, .team = team, .pages = builder->pages};
    for (uint32_t i = 0; i < state->round && team_agree(team) == WHITTLE_OK; i++) {
        round.next = i + 1 == state->round ? &builder->level : NULL;
        checkpoint_replay(team, state->saved[i], take_parts, &round);
    }
    return level_seal(&builder->level);
}
