/* After Sander et al., "Multi-chart geometry images" (2003), with one relaxation step: a chart grows from the
 * largest free face, and then once more around the mean normal of what it took. */
#include "bake/charts.h"
#include "bake/overlaps.h"
#include "bake/rectangle.h"
#include "bake/vectors.h"
#include "mesh/adjacency.h"
#include "mesh/sort.h"
#include <string.h>

/* A face that leans more than this from its chart's normal loses too many texels, and is steep. */
static const float FLAT_COSINE = 0.6f;
/* A chart of its own would cost a steep face more in gutters than it loses here. So steep faces join until a
 * path of them has lost this many texels. */
static const float STEEP_COSINE = 0.15f, STEEP_TEXELS = 30;
/* Bounds the search for overlaps, which at worst tests every pair. */
enum { MOST_CHART_FACES = 4096 };
enum { MOST_SLENDERNESS = 8 }; /* chosen: a length over the root of an area */

typedef struct face_shape {
    float normal[3], area; /* in texels */
} face_shape;

typedef struct charter {
    const mesh *mesh;
    const chart_options *options;
    chart_set *set;
    face_shape *shapes;
    bool *is_taken;
    float *losses; /* for each face of the growing chart */
    keyed *order;
    arena *scratch;
    __typeof__(drop_overlaps_portable) *drop_overlaps;
    __typeof__(smallest_rectangle_portable) *smallest_rectangle;
} charter;

static void shape_faces(charter *charter)
{
    const double size = charter->options->texel_size;
    for (uint32_t face = 0; face < charter->mesh->face_count; face++) {
        double normal[3];
        face_normal(charter->mesh, face, normal);
        const double twice_area = normalize3(normal);
        charter->shapes[face] = (face_shape){{(float)normal[0], (float)normal[1], (float)normal[2]},
                                             (float)(twice_area / 2 / size / size)};
        charter->is_taken[face] = !charter->options->is_charted[face];
    }
}

static void link_faces(charter *charter, arena *scratch)
{
    const mesh *mesh = charter->mesh;
    const attribute *material = layout_find(mesh->layout, ATTRIBUTE_MATERIAL, NULL);
    const attribute *normal =
        charter->options->ends_at_creases ? layout_find(mesh->layout, ATTRIBUTE_NORMAL, NULL) : NULL;
    const arena_mark mark = arena_save(scratch);
    edge_rings rings;
    if (!edge_rings_build(&rings, mesh, scratch))
        return;
    for (uint32_t side = 0; side < 3 * mesh->face_count; side++) {
        const uint32_t other = rings.next[side];
        const bool joined = other != side && rings.next[other] == side &&
                            rings.corners[side] != rings.corners[other] &&
                            !(material && is_seam(mesh, &rings, side, material)) &&
                            !(normal && is_seam(mesh, &rings, side, normal));
        charter->set->neighbours[side] = joined ? other / 3 : NO_INDEX;
    }
    arena_restore(scratch, mark);
}

/* A chart reaches past its first face where that is a sliver, or each of a fan's would be a chart. */
static double radius_from(const charter *charter, local_index seed)
{
    static const double SLIVER_LENGTHS = 1.25; /* chosen */
    const mesh *mesh = charter->mesh;
    double length = 0;
    for (size_t corner = 0; corner < 3; corner++)
        length = fmax(length, distance3(corner_position(mesh, seed, corner),
                                        corner_position(mesh, seed, side_end(corner))));
    const double size = charter->options->texel_size, radius = charter->options->most_radius * size;
    const bool is_sliver = length > MOST_SLENDERNESS * size * sqrtf(charter->shapes[seed].area);
    return is_sliver ? fmax(radius, SLIVER_LENGTHS * length) : radius;
}

static bool is_within_radius(const charter *charter, const chart *chart, local_index face, double radius)
{
    bool is_beyond = false;
    for (size_t corner = 0; corner < 3; corner++) {
        double offset[3];
        subtract3(corner_position(charter->mesh, face, corner), chart->origin, offset);
        is_beyond |= dot3(offset, offset) > radius * radius;
    }
    return !is_beyond;
}

static float cosine_to(const face_shape *shape, const double normal[3])
{
    return (float)dot3(normal, (const double[]){shape->normal[0], shape->normal[1], shape->normal[2]});
}

