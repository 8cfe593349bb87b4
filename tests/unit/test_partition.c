/* Cutting a mesh into clusters, and joining them again. */
#include "comm/threads.h"
#include "mesh/join.h"
#include "mesh/packed.h"
#include "partition/assign.h"
#include "partition/probes.h"
#include "partition/scatter.h"
#include "shapes.h"
#include "store/driver.h"
#include "store/lifetime.h"
#include "store/prefix_sum.h"

enum { SIDE = 200, CLUSTER = 4000, CHUNKS = 7 };

static record packed(const submesh *part, arena *arena)
{
    const record record = {.size = packed_size(part), .bytes = arena_take(arena, packed_size(part), 1)};
    mesh_pack(part, record.bytes);
    return record;
}

static void add_chunks(distributed_mesh *set, const mesh *whole, arena *arena)
{
    for (size_t i = 0; i < CHUNKS; i++) {
        const size_t first = whole->face_count * i / CHUNKS, end = whole->face_count * (i + 1) / CHUNKS;
        mesh run = *whole, chunk;
        run.corners += 3 * first, run.face_count = (uint32_t)(end - first);
        assert_true(mesh_copy(&chunk, &run, arena) && mesh_drop_unused(&chunk, arena));
        for (local_index v = 0; v < chunk.vertex_count; v++)
            chunk.vertices[v].tag |= VERTEX_SHARED;
        assert_true(chunk_add(set, first, &chunk));
    }
    assert_int_equal(distributed_seal(set), WHITTLE_OK);
}

typedef struct clustering {
    uint32_t count, largest;
    uint32_t locked_points;
    uint8_t *holders; /* for each point, the clusters with faces at it */
} clustering;

static void assert_joins_to(const mesh *whole, const mesh *clusters, uint32_t count, arena *arena)
{
    record_list parts = {ARENA_NEW(arena, record, count), count};
    for (uint32_t i = 0; i < count; i++)
        parts.items[i] = packed((submesh[]){whole_mesh(&clusters[i])}, arena);
    mesh joined;
    assert_true(mesh_join(&joined, whole->layout, parts, false, arena));
    assert_int_equal(joined.vertex_count, whole->vertex_count);
    const validity was = validity_of(whole, arena), is = validity_of(&joined, arena);
    assert_memory_equal(&is, &was, sizeof is);
    for (const vertex *at = joined.vertices; at < joined.vertices + joined.vertex_count; at++)
        assert_memory_equal(at, &whole->vertices[vertex_id(at)], sizeof *at);
}

/* Checks that exactly the shared points are locked, and that nothing is lost. */
static clustering clustered(const mesh *whole, uint32_t seed, arena *arena)
{
    task task;
    task_open(&task, NULL, NULL);
    distributed_mesh set;
    distributed_open(&set, &task, whole->layout);
    add_chunks(&set, whole, arena);
    partition plan;
    assert_int_equal(partition_plan(&plan, &set, CLUSTER, seed), WHITTLE_OK);
    assert_int_equal(partition_scatter(&plan, &set, CHUNK_CONSUME, NULL, &set), WHITTLE_OK);
    clustering found = {.count = plan.cluster_count,
                        .holders = ARENA_ZEROED(arena, uint8_t, whole->vertex_count)};
    mesh *clusters = ARENA_NEW(arena, mesh, found.count);
    for (mesh *cluster = clusters; cluster < clusters + found.count; cluster++) {
        assert_true(chunk_read(&set, cluster_order((uint64_t)(cluster - clusters)), CHUNK_CONSUME, cluster));
        found.largest = cluster->face_count > found.largest ? cluster->face_count : found.largest;
        for (local_index v = 0; v < cluster->vertex_count; v++)
            found.locked_points += ++found.holders[vertex_id(&cluster->vertices[v])] == 2;
    }
    for (const mesh *cluster = clusters; cluster < clusters + found.count; cluster++)
        for (const vertex *at = cluster->vertices; at < cluster->vertices + cluster->vertex_count; at++)
            assert_int_equal((at->tag & VERTEX_LOCKED) != 0, found.holders[vertex_id(at)] > 1);
    assert_joins_to(whole, clusters, found.count, arena);
    distributed_close(&set);
    assert_int_equal(task_close(&task, NULL), WHITTLE_OK);
    return found;
}

