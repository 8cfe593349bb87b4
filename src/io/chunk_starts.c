#include "io/chunk_starts.h"
#include "io/in_order.h"

const keyed *chunk_starts(distributed_mesh *set, counted what)
{
    arena *scratch = &set->task->scratch;
    keyed *starts = ARENA_ZEROED(scratch, keyed, chunk_count(set));
    const arena_mark mark = arena_save(scratch);
    mesh chunk;
    for (size_t i = 0; starts && i < chunk_count(set) && chunk_read(set, i, STORE_KEEP, scratch, &chunk);
         i++) {
        starts[i] = (keyed){chunk_order(set, i), what == COUNT_FACES ? chunk.face_count : chunk.vertex_count};
        arena_restore(scratch, mark);
    }
    sum_in_order(set->task, starts, chunk_count(set));
    return starts;
}
