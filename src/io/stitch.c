/* Each shared vertex sends a claim to a bin picked by its id. There the first of equal claims becomes the
 * owner and the rest its followers. Once all pieces know how many vertices they own, owners send numbers. */
#include "io/stitch.h"
#include "io/in_order.h"
#include "mesh/hash.h"
#include "team/mailbag.h"
#include <stdlib.h>
#include <string.h>

/* Near ids mostly lie in the same few pieces, so binning them together makes for few, large parcels. */
enum { CLAIMS_PER_BIN = 32768, IDS_TOGETHER = 1024 };

typedef struct stitch_start {
    uint64_t vertex, face;
    uint32_t vertex_count;
    uint32_t turn; /* among the pieces of all ranks */
} stitch_start;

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

/* Tells a piece about one of its vertices: who follows it, or (with rank -1) that it is a follower. */
typedef struct verdict {
    local_index vertex;
    address follower;
} verdict;

typedef struct numbering {
    uint64_t vertex, number;
} numbering;

static claim make_claim(const mesh *piece, local_index v, unsigned kinds)
{
    uint64_t words[4 + MAX_ATTRIBUTE_WORDS];
    size_t count = 0;
    words[count++] = vertex_id(&piece->vertices[v]);
    for (int axis = 0; axis < 3; axis++)
        memcpy(&words[count++], &(double){piece->vertices[v].position[axis] + 0.0}, sizeof *words);
    const layout *layout = piece->layout;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        for (uint32_t word = 0;
             kinds & KIND_BIT(at->per_face ? ATTRIBUTE_MATERIAL : at->kind) && word < at->width; word++)
            words[count++] = mesh_row(piece, v)[at->offset + word].label;
    uint64_t hash = 0, check = 1;
    for (size_t i = 0; i < count; i++) {
        hash = hash_mix(hash + words[i]);
        check = hash_mix(check ^ (words[i] << 23 | words[i] >> 41));
    }
    return (claim){.hash = hash, .check = (uint32_t)check};
}

/* Replaces one value of each piece by its sum over the earlier pieces, and returns the total. */
static uint64_t sum_over_pieces(const stitch *stitch, keyed *sums)
{
    for (size_t i = 0; sums && i < pieces_count(stitch->set); i++)
        sums[i].key = pieces_order(stitch->set, i);
    return sum_in_order(stitch->set->team, sums, pieces_count(stitch->set));
}

static void number_pieces(stitch *stitch, keyed *sums)
{
    const size_t count = team_failed(stitch->set->team) ? 0 : pieces_count(stitch->set);
    for (size_t i = 0; i < count; i++)
        sums[i].value = 1;
    sum_over_pieces(stitch, sums);
    for (size_t i = 0; i < count; i++)
        stitch->starts[i].turn = (uint32_t)sums[i].value;
}

static whittle_status send_claims(stitch *stitch, store *claims, unsigned kinds, keyed *face_counts)
{
    piece_set *set = stitch->set;
    team *team = set->team;
    const uint64_t ranks = (uint64_t)team->size,
                   bins = ranks * (set->shared_vertices / CLAIMS_PER_BIN / ranks + 1);
    mailbag bag;
    mailbag_open(&bag, team, claims, sizeof(claim));
    const arena_mark mark = arena_save(&team->scratch);
    mesh piece;
    for (size_t i = 0; i < pieces_count(set) && progress_step(team, 0, 1) &&
                       pieces_read(set, i, STORE_KEEP, &team->scratch, &piece);
         i++) {
        stitch->starts[i].vertex_count = piece.vertex_count;
        face_counts[i].value = piece.face_count;
        for (local_index v = 0; v < piece.vertex_count; v++) {
            if (!(piece.vertices[v].tag & VERTEX_SHARED))
                continue;
            claim made = make_claim(&piece, v, kinds);
            made.from = (address){team->rank, stitch->starts[i].turn, v};
            const uint64_t hash = hash_mix(vertex_id(&piece.vertices[v]) / IDS_TOGETHER);
            const uint32_t bin = (uint32_t)((hash >> 32) * bins >> 32);
            *(claim *)mailbag_post(&bag, (int)(bin % (uint32_t)team->size), bin) = made;
        }
        arena_restore(&team->scratch, mark);
    }
    return mailbag_deliver(&bag);
}

static bool comes_before(address a, address b)
{
    return a.turn != b.turn ? a.turn < b.turn : a.vertex < b.vertex;
}

static void judge_claims(const claim *claims, size_t count, mailbag *verdicts, arena *scratch)
{
    const size_t mask = hash_table_size(count) - 1;
    uint32_t *owners = ARENA_NEW(scratch, uint32_t, mask + 1), *slots = ARENA_NEW(scratch, uint32_t, count);
    if (arena_failed(scratch))
        return;
    memset(owners, 0xff, (mask + 1) * sizeof *owners);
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
        *(verdict *)mailbag_post(verdicts, owner.rank, owner.turn) = (verdict){owner.vertex, follower};
        *(verdict *)mailbag_post(verdicts, follower.rank, follower.turn) =
            (verdict){follower.vertex, {.rank = -1}};
    }
}

