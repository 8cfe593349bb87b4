/* Each point lists up to eight sides that leave it, so one comparison finds a side's opposite. The few sides
 * at points of higher valence, or on non-manifold or misoriented edges, meet in a hash table. */
#include "mesh/adjacency.h"
#include "mesh/simd.h"

typedef struct outgoing {
    local_index ends[SIMD_WIDTH];
    uint32_t sides[SIMD_WIDTH];
} outgoing;

SIMD_INLINE unsigned sides_ending_at(const outgoing *outgoing, local_index end)
{
    return simd_bits((simd_int)simd_load(outgoing->ends) == (int32_t)end);
}

/* Returns how many sides are left in `others`. */
static uint32_t pair_manifold_sides(edge_rings *rings, uint32_t point_count, uint32_t side_count,
                                    uint32_t *others, arena *scratch)
{
    const local_index *corners = rings->corners;
    uint32_t *next = rings->next;
    outgoing *around = arena_take_filled(scratch, point_count, sizeof *around, 0xff);
    uint32_t *degrees = ARENA_ZEROED(scratch, uint32_t, point_count);
    if (arena_failed(scratch))
        return 0;
    for (uint32_t first = 0; first < side_count; first += 3) {
#pragma GCC unroll 3
        for (uint32_t i = 0; i < 3; i++) {
            const local_index from = corners[first + i];
            const uint32_t slot = degrees[from]++ % SIMD_WIDTH;
            around[from].ends[slot] = corners[first + (i + 1) % 3];
            around[from].sides[slot] = first + i;
        }
    }
    uint32_t other_count = 0;
    for (uint32_t first = 0; first < side_count; first += 3) {
#pragma GCC unroll 3
        for (uint32_t i = 0; i < 3; i++) {
            const uint32_t side = first + i, from = corners[side], to = corners[first + (i + 1) % 3];
            const unsigned along = sides_ending_at(&around[from], to),
                           against = sides_ending_at(&around[to], from);
            next[side] = against ? around[to].sides[__builtin_ctz(against)] : side;
            others[other_count] = side;
            other_count += ((along & (along - 1)) | (against & (against - 1)) | (degrees[from] > SIMD_WIDTH) |
                            (degrees[to] > SIMD_WIDTH)) != 0;
        }
    }
    return other_count;
}

static uint64_t edge_key(const local_index *corners, uint32_t side)
{
    const uint64_t from = corners[side], to = corners[side_end(side)];
    return from < to ? from << 32 | to : to << 32 | from;
}

static void ring_other_sides(edge_rings *rings, const uint32_t *sides, uint32_t count, arena *scratch)
{
    const size_t mask = hash_table_size(count) - 1;
    uint32_t *lowest = ARENA_NO_INDICES(scratch, mask + 1), *next = rings->next;
    if (arena_failed(scratch))
        return;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t side = sides[i];
        const uint64_t key = edge_key(rings->corners, side);
        size_t slot = hash_mix(key) & mask;
        while (lowest[slot] != NO_INDEX && edge_key(rings->corners, lowest[slot]) != key)
            slot = (slot + 1) & mask;
        if (lowest[slot] == NO_INDEX)
            lowest[slot] = next[side] = side;
        next[side] = next[lowest[slot]];
        next[lowest[slot]] = side;
    }
}

bool SIMD_NAME(edge_rings_link)(edge_rings *rings, uint32_t point_count, uint32_t face_count, arena *arena)
{
    const uint32_t side_count = 3 * face_count;
    rings->next = ARENA_NEW(arena, uint32_t, side_count);
    const arena_mark mark = arena_save(arena);
    uint32_t *others = ARENA_NEW(arena, uint32_t, side_count);
    if (!arena_failed(arena))
        ring_other_sides(rings, others, pair_manifold_sides(rings, point_count, side_count, others, arena),
                         arena);
    arena_restore(arena, mark);
    return !arena_failed(arena);
}
