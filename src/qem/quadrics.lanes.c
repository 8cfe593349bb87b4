/* Lindstrom and Turk, "Fast and memory efficient polygonal simplification", 1998. */
#include "qem/quadrics.h"
#include "qem/paint.h"
#include "qem/symmetric.h"

/* About the squared height of the arc over an edge. Picking edges by length alone would coarsen a fillet
 * across as fast as along, which cost a turbine blade 40% in error. Length only decides where the surface is
 * flat. */
LANES_INLINE lanes sag(lanes3 a, lanes3 b, lanes3 normal_a, lanes3 normal_b)
{
    const lanes3 along = lanes3_sub(b, a);
    const lanes height = lanes3_dot(along, lanes3_sub(normal_b, normal_a));
    return lanes_fma(height, height, 1e-4f * lanes3_dot(along, along));
}

LANES_INLINE lanes3 mean_normals(const patch *patch, const local_index *corners)
{
    return lanes_gather(&patch->quadrics->unit_normal, QUADRIC_QUADS, corners, 3).xyz;
}

LANES_INLINE void list_flattest_edges(const patch *patch, const local_index *corners, edge *flattest)
{
    const quad *points = patch->points;
    const lanes4 a = lanes_gather(points, 1, corners, 3), b = lanes_gather(points, 1, corners + 1, 3),
                 c = lanes_gather(points, 1, corners + 2, 3);
    const lanes3 at_a = mean_normals(patch, corners), at_b = mean_normals(patch, corners + 1),
                 at_c = mean_normals(patch, corners + 2);
    const lanes sag_ab = sag(a.xyz, b.xyz, at_a, at_b), sag_bc = sag(b.xyz, c.xyz, at_b, at_c),
                sag_ca = sag(c.xyz, a.xyz, at_c, at_a);
    const int_lanes take_bc = sag_bc < sag_ab, take_ca = sag_ca < lanes_min(sag_ab, sag_bc);
    /* The names' top bit is NAME_SHARP. */
    const lanes from = lanes_abs(lanes_select(take_ca, c.w, lanes_select(take_bc, b.w, a.w)));
    const lanes to = lanes_abs(lanes_select(take_ca, a.w, lanes_select(take_bc, c.w, b.w)));
    lanes_store(flattest, LANES_SHUFFLE(from, to, 0, 8, 1, 9, 2, 10, 3, 11));
    lanes_store(flattest + 4, LANES_SHUFFLE(from, to, 4, 12, 5, 13, 6, 14, 7, 15));
}

/* A point is sharp when its normals sum to well under their total length. A sliver that stands on end has no
 * length to speak of, but takes more than 1 from the sum of the directions. */
static void mark_sharp_points(patch *patch)
{
    const float smooth = 0.85f;
    for (local_index first = 0, count = patch->point_count; first < count; first += LANES) {
        local_index points[LANES];
        for (local_index lane = 0; lane < LANES; lane++)
            points[lane] = first + lane < count ? first + lane : first;
        const lanes4 sum = lanes_gather(&patch->quadrics->normal, QUADRIC_QUADS, points, 1);
        const lanes4 unit = lanes_gather(&patch->quadrics->unit_normal, QUADRIC_QUADS, points, 1);
        const int_lanes sharp = (lanes3_dot(sum.xyz, sum.xyz) < smooth * smooth * sum.w * sum.w) |
                                (lanes3_dot(unit.xyz, unit.xyz) < (unit.w - 1) * (unit.w - 1));
        quad means[LANES];
        lanes_to_quads((lanes4){.xyz = lanes3_scale(sum.xyz, 1 / (sum.w + 0x1p-100f))}, means);
        for (local_index lane = 0; lane < LANES; lane++) {
            patch->quadrics[points[lane]].unit_normal = means[lane];
            const uint32_t name = sharp[lane] ? points[lane] | NAME_SHARP : points[lane];
            memcpy((char *)&patch->points[points[lane]] + 12, &name, sizeof name);
        }
    }
}

/* Adds each word's gradient over eight faces to the slopes of their sides, and gives the gradients' part of
 * the quadrics. A face weighs by its squared area, as for positions; colours and normals have no length of
 * their own, so they borrow the face's. */
