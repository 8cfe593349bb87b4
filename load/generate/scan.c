#include "load/generate/scan.h"
#include "load/generate/scan_surface.h"
#include "load/generate/scan_tile.h"
#include <math.h>

/* With fewer, a house's panels would be too small to hold features. */
enum { LEAST_HOUSE_TRIANGLES = 100000 };

/* Faces for each square of the plan, as measured with holes and features. It is only the first guess. */
static const double USUAL_YIELD = 1.92;
/* The plan aims at this share of the count, and splitting faces adds the rest. Below the least, it is redone.
 */
static const double AIM = 0.96, LEAST_SHARE = 0.88;

typedef struct tile_record {
    tile_start start;                         /* before splits; while counting, the tile's own counts */
    uint64_t owned[(BORDER_SLOTS + 63) / 64]; /* a bit for each border slot that has a vertex of its own */
} tile_record;

static uint64_t owned_before(const tile_record *record, uint32_t slot)
{
    int count = __builtin_popcountll(record->owned[slot / 64] & ((UINT64_C(1) << slot % 64) - 1));
    for (uint32_t word = 0; word < slot / 64; word++)
        count += __builtin_popcountll(record->owned[word]);
    return (uint64_t)count;
}

static scan_tile tile_at(const scan *scan, uint64_t index, nearby_panels *nearby)
{
    const scan_tile tile = {
        .plan = &scan->plan, .place = floor_plan_tile(&scan->plan, index), .seed = scan->seed};
    floor_plan_nearby(&scan->plan, &tile.place, nearby);
    return tile;
}

static void count_tile(const scan *scan, uint64_t index, arena *arena)
{
    static const layout bare = {0};
    nearby_panels nearby;
    scan_tile tile = tile_at(scan, index, &nearby);
    tile.counting = true;
    if (!scan_tile_make(&tile, &bare, 0, arena))
        return;
    tile_record *record = &scan->tiles[index];
    record->start = (tile_start){tile.mesh.vertex_count, tile.mesh.face_count};
    for (const vertex *at = tile.mesh.vertices; at < tile.mesh.vertices + tile.mesh.vertex_count; at++) {
        if (!at->tag)
            continue;
        const border_slot owner = floor_plan_owner(&nearby, vertex_id(at));
        if (owner.tile == index)
            record->owned[owner.slot / 64] |= UINT64_C(1) << owner.slot % 64;
        else
            record->start.vertex--;
    }
}

/* Collective. */
static whittle_status count_tiles(scan *scan, task *task)
{
    const uint64_t count = scan->plan.tile_count;
    scan->tiles = ARENA_ZEROED(&task->scratch, tile_record, count + 1);
    for (work_loop tile = loop_own_share(task, count, 1, WHOLE_STAGE); loop_next(&tile);)
        count_tile(scan, tile.index, &task->scratch);
    comm_sum(&task->comm, (uint64_t *)scan->tiles, count * sizeof(tile_record) / sizeof(uint64_t));
    if (task_failed(task))
        return task->error.status;
    tile_start sum = {0};
    for (tile_record *at = scan->tiles; at <= scan->tiles + count; at++) {
        const tile_start counts = at->start;
        at->start = sum;
        sum = (tile_start){sum.vertex + counts.vertex, sum.face + counts.face};
    }
    return WHITTLE_OK;
}

whittle_status scan_plan(scan *scan, task *task, uint64_t triangles, uint64_t seed)
{
    const bool house = triangles >= LEAST_HOUSE_TRIANGLES;
    const double wanted = (double)triangles;
    const arena_mark mark = arena_save(&task->scratch);
    scan->seed = seed;
    double square = 0.001;
    floor_plan_make(&scan->plan, seed, house, square);
    double faces = USUAL_YIELD * (double)scan->plan.square_count;
    /* A small plan grows in large steps, which may skip the range; so after two tries it only shrinks. */
    for (int tries = 0; !tries || faces > wanted || (faces < LEAST_SHARE * wanted && tries < 2); tries++) {
        arena_restore(&task->scratch, mark);
        square *= sqrt(faces / (AIM * wanted));
        floor_plan_make(&scan->plan, seed, house, square);
        if (count_tiles(scan, task) != WHITTLE_OK)
            return task->error.status;
        faces = (double)scan->tiles[scan->plan.tile_count].start.face;
    }
    scan->splits = (uint64_t)fmin(faces, (wanted - faces) / 2);
    const tile_start end = scan_tile_start(scan, scan->plan.tile_count);
    scan->vertex_count = end.vertex;
    scan->face_count = end.face;
    return WHITTLE_OK;
}

static uint64_t splits_before(const scan *scan, uint64_t index)
{
    return (uint64_t)((unsigned __int128)scan->splits * scan->tiles[index].start.face /
                      scan->tiles[scan->plan.tile_count].start.face);
}

tile_start scan_tile_start(const scan *scan, uint64_t index)
{
    const uint64_t splits = splits_before(scan, index);
    return (tile_start){scan->tiles[index].start.vertex + splits, scan->tiles[index].start.face + 2 * splits};
}

bool scan_make_tile(const scan *scan, uint64_t index, const layout *layout, arena *arena, scan_tile *tile)
{
    nearby_panels nearby;
    *tile = tile_at(scan, index, &nearby);
    if (!scan_tile_make(tile, layout, (uint32_t)(splits_before(scan, index + 1) - splits_before(scan, index)),
                        arena))
        return false;
    /* A tile's numbers go first to the vertices on its border, where other tiles can work them out. */
    uint64_t next = scan_tile_start(scan, index).vertex + owned_before(&scan->tiles[index], BORDER_SLOTS);
    for (vertex *at = tile->mesh.vertices; at < tile->mesh.vertices + tile->mesh.vertex_count; at++) {
        if (!at->tag) {
            at->tag = next++;
            continue;
        }
        const border_slot owner = floor_plan_owner(&nearby, vertex_id(at));
        at->tag = VERTEX_SHARED | (scan_tile_start(scan, owner.tile).vertex +
                                   owned_before(&scan->tiles[owner.tile], owner.slot));
    }
    SIMD_PICK(scan_surface_place)(&scan->plan, scan->seed, tile->mesh.vertices, tile->mesh.vertex_count);
    return true;
}