static void assert_compact_and_even(const mesh *whole, arena *arena)
{
    const clustering found = clustered(whole, 0, arena);
    assert_in_range(found.count, whole->face_count / CLUSTER * 2 / 3, whole->face_count / CLUSTER * 3 / 2);
    assert_in_range(found.largest, 0, 2 * CLUSTER);
    assert_in_range(found.locked_points, 1, whole->vertex_count / 4);
}

static void faces_in_order(void **state)
{
    const mesh whole = ring(SIDE, *state);
    assert_compact_and_even(&whole, *state);
}

static void faces_in_random_order(void **state)
{
    const mesh whole = ring(SIDE, *state);
    uint64_t random = 0;
    for (size_t face = 0; face < whole.face_count; face++) {
        local_index *a = whole.corners + 3 * face,
                    *b = whole.corners + 3 * (size_t)(next_random(&random) * (double)face);
        for (int i = 0; i < 3; i++) {
            const local_index corner = a[i];
            a[i] = b[i], b[i] = corner;
        }
    }
    assert_compact_and_even(&whole, *state);
}

static void density_that_varies_a_millionfold(void **state)
{
    mesh whole = sheet(SIDE, *state);
    for (local_index v = 0; v < whole.vertex_count; v++) {
        const double *at = whole.vertices[v].position;
        place_vertex(&whole, v, pow(1000, at[0] / SIDE), pow(1000, at[1] / SIDE), 0);
    }
    assert_compact_and_even(&whole, *state);
}

static void a_crowd_in_one_spot_is_split_by_id(void **state)
{
    mesh whole = sheet(SIDE, *state);
    for (local_index v = 1; v < whole.vertex_count; v++)
        place_vertex(&whole, v, 1, 1, 1);
    assert_compact_and_even(&whole, *state);
}

/* With enough clusters for two subtrees, whose split would part the pleats' ridges from their valleys. */
static void long_slivers_are_not_cut_across(void **state)
{
    mesh whole = sheet(450, *state);
    for (local_index v = 0; v < whole.vertex_count; v++) {
        const double *at = whole.vertices[v].position;
        place_vertex(&whole, v, at[0], at[1], 5000 * fmod(at[1], 2));
    }
    assert_compact_and_even(&whole, *state);
}

static void another_seed_moves_the_borders(void **state)
{
    const mesh whole = ring(SIDE, *state);
    const clustering first = clustered(&whole, 0, *state), second = clustered(&whole, 1, *state);
    uint32_t twice = 0;
    for (local_index v = 0; v < whole.vertex_count; v++)
        twice += first.holders[v] > 1 && second.holders[v] > 1;
    assert_in_range(twice, 0, first.locked_points / 4);
}

static void a_tiny_mesh_is_one_cluster(void **state)
{
    const mesh whole = sheet(2, *state);
    assert_int_equal(clustered(&whole, 0, *state).count, 1);
}

static void joining_keeps_seams_and_tells_points_by_id_and_position(void **state)
{
    layout layout = {0};
    layout_add(&layout, ATTRIBUTE_LABEL, "label", SCALAR_UINT32, 1);
    const mesh square = sheet(1, *state), split = split_corners(&square, &layout, *state);
    mesh joined;
    record part = packed((submesh[]){whole_mesh(&split)}, *state);
    assert_true(mesh_join(&joined, &layout, (record_list){&part, 1}, true, *state));
    assert_int_equal(joined.vertex_count, 4);

    mesh_row(&split, 3)->label = 1;    /* a seam at the diagonal's one end */
    split.vertices[4].position[2] = 1; /* and another point with the other end's id */
    split.vertices[0].tag |= VERTEX_LOCKED;
    part = packed((submesh[]){whole_mesh(&split)}, *state);
    assert_true(mesh_join(&joined, &layout, (record_list){&part, 1}, true, *state));
    assert_int_equal(joined.vertex_count, 6);
    for (const vertex *at = joined.vertices; at < joined.vertices + 6; at++)
        assert_int_equal(at->tag & ~VERTEX_ID_MASK, vertex_id(at) ? 0 : VERTEX_SHARED | VERTEX_LOCKED);
}

