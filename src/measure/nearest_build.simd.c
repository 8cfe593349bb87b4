/* After Lauterbach et al., "Fast BVH construction on GPUs" (2009): sort the faces along a Morton curve, and
 * split each run where its codes first differ. A run whose codes are all equal is coded again within its own
 * bounds, so uneven density costs no quality. */
#include "measure/box_tree.h"
#include "measure/flat_triangle.h"

enum { CELLS_PER_AXIS = 256 }; /* codes of 24 bits, which the radix sort takes in three passes */
#define LEAST_EXTENT 0x1p-24f  /* a float's precision in the unit ball */

typedef struct tree_builder {
    nearest_node *nodes;
    uint32_t node_count;
    const simd_box *boxes, *places; /* by face; the centres of the second decide the order */
    keyed *order, *spare;           /* a code and a face, by slot */
} tree_builder;

typedef struct slot_range {
    uint32_t begin, end;
} slot_range;

SIMD_INLINE float4 doubled_centre(simd_box box)
{
    return SIMD_SHUFFLE(box, box, 0, 1, 2, 3) - SIMD_SHUFFLE(box, box, 4, 5, 6, 7);
}

SIMD_INLINE simd_int spread_bits(simd cell)
{
    simd_int bits = __builtin_convertvector(cell, simd_int);
    bits = (bits | bits << 8) & 0x00f00f;
    bits = (bits | bits << 4) & 0x0c30c3;
    return (bits | bits << 2) & 0x249249;
}

/* False when the faces' centres cannot be told apart. */
static bool sort_by_morton_code(tree_builder *builder, slot_range slots)
{
    keyed *order = builder->order;
    simd_box all = simd_of(INFINITY);
    for (uint32_t slot = slots.begin; slot < slots.end; slot++)
        all = simd_min(all, box_of(doubled_centre(builder->places[order[slot].value])));
    const simd sizes = -(all + SIMD_SHUFFLE(all, all, 4, 5, 6, 7, 0, 1, 2, 3));
    const float extent = simd_greatest(sizes)[0];
    if (!(extent > LEAST_EXTENT))
        return false;
    const simd3 lower = simd3_of(SIMD_SHUFFLE(all, all, 0, 1, 2, 3));
    const simd scale = simd_of((CELLS_PER_AXIS - 0.01f) / extent);
    for (uint32_t slot = slots.begin; slot < slots.end; slot += SIMD_WIDTH) {
        const uint32_t count = slots.end - slot < SIMD_WIDTH ? slots.end - slot : SIMD_WIDTH;
        float4 centres[SIMD_WIDTH];
        for (uint32_t lane = 0; lane < SIMD_WIDTH; lane++)
            centres[lane] = doubled_centre(builder->places[order[slot + (lane < count ? lane : 0)].value]);
        const simd3 centre = simd_gather(centres, 1, LANE_INDICES, 1).xyz;
        const simd3 cell = simd3_scale(simd3_sub(centre, lower), scale);
        const simd_int codes = spread_bits(cell.x) << 2 | spread_bits(cell.y) << 1 | spread_bits(cell.z);
        for (uint32_t lane = 0; lane < count; lane++)
            order[slot + lane].key = (uint32_t)codes[lane];
    }
    sort_keyed(order + slots.begin, builder->spare, slots.end - slots.begin);
    return true;
}

static uint32_t find_split(tree_builder *builder, slot_range slots)
{
    const keyed *order = builder->order;
    if (order[slots.begin].key == order[slots.end - 1].key && !sort_by_morton_code(builder, slots))
        return slots.begin + (slots.end - slots.begin) / 2;
    const uint64_t last = order[slots.end - 1].key;
    const int shift = 63 - __builtin_clzll(order[slots.begin].key ^ last);
    const uint64_t first_upper = last >> shift << shift;
    uint32_t below = slots.begin;
    for (uint32_t size = slots.end - slots.begin; size > 1; size -= size / 2)
        below += order[below + size / 2].key < first_upper ? size / 2 : 0;
    return below + 1;
}

