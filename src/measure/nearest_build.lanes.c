/* After Lauterbach et al., "Fast BVH construction on GPUs" (2009): sort the faces along a Morton curve, and
 * split each run where its codes first differ. A run whose codes are all equal is coded again within its own
 * bounds, so uneven density costs no quality. */
#include "measure/flat_triangle.h"
#include "measure/nearest_tree.h"
#include "mesh/sort.h"

enum { CELLS_PER_AXIS = 256 };
#define LEAST_EXTENT 0x1p-24f

/* A box as its lower corner and its negated upper corner, so that one minimum joins two boxes. */
typedef lanes span;

typedef struct builder {
    nearest_node *nodes;
    uint32_t node_count;
    span *spans;          /* by face */
    keyed *order, *spare; /* a code and a face, by slot */
} builder;

typedef struct run {
    uint32_t begin, end;
} run;

LANES_INLINE span span_of(quad point)
{
    return lanes_pair(point, -point);
}

LANES_INLINE quad doubled_centre(span box)
{
    return LANES_SHUFFLE(box, box, 0, 1, 2, 3) - LANES_SHUFFLE(box, box, 4, 5, 6, 7);
}

LANES_INLINE int_lanes spread_bits(lanes cell)
{
    int_lanes bits = __builtin_convertvector(cell, int_lanes);
    bits = (bits | bits << 8) & 0x00f00f;
    bits = (bits | bits << 4) & 0x0c30c3;
    return (bits | bits << 2) & 0x249249;
}

/* False when the faces' centres cannot be told apart. */
static bool sort_by_place(builder *builder, run run)
{
    keyed *order = builder->order;
    span all = lanes_of(INFINITY);
    for (uint32_t slot = run.begin; slot < run.end; slot++)
        all = lanes_min(all, span_of(doubled_centre(builder->spans[order[slot].value])));
    const lanes sizes = -(all + LANES_SHUFFLE(all, all, 4, 5, 6, 7, 0, 1, 2, 3));
    const float extent = -lanes_least(-sizes)[0];
    if (!(extent > LEAST_EXTENT))
        return false;
    const lanes3 lower = lanes3_of(LANES_SHUFFLE(all, all, 0, 1, 2, 3));
    const lanes scale = lanes_of((CELLS_PER_AXIS - 0.01f) / extent);
    for (uint32_t slot = run.begin; slot < run.end; slot += LANES) {
        const uint32_t count = run.end - slot < LANES ? run.end - slot : LANES;
        quad centres[LANES];
        for (uint32_t lane = 0; lane < LANES; lane++)
            centres[lane] = doubled_centre(builder->spans[order[slot + (lane < count ? lane : 0)].value]);
        const lanes3 centre = lanes_gather(centres, 1, (const uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7}, 1).xyz;
        const lanes3 cell = lanes3_scale(lanes3_sub(centre, lower), scale);
        const int_lanes codes = spread_bits(cell.x) << 2 | spread_bits(cell.y) << 1 | spread_bits(cell.z);
        for (uint32_t lane = 0; lane < count; lane++)
            order[slot + lane].key = (uint32_t)codes[lane];
    }
    sort_keyed(order + run.begin, builder->spare, run.end - run.begin);
    return true;
}

static uint32_t find_split(builder *builder, run run)
{
    const keyed *order = builder->order;
    if (order[run.begin].key == order[run.end - 1].key && !sort_by_place(builder, run))
        return run.begin + (run.end - run.begin) / 2;
    const uint64_t last = order[run.end - 1].key;
    const int shift = 63 - __builtin_clzll(order[run.begin].key ^ last);
    const uint64_t first_upper = last >> shift << shift;
    uint32_t below = run.begin;
    for (uint32_t size = run.end - run.begin; size > 1; size -= size / 2)
        below += order[below + size / 2].key < first_upper ? size / 2 : 0;
    return below + 1;
}

/* Splits the longest run until there are eight, or all fit a leaf. Returns how many there are. */
static int split_runs(builder *builder, run runs[NODE_WIDTH])
{
    int count = 1;
    for (; count < NODE_WIDTH; count++) {
        uint64_t longest = 0;
        for (int i = 0; i < count; i++) {
            const uint64_t ranked = (uint64_t)(runs[i].end - runs[i].begin) * NODE_WIDTH + (uint64_t)i;
            longest = ranked > longest ? ranked : longest;
        }
        if (longest / NODE_WIDTH <= LANES)
            break;
        run *parent = &runs[longest % NODE_WIDTH];
        runs[count] = (run){find_split(builder, *parent), parent->end};
        parent->end = runs[count].begin;
    }
    return count;
}