static whittle_status send_verdicts(team *team, store *claims, store *verdicts)
{
    mailbag bag;
    mailbag_open(&bag, team, verdicts, sizeof(verdict));
    const arena_mark mark = arena_save(&team->scratch);
    for (size_t i = 0; i < store_bin_count(claims) && progress_step(team, 0, 1); i++) {
        size_t count = 0;
        const claim *all = mailbag_read(claims, (uint32_t)store_bin(claims, i), sizeof *all, STORE_CONSUME,
                                        &team->scratch, &count);
        judge_claims(all, count, &bag, &team->scratch);
        arena_restore(&team->scratch, mark);
    }
    return mailbag_deliver(&bag);
}

static void count_owned(const stitch *stitch, store *verdicts, keyed *owned)
{
    arena *scratch = &stitch->set->team->scratch;
    const arena_mark mark = arena_save(scratch);
    for (size_t i = 0; i < pieces_count(stitch->set); i++) {
        size_t count = 0;
        const verdict *all =
            mailbag_read(verdicts, stitch->starts[i].turn, sizeof *all, STORE_KEEP, scratch, &count);
        owned[i].value = stitch->starts[i].vertex_count;
        for (size_t at = 0; at < count; at++)
            owned[i].value -= all[at].follower.rank < 0;
        arena_restore(scratch, mark);
    }
}

static void tell_followers(const stitch_start *start, store *verdicts, mailbag *numbers, arena *scratch)
{
    size_t count = 0;
    const verdict *all = mailbag_read(verdicts, start->turn, sizeof *all, STORE_CONSUME, scratch, &count);
    uint32_t *followers_up_to = count ? ARENA_ZEROED(scratch, uint32_t, start->vertex_count) : NULL;
    if (!followers_up_to)
        return;
    for (size_t i = 0; i < count; i++)
        followers_up_to[all[i].vertex] = all[i].follower.rank < 0;
    for (local_index v = 1; v < start->vertex_count; v++)
        followers_up_to[v] += followers_up_to[v - 1];
    for (const verdict *at = all; at < all + count; at++)
        if (at->follower.rank >= 0)
            *(numbering *)mailbag_post(numbers, at->follower.rank, at->follower.turn) =
                (numbering){at->follower.vertex, start->vertex + at->vertex - followers_up_to[at->vertex]};
}

static void send_numbers(stitch *stitch, store *verdicts, keyed *sums)
{
    team *team = stitch->set->team;
    count_owned(stitch, verdicts, sums);
    stitch->vertex_count = sum_over_pieces(stitch, sums);
    mailbag bag;
    mailbag_open(&bag, team, stitch->numbers, sizeof(numbering));
    const arena_mark mark = arena_save(&team->scratch);
    for (size_t i = 0; i < pieces_count(stitch->set) && !team_failed(team); i++) {
        stitch->starts[i].vertex = sums[i].value;
        tell_followers(&stitch->starts[i], verdicts, &bag, &team->scratch);
        arena_restore(&team->scratch, mark);
    }
    mailbag_deliver(&bag);
}

whittle_status stitch_open(stitch *stitch, piece_set *set, unsigned vertex_kinds)
{
    team *team = set->team;
    const size_t count = pieces_count(set);
    *stitch = (struct stitch){set, .starts = calloc(count + 1, sizeof(stitch_start)),
                              .numbers = store_create(team)};
    if (!stitch->starts)
        fail(&team->fault, WHITTLE_NO_MEMORY, "out of memory");
    store *claims = store_create(team), *verdicts = store_create(team);
    const arena_mark start = arena_save(&team->scratch);
    keyed *sums = ARENA_NEW(&team->scratch, keyed, count);
    const arena_mark mark = arena_save(&team->scratch);

    number_pieces(stitch, sums);
    if (!team_failed(team) && send_claims(stitch, claims, vertex_kinds, sums) == WHITTLE_OK) {
        stitch->face_count = sum_over_pieces(stitch, sums);
        for (size_t i = 0; i < count; i++)
            stitch->starts[i].face = sums[i].value;
        arena_restore(&team->scratch, mark);
        if (send_verdicts(team, claims, verdicts) == WHITTLE_OK) {
            arena_restore(&team->scratch, mark);
            send_numbers(stitch, verdicts, sums);
        }
    }
    store_destroy(claims);
    store_destroy(verdicts);
    arena_restore(&team->scratch, start);
    return team->fault.status;
}

void stitch_close(stitch *stitch)
{
    free(stitch->starts);
    store_destroy(stitch->numbers);
    *stitch = (struct stitch){0};
}

bool stitch_read(stitch *stitch, size_t index, store_access access, arena *arena, stitched_piece *piece)
{
    if (!pieces_read(stitch->set, index, access, arena, &piece->mesh))
        return false;
    const stitch_start *start = &stitch->starts[index];
    local_index *owned = ARENA_NEW(arena, local_index, start->vertex_count);
    uint64_t *numbers = ARENA_NEW(arena, uint64_t, start->vertex_count);
    size_t count = 0;
    const numbering *followers =
        mailbag_read(stitch->numbers, start->turn, sizeof *followers, access, arena, &count);
    if (arena_failed(arena))
        return false;
    memset(numbers, 0xff, start->vertex_count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[followers[i].vertex] = followers[i].number;
    uint32_t owned_count = 0;
    for (local_index v = 0; v < start->vertex_count; v++) {
        const bool own = numbers[v] == UINT64_MAX;
        owned[owned_count] = v;
        numbers[v] = own ? start->vertex + owned_count : numbers[v];
        owned_count += own;
    }
    *piece = (stitched_piece){piece->mesh, start->vertex, start->face, owned_count, owned, numbers};
    return true;
}