/* Splits the longest run until there are eight, or all fit a leaf. Returns how many there are. */
static int split_runs(tree_builder *builder, slot_range runs[NODE_WIDTH])
{
    int count = 1;
    for (; count < NODE_WIDTH; count++) {
        uint64_t longest = 0;
        for (int i = 0; i < count; i++) {
            const uint64_t ranked = (uint64_t)(runs[i].end - runs[i].begin) * NODE_WIDTH + (uint64_t)i;
            longest = ranked > longest ? ranked : longest;
        }
        if (longest / NODE_WIDTH <= SIMD_WIDTH)
            break;
        slot_range *parent = &runs[longest % NODE_WIDTH];
        runs[count] = (slot_range){find_split(builder, *parent), parent->end};
        parent->end = runs[count].begin;
    }
    return count;
}

static simd_box leaf_box(const tree_builder *builder, slot_range slots)
{
    simd_box all = simd_of(INFINITY);
    for (uint32_t slot = slots.begin; slot < slots.begin + SIMD_WIDTH; slot++)
        all = simd_min(all, builder->boxes[builder->order[slot < slots.end ? slot : slots.begin].value]);
    return all;
}

static simd_box build_node(tree_builder *builder, slot_range whole)
{
    nearest_node *node = &builder->nodes[builder->node_count++];
    slot_range runs[NODE_WIDTH] = {whole};
    const int count = split_runs(builder, runs);
    simd_box all = simd_of(INFINITY), boxes[NODE_WIDTH];
    for (int child = 0; child < NODE_WIDTH; child++) {
        boxes[child] = simd_of(INFINITY);
        node->children[child] = LEAF_BIT;
    }
    for (int child = 0; child < count; child++) {
        const bool leaf = runs[child].end - runs[child].begin <= SIMD_WIDTH;
        node->children[child] = leaf ? LEAF_BIT | runs[child].begin : builder->node_count;
        boxes[child] = leaf ? leaf_box(builder, runs[child]) : build_node(builder, runs[child]);
        all = simd_min(all, boxes[child]);
    }
    float4 halves[2 * NODE_WIDTH];
    memcpy(halves, boxes, sizeof halves);
    const simd3 lower = simd_gather(halves, 2, LANE_INDICES, 1).xyz;
    const simd3 upper = simd3_scale(simd_gather(halves + 1, 2, LANE_INDICES, 1).xyz, simd_of(-1));
    memcpy(node->lower, &lower, sizeof lower);
    memcpy(node->upper, &upper, sizeof upper);
    return all;
}

uint32_t SIMD_NAME(build_box_tree)(nearest_node *nodes, const simd_box *boxes, const simd_box *places,
                                   keyed *order, keyed *spare, uint32_t count)
{
    tree_builder builder = {nodes, 0, boxes, places, order, spare};
    build_node(&builder, (slot_range){0, count});
    return builder.node_count;
}

/* Eight faces from a slot on. A leaf always reads eight slots, so the last face is repeated past the end. */
SIMD_INLINE flat_triangles flatten_slots(nearest_index *index, const keyed *order, size_t first)
{
    const size_t last = index->face_count - 1;
    uint32_t corners[3 * SIMD_WIDTH];
    for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
        const size_t face = order[first + lane < last ? first + lane : last].value;
        index->faces[first + lane] = (local_index)face;
        memcpy(&corners[3 * lane], &index->corners[3 * face], 3 * sizeof *corners);
    }
    return flat_from_triangles(simd_gather_triangles((const float4 *)index->points, corners));
}