static void compression_loses_nothing(void **state)
{
    for (int doubles = 0; doubles < 2; doubles++) {
        layout layout = {.doubles = doubles};
        layout_add(&layout, ATTRIBUTE_LABEL, "label", SCALAR_UINT32, 1);
        const mesh square = sheet(doubles ? 110 : 9, *state); /* with long corners, and with short ones */
        const mesh split = split_corners(&square, &layout, *state);
        uint64_t random = 0;
        for (local_index v = 0; v < split.vertex_count; v += 5) {
            mesh_row(&split, v)->label = (uint32_t)(next_random(&random) * 0x1p32) >> v % 32;
            split.vertices[v].tag = (uint64_t)(next_random(&random) * 0x1p64) >> v % 64;
            split.vertices[v].position[2] = (float)(next_random(&random) - 0.5);
        }
        for (size_t corner = 1; corner < 3 * (size_t)split.face_count; corner += 7) /* of every kind */
            split.corners[corner] = corner % 3 ? split.corners[corner - (corner - 1) % (corner % 2 ? 4 : 600)]
                                               : (local_index)(next_random(&random) * split.vertex_count);
        const submesh whole = whole_mesh(&split);
        const record plain = packed(&whole, *state), compressed = mesh_compress(&whole, *state);
        assert_in_range(compressed.size, 1, plain.size * 2 / 3);
        const char *expanded = packed_expand(compressed.bytes, &layout, *state);
        assert_memory_equal(expanded + sizeof(packed_header), (char *)plain.bytes + sizeof(packed_header),
                            plain.size - sizeof(packed_header));
    }
}

enum { RANKS = 12, STRIPS = 10 * RANKS, SMALL_CLUSTER = 1000 };

/* Threads stand for the ranks of hosts, to which they belong in turn. */
typedef struct trial {
    mesh whole;
    int hosts, holders;
    uint64_t faces[RANKS], sent_bytes[RANKS];
    _Atomic uint32_t *ranks_of_point; /* a bit for each */
    uint32_t cluster_size;
    void (*then)(struct trial *trial, const partition *plan, distributed_mesh *clusters);
    _Atomic uint32_t wrong, fetched;
} trial;

static void note_cluster(work_unit *unit, void *context)
{
    trial *trial = context;
    trial->faces[unit->task->comm.rank] += unit->mesh.face_count;
    for (local_index v = 0; v < unit->mesh.vertex_count; v++)
        trial->ranks_of_point[vertex_id(&unit->mesh.vertices[v])] |= 1u << unit->task->comm.rank;
}

static void place_on_rank(comm *comm, void *context)
{
    trial *trial = context;
    comm->host = comm->rank % trial->hosts;
    comm->host_size = RANKS / trial->hosts;
    task task;
    task_open(&task, NULL, comm);
    distributed_mesh set;
    distributed_open(&set, &task, trial->whole.layout);
    for (uint32_t i = 0; i < STRIPS; i++) {
        const uint32_t first = trial->whole.face_count * i / STRIPS,
                       end = trial->whole.face_count * (i + 1) / STRIPS;
        const arena_mark mark = arena_save(&task.scratch);
        mesh run = trial->whole, chunk;
        run.corners += 3 * (size_t)first, run.face_count = end - first;
        if ((int)i * trial->holders / STRIPS == comm->rank && mesh_copy(&chunk, &run, &task.scratch) &&
            mesh_drop_unused(&chunk, &task.scratch))
            chunk_add(&set, first, &chunk);
        arena_restore(&task.scratch, mark);
    }
    distributed_seal(&set);
    partition plan;
    partition_plan(&plan, &set, trial->cluster_size, 0);
    const uint64_t before = task.comm.sent_bytes;
    partition_scatter(&plan, &set, CHUNK_CONSUME, NULL, &set);
    trial->sent_bytes[comm->rank] = task.comm.sent_bytes - before;
    if (trial->then)
        trial->then(trial, &plan, &set);
    map_clusters(&set, &(cluster_map){note_cluster, trial, .access = CHUNK_CONSUME});
    distributed_close(&set);
    task_close(&task, NULL);
}

static void run_trial(trial *trial, arena *arena)
{
    trial->ranks_of_point = ARENA_ZEROED(arena, _Atomic uint32_t, trial->whole.vertex_count);
    run_on_threads(RANKS, place_on_rank, trial);
}

typedef struct placement {
    uint64_t between_hosts, between_ranks; /* points */
    uint64_t sent_bytes;
} placement;

