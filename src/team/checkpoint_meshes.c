/* The commonest units: a cluster, and a piece. */
#include "mesh/packed.h"
#include "team/checkpoint_files.h"

bool checkpoint_recall_cluster(team *team, uint64_t unit, mesh *cluster, uint64_t *counter)
{
    if (!team->checkpoint)
        return false;
    team->checkpoint->counter_before = counter ? *counter : 0;
    const parcels parts = checkpoint_recall(team, unit, cluster, &team->scratch);
    if (parts.count && counter)
        *counter += parts.items[0].order;
    return parts.count && mesh_unpack(cluster, cluster->layout, parts.items[0].bytes, &team->scratch);
}

void checkpoint_keep_cluster(team *team, const mesh *cluster, const uint64_t *counter)
{
    if (!team->checkpoint || team_failed(team))
        return;
    checkpoint_put_mesh(team, counter ? *counter - team->checkpoint->counter_before : 0, cluster);
    checkpoint_commit(team);
}

saved_step checkpoint_save_pieces(piece_set *set)
{
    team *team = set->team;
    checkpoint_begin_step(team);
    for (size_t i = 0; team->checkpoint && i < pieces_count(set) && !team_failed(team); i++) {
        const arena_mark mark = arena_save(&team->scratch);
        mesh piece;
        if (pieces_read(set, i, STORE_KEEP, &team->scratch, &piece) &&
            !checkpoint_recall_cluster(team, pieces_order(set, i), &piece, NULL))
            checkpoint_keep_cluster(team, &piece, NULL);
        arena_restore(&team->scratch, mark);
    }
    return checkpoint_end_step(team);
}

static void add_piece(void *context, uint64_t order, parcels parts)
{
    piece_set *set = context;
    mesh piece;
    if (mesh_unpack(&piece, &set->layout, parts.items[0].bytes, &set->team->scratch))
        pieces_add(set, order, &piece);
}

whittle_status checkpoint_load_pieces(piece_set *set, team *team, const layout *layout, saved_step step)
{
    pieces_open(set, team, layout);
    checkpoint_replay(team, step, add_piece, set);
    return pieces_seal(set);
}