LANES_INLINE symmetric sum_slopes(const paint *paint, const local_index *faces, lanes3 ab, lanes3 ac,
                                  lanes4 normal)
{
    const lanes square = normal.w * normal.w, inverse = lanes_keep(square > 0x1p-100f, 1 / square);
    const lanes3 toward_b = lanes3_scale(lanes3_cross(ac, normal.xyz), inverse);
    const lanes3 toward_c = lanes3_scale(lanes3_cross(normal.xyz, ab), inverse);
    symmetric planes = {0};
    for (const coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++) {
        if (coat->weight == 0)
            continue;
        local_index sides[3 * LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            for (size_t corner = 0; corner < 3; corner++)
                sides[3 * lane + corner] = coat->side_of[paint->vertices[3 * (size_t)faces[lane] + corner]];
        lanes words[3][4];
        for (size_t corner = 0; corner < 3; corner++)
            lanes4_spread(lanes_gather(coat->values, 1, sides + corner, 3), words[corner]);
        const lanes weight =
            coat->weight * (coat == paint->texture ? paint->texture_share * square : square * normal.w);
        const size_t width = coat->attribute->width;
        quad slopes[4][LANES];
        for (size_t word = 0; word < width; word++) {
            lanes3 gradient = lanes3_fma(toward_b, words[1][word] - words[0][word],
                                         lanes3_scale(toward_c, words[2][word] - words[0][word]));
            gradient = lanes3_keep(lanes3_dot(gradient, gradient) < INFINITY, gradient);
            planes = symmetric_add_outer(planes, gradient, weight);
            lanes_to_quads((lanes4){lanes3_scale(gradient, weight), weight}, slopes[word]);
        }
        for (size_t word = 0; word < width; word++)
            for (size_t lane = 0; lane < LANES; lane++)
                for (size_t corner = 0; corner < 3; corner++)
                    coat->slopes[sides[3 * lane + corner] * width + word] += slopes[word][lane];
    }
    return planes;
}

LANES_INLINE void sum_faces(patch *patch, const paint *paint)
{
    quadric *quadrics = patch->quadrics;
    const quad *points = patch->points;
    const uint32_t face_count = patch->face_count;
    memset(quadrics, 0, patch->point_count * sizeof *quadrics);
    for (uint32_t first = 0; first < face_count; first += LANES) {
        const local_index *corners = patch->corners + 3 * (size_t)first;
        const lanes4 a = lanes_gather(points, 1, corners, 3), b = lanes_gather(points, 1, corners + 1, 3),
                     c = lanes_gather(points, 1, corners + 2, 3);
        const lanes3 ab = lanes3_sub(b.xyz, a.xyz), ac = lanes3_sub(c.xyz, a.xyz),
                     cross = lanes3_cross(ab, ac);
        const lanes4 normal = {cross, lanes_sqrt(lanes3_dot(cross, cross))};
        quad normals[LANES], directions[LANES]; /* the padding's faces have no area, so they add nothing */
        lanes_to_quads(normal, normals);
        const lanes inverse = lanes_keep(normal.w > 0, 1 / normal.w);
        lanes_to_quads((lanes4){lanes3_scale(cross, inverse), lanes_keep(normal.w > 0, lanes_of(1))},
                       directions);
        quad painted[2][LANES];
        if (paint) {
            const symmetric planes = sum_slopes(paint, patch->face_sources + first, ab, ac, normal);
            lanes_to_quads((lanes4){.xyz = planes.diagonal}, painted[0]);
            lanes_to_quads((lanes4){.xyz = planes.off_diagonal}, painted[1]);
        }
        for (size_t lane = 0; lane < LANES; lane++) {
            const lanes twice = lanes_pair(normals[lane], normals[lane]);
            lanes products = LANES_SHUFFLE(twice, twice, 0, 1, 2, 3, 4, 4, 5, 7) *
                             LANES_SHUFFLE(twice, twice, 0, 1, 2, 3, 5, 6, 6, 7);
            if (paint)
                products += lanes_pair(painted[0][lane], painted[1][lane]);
            for (size_t corner = 0; corner < 3; corner++) {
                quadric *sum = &quadrics[corners[3 * lane + corner]];
                lanes_store(sum, lanes_load(sum) + products);
                lanes_store(&sum->normal,
                            lanes_load(&sum->normal) + lanes_pair(normals[lane], directions[lane]));
            }
        }
    }
}

void LANES_NAME(sum_face_quadrics)(patch *patch, edge *flattest)
{
    const paint *paint = patch->paint;
    if (paint) {
        for (const coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++)
            if (coat->weight > 0)
                memset(coat->slopes, 0, sizeof(quad) * paint->vertex_count * coat->attribute->width);
        sum_faces(patch, paint);
    } else {
        sum_faces(patch, NULL);
    }
    mark_sharp_points(patch);
    for (size_t first = 0; flattest && first < patch->face_count; first += LANES)
        list_flattest_edges(patch, patch->corners + 3 * first, flattest + first);
}