/* Also checks the balance. */
static placement placed(int hosts, int holders, arena *arena)
{
    trial trial = {sheet(2 * SIDE, arena), .hosts = hosts, .holders = holders, .cluster_size = SMALL_CLUSTER};
    run_trial(&trial, arena);
    placement found = {0};
    uint64_t faces = 0;
    for (int rank = 0; rank < RANKS; faces += trial.faces[rank++]) {
        assert_in_range(trial.faces[rank], 1, trial.whole.face_count / RANKS * 11 / 10);
        found.sent_bytes += trial.sent_bytes[rank];
    }
    assert_int_equal(faces, trial.whole.face_count);
    for (local_index v = 0; v < trial.whole.vertex_count; v++) {
        const uint32_t ranks = trial.ranks_of_point[v];
        found.between_ranks += (ranks & (ranks - 1)) != 0;
        found.between_hosts += ranks & 0x555 && ranks & 0xaaa;
    }
    return found;
}

static void neighbours_stay_on_one_host(void **state)
{
    const placement found = placed(2, 1, *state);
    assert_in_range(found.between_hosts, 2 * SIDE, 5 * 2 * SIDE); /* a straight cut has 2 * SIDE points */
}

static void neighbours_stay_on_one_rank(void **state)
{
    assert_in_range(placed(1, 1, *state).between_ranks, 1,
                    18 * 2 * SIDE); /* without METIS, 26 times as many as a straight cut */
}

static void a_mesh_in_order_stays_in_place(void **state)
{
    assert_in_range(placed(1, RANKS, *state).sent_bytes, 1, 7 * 8 * SIDE * SIDE); /* a face has 19 bytes */
}

static void work_longer_on_some(work_unit *unit, void *plan)
{
    const double end = moment_now().cpu + (partition_rank(plan, unit->cluster) == 0 ? 4e-3 : 2e-4);
    while (moment_now().cpu < end)
        continue;
}

static void work_unevenly(trial *trial, const partition *plan, distributed_mesh *clusters)
{
    (void)trial;
    map_clusters(clusters, &(cluster_map){work_longer_on_some, (void *)plan, CHUNK_CONSUME, clusters,
                                          .may_move = true});
}

static void a_busy_rank_hands_clusters_over(void **state)
{
    trial trial = {sheet(2 * SIDE, *state), 1, RANKS, .cluster_size = SMALL_CLUSTER, work_unevenly};
    run_trial(&trial, *state);
    uint64_t faces = 0;
    for (int rank = 0; rank < RANKS; rank++)
        faces += trial.faces[rank];
    assert_int_equal(faces, trial.whole.face_count);
    assert_in_range(trial.faces[0], 1, faces / RANKS * 2 / 3);
}

typedef struct outline_list {
    cluster_outline *items;
    size_t count;
} outline_list;

static void list_outline(work_unit *unit, void *context)
{
    outline_list *list = context;
    list->items[list->count++] = outline_of(&unit->mesh, unit->cluster, (double[3]){0});
}

