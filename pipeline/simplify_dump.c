#include "pipeline/simplify_dump.h"
#include "io/io.h"
#include "mesh/hash.h"
#include "team/clusters.h"
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCKED_WORD = 3, CLUSTER_WORD };

whittle_status dump_prepare(team *team, const char *folder)
{
    if (!folder)
        return team->fault.status;
    char inside[PATH_MAX + 1];
    snprintf(inside, sizeof inside, "%s/", folder); /* the slash rules out a plain file */
    if (team->rank == 0 && !team_failed(team) &&
        ((mkdir(folder, 0777) != 0 && errno != EEXIST) || access(inside, W_OK) != 0))
        fail(&team->fault, WHITTLE_IO_FAILED, "%s: cannot write the rounds to this folder: %s", folder,
             strerror(errno));
    return team_agree(team);
}

static void paint_piece(piece_set *painted, uint64_t order, mesh piece, arena *scratch)
{
    const uint64_t cluster = order / cluster_order(1), hash = hash_mix(cluster + 1);
    piece.layout = &painted->layout;
    piece.attributes = ARENA_NEW(scratch, attribute_word, (size_t)piece.vertex_count * piece.layout->width);
    if (!piece.attributes)
        return;
    for (local_index v = 0; v < piece.vertex_count; v++) {
        attribute_word *row = mesh_row(&piece, v);
        const bool locked = piece.vertices[v].tag & VERTEX_LOCKED;
        for (int channel = 0; channel < 3; channel++)
            row[channel].real = locked ? 0 : (float)(64 + (hash >> 16 * channel & 0xffff) % 192) / 255;
        row[LOCKED_WORD].label = locked;
        row[CLUSTER_WORD].label = (uint32_t)cluster;
    }
    pieces_add(painted, order, &piece);
}

whittle_status dump_round(piece_set *result, const simplify_goal *goal, uint32_t round)
{
    team *team = result->team;
    layout layout = {.doubles = result->layout.doubles};
    layout_add(&layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
    layout_add(&layout, ATTRIBUTE_LABEL, "locked", SCALAR_UINT8, 1);
    layout_add(&layout, ATTRIBUTE_LABEL, "cluster", SCALAR_UINT32, 1);
    layout.attributes[layout.count - 1].per_face = true;
    piece_set painted;
    pieces_open(&painted, team, &layout);
    for (size_t i = 0; i < pieces_count(result) && !team_failed(team); i++) {
        const arena_mark mark = arena_save(&team->scratch);
        mesh piece;
        if (pieces_read(result, i, STORE_KEEP, &team->scratch, &piece))
            paint_piece(&painted, pieces_order(result, i), piece, &team->scratch);
        arena_restore(&team->scratch, mark);
    }
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/level_%zu_round_%02u.ply", goal->dump, goal->level, round);
    if (pieces_seal(&painted) == WHITTLE_OK)
        io_write(team, path, &painted, &(extras){.inputs = goal->inputs});
    pieces_close(&painted);
    return team->fault.status;
}