/* Breadth first from the chart's first face. */
static void grow(charter *charter, chart *chart, const double normal[3])
{
    local_index *faces = charter->set->faces + chart->first_face;
    for (; chart->face_count > 1; chart->face_count--)
        charter->is_taken[faces[chart->face_count - 1]] = false;
    charter->losses[0] = 0;
    const double radius = radius_from(charter, faces[0]);
    for (uint32_t at = 0; at < chart->face_count; at++) {
        for (size_t side = 0; side < 3 && chart->face_count < MOST_CHART_FACES; side++) {
            const local_index face = charter->set->neighbours[3 * (size_t)faces[at] + side];
            if (face == NO_INDEX || charter->is_taken[face])
                continue;
            const face_shape *shape = &charter->shapes[face];
            const float cosine = shape->area > 0 ? cosine_to(shape, normal) : 1;
            const float loss = cosine < FLAT_COSINE ? charter->losses[at] + shape->area * (1 - cosine) : 0;
            if ((cosine < STEEP_COSINE && !(loss < charter->options->crumple_texels)) ||
                loss > STEEP_TEXELS || !is_within_radius(charter, chart, face, radius))
                continue;
            charter->is_taken[face] = true;
            charter->losses[chart->face_count] = loss;
            faces[chart->face_count++] = face;
        }
    }
}

/* Leaves `normal` alone where the first face would be steep to the mean. */
static void take_mean_normal(const charter *charter, const chart *chart, double normal[3])
{
    const local_index *faces = charter->set->faces + chart->first_face;
    double sum[3] = {0};
    for (uint32_t i = 0; i < chart->face_count; i++)
        for (int axis = 0; axis < 3; axis++)
            sum[axis] += charter->shapes[faces[i]].area * charter->shapes[faces[i]].normal[axis];
    normalize3(sum);
    if (cosine_to(&charter->shapes[faces[0]], sum) >= FLAT_COSINE)
        memcpy(normal, sum, sizeof sum);
}

static void project(const charter *charter, const chart *chart)
{
    for (uint32_t i = chart->first_face; i < chart->first_face + chart->face_count; i++) {
        for (size_t corner = 0; corner < 3; corner++) {
            double offset[3];
            subtract3(corner_position(charter->mesh, charter->set->faces[i], corner), chart->origin, offset);
            charter->set->triangles[i].at[corner] =
                (point2){(float)dot3(offset, chart->axes[0]), (float)dot3(offset, chart->axes[1])};
        }
    }
}

/* Rises with the value. */
static uint32_t float_key(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1u << 31;
}

/* Of two faces that overlap, frees the later one. */
static void free_overlaps(charter *charter, chart *chart)
{
    local_index *faces = charter->set->faces + chart->first_face;
    const triangle2 *triangles = charter->set->triangles + chart->first_face;
    uint32_t count = 0;
    keyed *order = charter->order;
    for (uint32_t i = 0; i < chart->face_count; i++) {
        order[count] = (keyed){float_key(triangle_columns(&triangles[i]).lower), i};
        count += !(charter->shapes[faces[i]].area < charter->options->crumple_texels / 2);
    }
    sort_keyed(order, order + count, count);
    charter->drop_overlaps(triangles, faces, order, count, charter->is_taken, charter->scratch);
    const uint32_t grown = chart->face_count;
    chart->face_count = 0;
    for (uint32_t i = 0; i < grown; i++)
        if (charter->is_taken[faces[i]])
            faces[chart->face_count++] = faces[i];
}

/* Gives back the area that projecting took, turns the chart, and moves its origin to its rectangle's corner.
 */