/* Each rank asks for points all over the sheet, at heights up to several times its size. */
static void probe_everywhere(trial *trial, const partition *plan, distributed_mesh *clusters)
{
    enum { POINTS = 60 };
    task *task = clusters->task;
    outline_list own = {ARENA_NEW(&task->scratch, cluster_outline, chunk_count(clusters)), 0};
    map_clusters(clusters, &(cluster_map){list_outline, &own, .access = CHUNK_KEEP});
    outlines outlines;
    outlines_gather(&outlines, task, own.items, own.count, plan->cluster_count);
    for (uint32_t region = 0; region < outlines.region_count; region++)
        trial->fetched += outlines.members[region] ? outlines.region_size : 0;
    int ranks[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        ranks[rank] = rank;
    const partition askers = {.rank_of_node = ranks};
    probes probes;
    probes_open(&probes, (probe_target){plan, clusters, &outlines}, &askers, NULL);
    const uint32_t asker = (uint32_t)task->comm.rank;
    uint64_t random = asker;
    vertex points[POINTS];
    for (uint32_t i = 0; i < POINTS; i++) {
        points[i] = trial->whole.vertices[(size_t)(next_random(&random) * trial->whole.vertex_count)];
        points[i].position[2] += ldexp(box_extent(&clusters->bounds), 2 - (int)i % 12);
    }
    probes_ask(&probes, asker, 0, points, NULL, POINTS);
    probes_answer(&probes);
    const float *distances = probes_read(&probes, asker, POINTS);
    for (uint32_t i = 0; i < POINTS; i++)
        trial->wrong += !distances || !(fabs(distances[i] / points[i].position[2] - 1) < 1e-5);
    probes_close(&probes);
}

static void probes_fetch_only_what_they_need(void **state)
{
    enum { TINY_CLUSTER = 100 };
    trial trial = {sheet(2 * SIDE, *state), 1, RANKS, .cluster_size = TINY_CLUSTER, probe_everywhere};
    run_trial(&trial, *state);
    assert_int_equal(trial.wrong, 0);
    assert_in_range(trial.fetched / RANKS, 1, trial.whole.face_count / TINY_CLUSTER * 2 / 3);
}

/* More than a subtree of subtrees, so that the top has a top of its own. */
enum { DEEP_CELLS = 2 * CELLS_PER_SUBTREE * CELLS_PER_SUBTREE };

typedef struct deep_tree {
    const mesh *whole;
    uint32_t *found;
} deep_tree;

static void locate_on_rank(comm *comm, void *context)
{
    const deep_tree *tree = context;
    const share own = comm_share(comm, tree->whole->vertex_count);
    const vertex *points = tree->whole->vertices + own.begin;
    task task;
    task_open(&task, NULL, comm);
    cells cells;
    cells_allocate(&cells, comm, DEEP_CELLS, &task.scratch);
    cells_build(&cells, &task, points, own.end - own.begin, 0, NULL);
    if (cells_fetch(&cells, &task, NULL) == WHITTLE_OK)
        cells_locate(&cells, points, own.end - own.begin, tree->found + own.begin);
    task_close(&task, NULL);
}

static void a_deep_tree_is_even_on_any_ranks(void **state)
{
    const mesh whole = sheet(3 * SIDE, *state);
    deep_tree one = {&whole, ARENA_ZEROED(*state, uint32_t, whole.vertex_count)},
              three = {&whole, ARENA_ZEROED(*state, uint32_t, whole.vertex_count)};
    run_on_threads(1, locate_on_rank, &one);
    run_on_threads(3, locate_on_rank, &three);
    assert_memory_equal(one.found, three.found, whole.vertex_count * sizeof *one.found);
    uint32_t *counts = ARENA_ZEROED(*state, uint32_t, DEEP_CELLS);
    for (local_index v = 0; v < whole.vertex_count; v++)
        assert_in_range(++counts[one.found[v]], 1, 3 * whole.vertex_count / DEEP_CELLS);
}

enum { TERMS = 50 };

static void sum_on_rank(comm *comm, void *sums)
{
    task task;
    task_open(&task, NULL, comm);
    keyed items[TERMS];
    size_t count = 0;
    for (uint64_t i = TERMS; i--;) /* in falling order, over all 64 bits, and none on the last rank */
        if (i % 3 == (uint64_t)comm->rank)
            items[count++] = (keyed){i + 1 < TERMS ? i << 58 : UINT64_MAX, i};
    ((uint64_t *)sums)[TERMS + comm->rank] = prefix_sum(&task, items, count);
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)sums)[items[i].key < UINT64_MAX ? items[i].key >> 58 : TERMS - 1] = items[i].value;
    task_close(&task, NULL);
}

static void prefix_sums_span_the_ranks(void **state)
{
    (void)state;
    uint64_t sums[TERMS + 4] = {0};
    run_on_threads(4, sum_on_rank, sums);
    for (uint64_t i = 0; i < TERMS + 4; i++)
        assert_int_equal(sums[i], i < TERMS ? i * (i - 1) / 2 : TERMS * (TERMS - 1) / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(faces_in_order),
        ARENA_TEST(faces_in_random_order),
        ARENA_TEST(density_that_varies_a_millionfold),
        ARENA_TEST(a_crowd_in_one_spot_is_split_by_id),
        ARENA_TEST(long_slivers_are_not_cut_across),
        ARENA_TEST(another_seed_moves_the_borders),
        ARENA_TEST(a_tiny_mesh_is_one_cluster),
        ARENA_TEST(joining_keeps_seams_and_tells_points_by_id_and_position),
        ARENA_TEST(compression_loses_nothing),
        ARENA_TEST(neighbours_stay_on_one_host),
        ARENA_TEST(neighbours_stay_on_one_rank),
        ARENA_TEST(a_mesh_in_order_stays_in_place),
        ARENA_TEST(a_busy_rank_hands_clusters_over),
        ARENA_TEST(probes_fetch_only_what_they_need),
        ARENA_TEST(a_deep_tree_is_even_on_any_ranks),
        ARENA_TEST(prefix_sums_span_the_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
