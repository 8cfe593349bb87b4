/* Each shared vertex sends a claim to a bin picked by its id. There the first of equal claims becomes the
 * owner and the rest its followers. Once all chunks know how many vertices they own, owners send numbers. */
#include "merge/stitch.h"
#include "mesh/hash.h"
#include "store/prefix_sum.h"
#include "store/send_buffer.h"
#include <stdlib.h>
#include <string.h>

/* Near ids mostly lie in the same few chunks, so binning them together makes for few, large records. */
enum { CLAIMS_PER_BIN = 32768, IDS_TOGETHER = 1024 };

typedef struct address {
    int32_t rank;
    uint32_t turn;
    local_index vertex;
} address;

/* 96 bits of hash stand for id, position and row: among 2^32 claims, the odds of a false match are 1e-10. */
typedef struct claim {
    uint64_t hash;
    uint32_t check;
    address from;
} claim;

/* Tells a chunk about one of its vertices: who follows it, or (with rank -1) that it is a follower. */
typedef struct verdict {
    local_index vertex;
    address follower;
} verdict;

static claim make_claim(const mesh *chunk, local_index v, unsigned kinds, uint32_t piece)
{
    uint64_t words[4 + MAX_ATTRIBUTE_WORDS];
    size_t count = 0;
    words[count++] = vertex_id(&chunk->vertices[v]);
    for (int axis = 0; axis < 3; axis++)
        memcpy(&words[count++], &(double){chunk->vertices[v].position[axis] + 0.0}, sizeof *words);
    const layout *layout = chunk->layout;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        for (uint32_t word = 0; kinds & KIND_BIT(at->kind) && !is_face_data(at) && word < at->width; word++)
            words[count++] = mesh_row(chunk, v)[at->offset + word].label;
    uint64_t hash = hash_mix(piece), check = piece + 1;
    for (size_t i = 0; i < count; i++) {
        hash = hash_mix(hash + words[i]);
        check = hash_mix(check ^ (words[i] << 23 | words[i] >> 41));
    }
    return (claim){.hash = hash, .check = (uint32_t)check};
}

/* Replaces one value of each chunk by its sum over the earlier chunks, and returns the total. */
static uint64_t sum_over_chunks(const stitched_mesh *stitch, keyed *sums)
{
    for (size_t i = 0; sums && i < chunk_count(stitch->set); i++)
        sums[i].key = chunk_order(stitch->set, i);
    return prefix_sum(stitch->set->task, sums, chunk_count(stitch->set));
}

static void number_chunks(stitched_mesh *stitch, keyed *sums)
{
    const size_t count = task_failed(stitch->set->task) ? 0 : chunk_count(stitch->set);
    for (size_t i = 0; i < count; i++)
        sums[i].value = 1;
    const uint64_t total = sum_over_chunks(stitch, sums);
    if (total && total < stitch->piece_count)
        stitch->piece_count = (uint32_t)total;
    for (size_t i = 0; total && i < count; i++) {
        stitch->starts[i].turn = (uint32_t)sums[i].value;
        stitch->starts[i].piece = (uint32_t)(sums[i].value * stitch->piece_count / total);
    }
}

typedef struct claimer {
    stitch_start *starts;
    keyed *face_counts;
    unsigned kinds;
    uint64_t bins;
    send_buffer buffer;
} claimer;

static void claim_vertices(work_unit *unit, void *context)
{
    claimer *claimer = context;
    const mesh *chunk = &unit->mesh;
    const comm *comm = &unit->task->comm;
    claimer->starts[unit->index].vertex_count = chunk->vertex_count;
    claimer->face_counts[unit->index].value = chunk->face_count;
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        if (!(chunk->vertices[v].tag & VERTEX_SHARED))
            continue;
        claim made = make_claim(chunk, v, claimer->kinds, claimer->starts[unit->index].piece);
        made.from = (address){comm->rank, claimer->starts[unit->index].turn, v};
        const uint64_t hash = hash_mix(vertex_id(&chunk->vertices[v]) / IDS_TOGETHER);
        const uint32_t bin = (uint32_t)((hash >> 32) * claimer->bins >> 32);
        *(claim *)send_buffer_add(&claimer->buffer, (int)(bin % (uint32_t)comm->size), bin) = made;
    }
}

static whittle_status send_claims(stitched_mesh *stitch, store *claims, unsigned kinds, keyed *face_counts)
{
    distributed_mesh *set = stitch->set;
    const uint64_t ranks = (uint64_t)set->task->comm.size;
    claimer claimer = {stitch->starts, face_counts, kinds,
                       .bins = ranks * (set->shared_vertices / CLAIMS_PER_BIN / ranks + 1)};
    send_buffer_open(&claimer.buffer, set->task, claims, sizeof(claim));
    map_clusters(set, &(cluster_map){claim_vertices, &claimer, .access = CHUNK_KEEP});
    return send_buffer_exchange(&claimer.buffer);
}

static bool comes_before(address a, address b)
{
    return a.turn != b.turn ? a.turn < b.turn : a.vertex < b.vertex;
}