/* The number between the two that has the fewest binary digits. Both lie between -2 and 2. */
SIMD_INLINE simd roundest_between(simd lower, simd upper)
{
    const simd_int from = __builtin_convertvector((lower + 2) * 0x1p22f, simd_int),
                   to = __builtin_convertvector((upper + 2) * 0x1p22f, simd_int);
    const simd top_bit = (simd)((simd_int) __builtin_convertvector((from ^ to) | 1, simd) & 0x7f800000);
    return __builtin_convertvector(to & -__builtin_convertvector(top_bit, simd_int), simd) * 0x1p-22f - 2;
}

/* The centres of slivers that lie side by side can be far apart. A point of each one's base, at a round
 * coordinate along it, keeps them together. It stays clear of the ends, which all the faces of a fan share.
 */
static void place_slivers(nearest_index *index, keyed *order, simd_box *places)
{
    for (size_t first = 0; first < index->face_count; first += SIMD_WIDTH) {
        const flat_triangles flat = flatten_slots(index, order, first);
        const simd margin = (flat.left + flat.right) / 8;
        const simd along = roundest_between(margin - flat.left - flat.x.w, flat.right - margin - flat.x.w);
        const simd3 place = simd3_fma(flat.x.xyz, along,
                                      simd3_fma(flat.y.xyz, -flat.y.w, simd3_scale(flat.z.xyz, -flat.z.w)));
        float4 points[SIMD_WIDTH];
        simd_to_float4((simd4){.xyz = place}, points);
        for (size_t lane = 0; lane < SIMD_WIDTH; lane++)
            places[index->faces[first + lane]] = box_of(points[lane]);
    }
    for (size_t slot = 0; slot < index->face_count; slot++)
        order[slot].key = 0;
}

static void lay_faces_flat(nearest_index *index, const keyed *order)
{
    for (size_t first = 0; first < index->face_count - 1 + (size_t)SIMD_WIDTH; first += SIMD_WIDTH) {
        const flat_triangles flat = flatten_slots(index, order, first);
        simd terms[FLAT_TERMS];
        memcpy(terms, &flat, sizeof terms);
        for (size_t term = 0; term < FLAT_TERMS; term++)
            simd_store(index->rows + term * index->row_length + first, terms[term]);
    }
}

bool SIMD_NAME(nearest_build_tree)(nearest_index *index, arena *arena)
{
    const uint32_t count = index->face_count;
    /* An odd number of cache lines, or the rows would all compete for one set of the cache. */
    index->row_length = (((size_t)count / 16 + 2) | 1) * 16;
    index->rows = ARENA_NEW(arena, float, FLAT_TERMS * index->row_length);
    index->faces = ARENA_NEW(arena, local_index, index->row_length);
    index->nodes = ARENA_NEW(arena, nearest_node, most_tree_nodes(count));
    const arena_mark mark = arena_save(arena);
    keyed *order = ARENA_NEW(arena, keyed, count);
    if (arena_failed(arena))
        return false;
    /* The rows are not filled until these are done with. */
    simd_box *boxes = (simd_box *)index->rows;

    const float4 *points = (const float4 *)index->points;
    for (size_t face = 0; face < count; face++) {
        const local_index *corner = &index->corners[3 * face];
        boxes[face] = simd_min(simd_min(box_of(points[corner[0]]), box_of(points[corner[1]])),
                               box_of(points[corner[2]]));
        order[face] = (keyed){0, face};
    }
    keyed *spare = (keyed *)(boxes + count);
    uint32_t node_count = SIMD_NAME(build_box_tree)(index->nodes, boxes, boxes, order, spare, count);
    simd_box *places =
        SIMD_NAME(nearest_is_crowded)(index, node_count) ? ARENA_NEW(arena, simd_box, count) : NULL;
    if (places) {
        place_slivers(index, order, places);
        node_count = SIMD_NAME(build_box_tree)(index->nodes, boxes, places, order, spare, count);
    }
    lay_faces_flat(index, order);
    arena_restore(arena, mark);
    if (places)
        SIMD_NAME(nearest_orient)(index, node_count, arena);
    return !arena_failed(arena);
}
