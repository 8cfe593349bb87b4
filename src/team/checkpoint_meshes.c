/* The commonest units: a cluster, and a piece. */
#include "mesh/packed.h"
#include "team/checkpoint_files.h"
#include <string.h>

bool checkpoint_recall_cluster(team *team, uint64_t unit, mesh *cluster, void *counts, size_t size)
{
    if (!team->checkpoint)
        return false;
    const parcels parts = checkpoint_recall(team, unit, cluster, &team->scratch);
    if (parts.count && size)
        memcpy(counts, parts.items[1].bytes, size);
    return parts.count && mesh_unpack(cluster, cluster->layout, parts.items[0].bytes, &team->scratch);
}

void checkpoint_keep_cluster(team *team, const mesh *cluster, const void *counts, size_t size)
{
    if (!team->checkpoint || team_failed(team))
        return;
    checkpoint_put_mesh(team, 0, cluster);
    if (size)
        checkpoint_put_copy(team, 1, counts, size);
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
            !checkpoint_recall_cluster(team, pieces_order(set, i), &piece, NULL, 0))
            checkpoint_keep_cluster(team, &piece, NULL, 0);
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