static void judge_claims(const claim *claims, size_t count, send_buffer *verdicts, arena *scratch)
{
    const size_t mask = hash_table_size(count) - 1;
    uint32_t *owners = ARENA_NO_INDICES(scratch, mask + 1), *slots = ARENA_NEW(scratch, uint32_t, count);
    if (arena_failed(scratch))
        return;
    for (uint32_t i = 0; i < count; i++) {
        size_t slot = claims[i].hash & mask;
        while (owners[slot] != NO_INDEX &&
               (claims[owners[slot]].hash != claims[i].hash || claims[owners[slot]].check != claims[i].check))
            slot = (slot + 1) & mask;
        if (owners[slot] == NO_INDEX || comes_before(claims[i].from, claims[owners[slot]].from))
            owners[slot] = i;
        slots[i] = (uint32_t)slot;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (owners[slots[i]] == i)
            continue;
        const address owner = claims[owners[slots[i]]].from, follower = claims[i].from;
        *(verdict *)send_buffer_add(verdicts, owner.rank, owner.turn) = (verdict){owner.vertex, follower};
        *(verdict *)send_buffer_add(verdicts, follower.rank, follower.turn) =
            (verdict){follower.vertex, {.rank = -1}};
    }
}

static whittle_status send_verdicts(task *task, store *claims, store *verdicts)
{
    send_buffer buffer;
    send_buffer_open(&buffer, task, verdicts, sizeof(verdict));
    for (work_loop at = loop_over(task, (share){0, store_bin_count(claims)}, 1, NO_PROGRESS);
         loop_next(&at);) {
        size_t count = 0;
        const claim *all = store_read_items(claims, (uint32_t)store_bin(claims, at.index), sizeof *all,
                                            STORE_CONSUME, &task->scratch, &count);
        judge_claims(all, count, &buffer, &task->scratch);
    }
    return send_buffer_exchange(&buffer);
}

static uint32_t count_owned(const stitch_start *start, store *verdicts, arena *scratch)
{
    size_t count = 0;
    const verdict *all = store_read_items(verdicts, start->turn, sizeof *all, STORE_KEEP, scratch, &count);
    uint32_t owned = start->vertex_count;
    for (size_t i = 0; i < count; i++)
        owned -= all[i].follower.rank < 0;
    return owned;
}

static void tell_followers(const stitch_start *start, store *verdicts, send_buffer *numbers, arena *scratch)
{
    size_t count = 0;
    const verdict *all = store_read_items(verdicts, start->turn, sizeof *all, STORE_CONSUME, scratch, &count);
    uint32_t *followers_up_to = count ? ARENA_ZEROED(scratch, uint32_t, start->vertex_count) : NULL;
    if (!followers_up_to)
        return;
    for (size_t i = 0; i < count; i++)
        followers_up_to[all[i].vertex] = all[i].follower.rank < 0;
    for (local_index v = 1; v < start->vertex_count; v++)
        followers_up_to[v] += followers_up_to[v - 1];
    for (const verdict *at = all; at < all + count; at++)
        if (at->follower.rank >= 0)
            *(numbering *)send_buffer_add(numbers, at->follower.rank, at->follower.turn) =
                (numbering){at->follower.vertex, start->vertex + at->vertex - followers_up_to[at->vertex]};
}

static void send_numbers(stitched_mesh *stitch, store *verdicts, keyed *sums)
{
    task *task = stitch->set->task;
    const share chunks = {0, chunk_count(stitch->set)};
    for (work_loop at = loop_over(task, chunks, 1, NO_PROGRESS); loop_next(&at);)
        sums[at.index].value = count_owned(&stitch->starts[at.index], verdicts, &task->scratch);
    stitch->vertex_count = sum_over_chunks(stitch, sums);
    send_buffer buffer;
    send_buffer_open(&buffer, task, stitch->numbers, sizeof(numbering));
    for (work_loop at = loop_over(task, chunks, 1, NO_PROGRESS); loop_next(&at);) {
        stitch->starts[at.index].vertex = sums[at.index].value;
        tell_followers(&stitch->starts[at.index], verdicts, &buffer, &task->scratch);
    }
    send_buffer_exchange(&buffer);
}

whittle_status stitch_open_pieces(stitched_mesh *stitch, distributed_mesh *set, unsigned vertex_kinds,
                                  uint32_t pieces)
{
    task *task = set->task;
    const size_t count = chunk_count(set);
    *stitch = (stitched_mesh){set, .starts = calloc(count + 1, sizeof(stitch_start)),
                              .numbers = store_create(task), .piece_count = pieces};
    if (!stitch->starts)
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
    store *claims = store_create(task), *verdicts = store_create(task);
    const arena_mark start = arena_save(&task->scratch);
    keyed *sums = ARENA_NEW(&task->scratch, keyed, count);
    const arena_mark mark = arena_save(&task->scratch);

    number_chunks(stitch, sums);
    if (!task_failed(task) && send_claims(stitch, claims, vertex_kinds, sums) == WHITTLE_OK) {
        stitch->face_count = sum_over_chunks(stitch, sums);
        for (size_t i = 0; i < count; i++)
            stitch->starts[i].face = sums[i].value;
        arena_restore(&task->scratch, mark);
        if (send_verdicts(task, claims, verdicts) == WHITTLE_OK) {
            arena_restore(&task->scratch, mark);
            send_numbers(stitch, verdicts, sums);
        }
    }
    store_destroy(claims);
    store_destroy(verdicts);
    arena_restore(&task->scratch, start);
    return task->error.status;
}

whittle_status stitch_open(stitched_mesh *stitch, distributed_mesh *set, unsigned vertex_kinds)
{
    return stitch_open_pieces(stitch, set, vertex_kinds, 1);
}

void stitch_close(stitched_mesh *stitch)
{
    free(stitch->starts);
    store_destroy(stitch->numbers);
    *stitch = (stitched_mesh){0};
}