static void fit_rectangle(charter *charter, chart *chart)
{
    const triangle2 *triangles = charter->set->triangles + chart->first_face;
    const chart_options *options = charter->options;
    const double size = options->texel_size, full_area = options->full_area / size / size;
    double area = 0, counted = 0, projected = 0;
    for (uint32_t i = 0; i < chart->face_count; i++) {
        const local_index face = charter->set->faces[chart->first_face + i];
        const double own = charter->shapes[face].area;
        area += own;
        counted += options->texels ? options->texels[face]
                   : own > full_area && options->surplus_share < 1
                       ? full_area + options->surplus_share * (own - full_area)
                       : own;
        projected += turn2(triangles[i].at[0], triangles[i].at[1], triangles[i].at[2]) / 2;
    }
    double scale = area > 0 ? sqrt(counted / (projected > area / 8 ? projected : area)) : 1;
    const rectangle around = charter->smallest_rectangle(triangles, chart->face_count);
    const point2 turn = around.direction;
    const interval *extents = around.extents;
    const double length = fmaxf(extents[0].upper - extents[0].lower, extents[1].upper - extents[1].lower);
    if (scale > 1 && options->texels) /* a needle would have to be very long to have any area */
        scale = fmin(scale, fmax(1, MOST_SLENDERNESS * sqrt(counted) / length));
    for (int axis = 0; axis < 3; axis++) {
        const double x = chart->axes[0][axis], y = chart->axes[1][axis];
        const double along = x * turn.x + y * turn.y, across = y * turn.x - x * turn.y;
        chart->origin[axis] += (along * extents[0].lower + across * extents[1].lower) * size * size;
        chart->axes[0][axis] = along * scale;
        chart->axes[1][axis] = across * scale;
    }
    chart->size = (point2){(float)scale * (extents[0].upper - extents[0].lower),
                           (float)scale * (extents[1].upper - extents[1].lower)};
    project(charter, chart);
}

static void make_chart(charter *charter, local_index seed)
{
    chart_set *set = charter->set;
    chart *chart = &set->items[set->count++];
    *chart = (struct chart){.first_face = set->count > 1 ? chart[-1].first_face + chart[-1].face_count : 0,
                            .face_count = 1};
    set->faces[chart->first_face] = seed;
    charter->is_taken[seed] = true;
    memcpy(chart->origin, corner_position(charter->mesh, seed, 0), sizeof chart->origin);
    const face_shape *shape = &charter->shapes[seed];
    double normal[3] = {shape->normal[0], shape->normal[1], shape->normal[2]};
    if (normalize3(normal) == 0)
        normal[2] = 1;
    grow(charter, chart, normal);
    take_mean_normal(charter, chart, normal);
    grow(charter, chart, normal);
    perpendicular3(normal, chart->axes[0]);
    cross3(normal, chart->axes[0], chart->axes[1]);
    for (int axis = 0; axis < 3; axis++) {
        chart->axes[0][axis] /= charter->options->texel_size;
        chart->axes[1][axis] /= charter->options->texel_size;
    }
    project(charter, chart);
    const uint32_t grown = chart->face_count;
    free_overlaps(charter, chart);
    if (chart->face_count < grown)
        project(charter, chart);
    fit_rectangle(charter, chart);
}

bool charts_grow(chart_set *charts, const mesh *mesh, const chart_options *options, arena *arena)
{
    const uint32_t count = mesh->face_count;
    *charts = (chart_set){.faces = ARENA_NEW(arena, local_index, count),
                          .triangles = ARENA_NEW(arena, triangle2, count),
                          .items = ARENA_NEW(arena, chart, count),
                          .neighbours = ARENA_NEW(arena, local_index, 3 * (size_t)count)};
    const arena_mark mark = arena_save(arena);
    charter charter = {mesh,
                       options,
                       charts,
                       ARENA_NEW(arena, face_shape, count),
                       ARENA_NEW(arena, bool, count),
                       ARENA_NEW(arena, float, MOST_CHART_FACES),
                       ARENA_NEW(arena, keyed, 2 * (size_t)MOST_CHART_FACES),
                       arena,
                       SIMD_PICK(drop_overlaps),
                       SIMD_PICK(smallest_rectangle)};
    if (!arena_failed(arena))
        link_faces(&charter, arena);
    keyed *seeds = ARENA_NEW(arena, keyed, 2 * (size_t)count);
    if (arena_failed(arena))
        return false;
    shape_faces(&charter);
    for (uint32_t face = 0; face < count; face++)
        seeds[face] = (keyed){~float_key(charter.shapes[face].area), face};
    sort_keyed(seeds, seeds + count, count);
    for (uint32_t i = 0; i < count; i++)
        if (!charter.is_taken[seeds[i].value])
            make_chart(&charter, (local_index)seeds[i].value);
    arena_restore(arena, mark);
    return !arena_failed(arena);
}