static span leaf_span(const builder *builder, run run)
{
    span all = lanes_of(INFINITY);
    for (uint32_t slot = run.begin; slot < run.begin + LANES; slot++)
        all = lanes_min(all, builder->spans[builder->order[slot < run.end ? slot : run.begin].value]);
    return all;
}

static span build_node(builder *builder, run whole)
{
    nearest_node *node = &builder->nodes[builder->node_count++];
    run runs[NODE_WIDTH] = {whole};
    const int count = split_runs(builder, runs);
    span all = lanes_of(INFINITY), spans[NODE_WIDTH];
    for (int child = 0; child < NODE_WIDTH; child++) {
        spans[child] = lanes_of(INFINITY);
        node->children[child] = LEAF_BIT;
    }
    for (int child = 0; child < count; child++) {
        const bool leaf = runs[child].end - runs[child].begin <= LANES;
        node->children[child] = leaf ? LEAF_BIT | runs[child].begin : builder->node_count;
        spans[child] = leaf ? leaf_span(builder, runs[child]) : build_node(builder, runs[child]);
        all = lanes_min(all, spans[child]);
    }
    const uint32_t each[NODE_WIDTH] = {0, 1, 2, 3, 4, 5, 6, 7};
    quad halves[2 * NODE_WIDTH];
    memcpy(halves, spans, sizeof halves);
    const lanes3 lower = lanes_gather(halves, 2, each, 1).xyz;
    const lanes3 upper = lanes3_scale(lanes_gather(halves + 1, 2, each, 1).xyz, lanes_of(-1));
    memcpy(node->lower, &lower, sizeof lower);
    memcpy(node->upper, &upper, sizeof upper);
    return all;
}

/* A leaf always reads eight slots, so the last face is repeated past the end. */
static void lay_faces_flat(nearest_index *index, const keyed *order)
{
    const size_t last = index->face_count - 1;
    for (size_t first = 0; first < last + LANES; first += LANES) {
        uint32_t corners[3 * LANES];
        for (size_t lane = 0; lane < LANES; lane++) {
            const size_t face = order[first + lane < last ? first + lane : last].value;
            index->faces[first + lane] = (local_index)face;
            memcpy(&corners[3 * lane], &index->corners[3 * face], 3 * sizeof *corners);
        }
        const flat_triangles flat = flat_from_faces((const quad *)index->points, corners);
        lanes terms[FLAT_TERMS];
        memcpy(terms, &flat, sizeof terms);
        for (size_t term = 0; term < FLAT_TERMS; term++)
            lanes_store(index->rows + term * index->row_length + first, terms[term]);
    }
}

bool LANES_NAME(nearest_build_tree)(nearest_index *index, arena *arena)
{
    const uint32_t count = index->face_count;
    /* An odd number of cache lines, or the rows would all compete for one set of the cache. */
    index->row_length = (((size_t)count / 16 + 2) | 1) * 16;
    index->rows = ARENA_NEW(arena, float, FLAT_TERMS * index->row_length);
    index->faces = ARENA_NEW(arena, local_index, index->row_length);
    /* A node has eight children or more than eight faces in its leaves. */
    index->nodes = ARENA_NEW(arena, nearest_node, count / (NODE_WIDTH - 1) + 1);
    const arena_mark mark = arena_save(arena);
    keyed *order = ARENA_NEW(arena, keyed, count);
    if (arena_failed(arena))
        return false;
    /* The rows are not filled until these are done with. */
    span *spans = (span *)index->rows;
    builder builder = {index->nodes, 0, spans, order, (keyed *)(spans + count)};

    const quad *points = (const quad *)index->points;
    for (size_t face = 0; face < count; face++) {
        const local_index *corner = &index->corners[3 * face];
        spans[face] = lanes_min(lanes_min(span_of(points[corner[0]]), span_of(points[corner[1]])),
                                span_of(points[corner[2]]));
        order[face] = (keyed){0, face};
    }
    build_node(&builder, (run){0, count});
    lay_faces_flat(index, order);
    arena_restore(arena, mark);
    return true;
}
