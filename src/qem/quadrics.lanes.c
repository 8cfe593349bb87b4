/* Lindstrom and Turk, "Fast and memory efficient polygonal simplification", 1998. */
#include "qem/quadrics.h"
#include "qem/paint.h"
#include "qem/symmetric.h"

LANES_INLINE void list_shortest_edges(lanes4 a, lanes4 b, lanes4 c, edge *shortest)
{
    const lanes3 ab = lanes3_sub(b.xyz, a.xyz), bc = lanes3_sub(c.xyz, b.xyz), ca = lanes3_sub(a.xyz, c.xyz);
    const lanes length_ab = lanes3_dot(ab, ab), length_bc = lanes3_dot(bc, bc),
                length_ca = lanes3_dot(ca, ca);
    const int_lanes take_bc = length_bc < length_ab, take_ca = length_ca < lanes_min(length_ab, length_bc);
    const lanes from = lanes_select(take_ca, c.w, lanes_select(take_bc, b.w, a.w));
    const lanes to = lanes_select(take_ca, a.w, lanes_select(take_bc, c.w, b.w));
    lanes_store(shortest, LANES_SHUFFLE(from, to, 0, 8, 1, 9, 2, 10, 3, 11));
    lanes_store(shortest + 4, LANES_SHUFFLE(from, to, 4, 12, 5, 13, 6, 14, 7, 15));
}

/* A point is sharp when its normals sum to well under their total length. */
static void mark_sharp_points(patch *patch)
{
    const float smooth = 0.85f;
    for (local_index point = 0, count = patch->point_count; point < count; point++) {
        const quad sum = patch->quadrics[point].normal, squares = sum * sum;
        const uint32_t name =
            squares[0] + squares[1] + squares[2] < smooth * smooth * squares[3] ? point | NAME_SHARP : point;
        memcpy((char *)&patch->points[point] + 12, &name, sizeof name);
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
            coat->weight * (coat->attribute->kind == ATTRIBUTE_TEXCOORD ? square : square * normal.w);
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

LANES_INLINE void sum_faces(patch *patch, const paint *paint, edge *shortest)
{
    quadric *quadrics = patch->quadrics;
    const quad *points = patch->points;
    const uint32_t face_count = patch->face_count;
    memset(quadrics, 0, patch->point_count * sizeof *quadrics);
    for (uint32_t first = 0; first < face_count; first += LANES) {
        const local_index *corners = patch->corners + 3 * (size_t)first;
        const lanes4 a = lanes_gather(points, 1, corners, 3), b = lanes_gather(points, 1, corners + 1, 3),
                     c = lanes_gather(points, 1, corners + 2, 3);
        if (shortest)
            list_shortest_edges(a, b, c, shortest + first);
        const lanes3 ab = lanes3_sub(b.xyz, a.xyz), ac = lanes3_sub(c.xyz, a.xyz),
                     cross = lanes3_cross(ab, ac);
        const lanes4 normal = {cross, lanes_sqrt(lanes3_dot(cross, cross))};
        quad normals[LANES]; /* the padding's faces have no area, so they add nothing */
        lanes_to_quads(normal, normals);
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
                sum->normal += normals[lane];
            }
        }
    }
}

void LANES_NAME(sum_face_quadrics)(patch *patch, edge *shortest)
{
    const paint *paint = patch->paint;
    if (paint) {
        for (const coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++)
            if (coat->weight > 0)
                memset(coat->slopes, 0, sizeof(quad) * paint->vertex_count * coat->attribute->width);
        sum_faces(patch, paint, shortest);
    } else {
        sum_faces(patch, NULL, shortest);
    }
    mark_sharp_points(patch);
}
