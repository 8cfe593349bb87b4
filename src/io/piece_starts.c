#include "io/piece_starts.h"
#include "io/in_order.h"

const keyed *piece_starts(piece_set *set, counted what)
{
    arena *scratch = &set->team->scratch;
    keyed *starts = ARENA_ZEROED(scratch, keyed, pieces_count(set));
    const arena_mark mark = arena_save(scratch);
    mesh piece;
    for (size_t i = 0; starts && i < pieces_count(set) && pieces_read(set, i, STORE_KEEP, scratch, &piece);
         i++) {
        starts[i] =
            (keyed){pieces_order(set, i), what == COUNT_FACES ? piece.face_count : piece.vertex_count};
        arena_restore(scratch, mark);
    }
    sum_in_order(set->team, starts, pieces_count(set));
    return starts;
}
