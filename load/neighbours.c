#include "load/neighbours.h"
#include "mesh/hash.h"

neighbourhood *neighbourhoods_of(const uint64_t *indices, uint32_t count, arena *arena)
{
    neighbourhood *around = ARENA_NEW(arena, neighbourhood, count);
    for (uint32_t i = 0; around && i < count; i++)
        around[i] = (neighbourhood){(uint32_t)hash_mix(indices[i]), 0};
    return around;
}

bool mix_triangles(const uint16_t *corners, size_t face_count, neighbourhood *around)
{
    bool valid = true;
    for (size_t face = 0; face < face_count; face++, corners += 3) {
        neighbourhood *a = &around[corners[0]], *b = &around[corners[1]], *c = &around[corners[2]];
        const uint32_t a_hash = a->hash, b_hash = b->hash, c_hash = c->hash;
        a->neighbours ^= b_hash ^ c_hash;
        b->neighbours ^= c_hash ^ a_hash;
        c->neighbours ^= a_hash ^ b_hash;
        if (__builtin_expect(a == b || b == c || c == a, 0))
            valid = false;
    }
    return valid;
}

/* A polygon's diagonals would cancel, so its outline is enough. */
void mix_polygons(const uint16_t *corners, const uint32_t *sizes, size_t face_count, neighbourhood *around)
{
    for (size_t face = 0; face < face_count; corners += sizes[face++]) {
        for (uint32_t from = sizes[face] - 1, to = 0; to < sizes[face]; from = to++) {
            around[corners[from]].neighbours ^= around[corners[to]].hash;
            around[corners[to]].neighbours ^= around[corners[from]].hash;
        }
    }
}
