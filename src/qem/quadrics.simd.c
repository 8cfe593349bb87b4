/* Step one of a pass: every point's quadric, rebuilt from its current faces.
 * Lindstrom and Turk, "Fast and memory efficient polygonal simplification", 1998. */
#include "qem/attributes.h"
#include "qem/patch.h"
#include "qem/symmetric.h"

/* About the squared height of the arc over an edge. Picking edges by length alone would coarsen a fillet
 * across as fast as along, which cost a turbine blade 40% in error. Length only decides where the surface is
 * flat; on four scans ten times its weight adds 0.8%, and a tenth gains nothing. */
SIMD_INLINE simd sag(simd3 a, simd3 b, simd3 normal_a, simd3 normal_b)
{
    const simd3 along = simd3_sub(b, a);
    const simd height = simd3_dot(along, simd3_sub(normal_b, normal_a));
    return simd_fma(height, height, 1e-4f * simd3_dot(along, along));
}

SIMD_INLINE simd3 mean_normals(const patch *patch, const local_index *corners)
{
    return simd_gather(&patch->quadrics->unit_normal, QUADRIC_VECTORS, corners, 3).xyz;
}

SIMD_INLINE void list_flattest_edges(const patch *patch, size_t first, const flattest_edges *flattest)
{
    const local_index *corners = patch->corners + 3 * first;
    const float4 *points = patch->points;
    const simd4 a = simd_gather(points, 1, corners, 3), b = simd_gather(points, 1, corners + 1, 3),
                c = simd_gather(points, 1, corners + 2, 3);
    const simd3 at_a = mean_normals(patch, corners), at_b = mean_normals(patch, corners + 1),
                at_c = mean_normals(patch, corners + 2);
    const simd sag_ab = sag(a.xyz, b.xyz, at_a, at_b), sag_bc = sag(b.xyz, c.xyz, at_b, at_c),
               sag_ca = sag(c.xyz, a.xyz, at_c, at_a);
    const simd_int take_bc = sag_bc < sag_ab, take_ca = sag_ca < simd_min(sag_ab, sag_bc);
    /* The names' top bit is NAME_SHARP. */
    const simd from = simd_abs(simd_select(take_ca, c.w, simd_select(take_bc, b.w, a.w)));
    const simd to = simd_abs(simd_select(take_ca, a.w, simd_select(take_bc, c.w, b.w)));
    simd_store(flattest->sags + first, simd_min(simd_min(sag_ab, sag_bc), sag_ca));
    simd_store(flattest->edges + first, SIMD_SHUFFLE(from, to, 0, 8, 1, 9, 2, 10, 3, 11));
    simd_store(flattest->edges + first + 4, SIMD_SHUFFLE(from, to, 4, 12, 5, 13, 6, 14, 7, 15));
}

/* A point is sharp when its normals sum to well under their total length. A sliver that stands on end has no
 * length to speak of, but takes more than 1 from the sum of the directions. */
static void mark_sharp_points(patch *patch)
{
    const float smooth = 0.85f; /* on four scans 0.7 and 0.95 do as well */
    for (local_index first = 0, count = patch->point_count; first < count; first += SIMD_WIDTH) {
        local_index points[SIMD_WIDTH];
        for (local_index lane = 0; lane < SIMD_WIDTH; lane++)
            points[lane] = first + lane < count ? first + lane : first;
        const simd4 sum = simd_gather(&patch->quadrics->normal, QUADRIC_VECTORS, points, 1);
        const simd4 unit = simd_gather(&patch->quadrics->unit_normal, QUADRIC_VECTORS, points, 1);
        const simd_int sharp = (simd3_dot(sum.xyz, sum.xyz) < smooth * smooth * sum.w * sum.w) |
                               (simd3_dot(unit.xyz, unit.xyz) < (unit.w - 1) * (unit.w - 1));
        float4 means[SIMD_WIDTH];
        simd_to_float4((simd4){.xyz = simd3_scale(sum.xyz, 1 / (sum.w + 0x1p-100f))}, means);
        for (local_index lane = 0; lane < SIMD_WIDTH; lane++) {
            patch->quadrics[points[lane]].unit_normal = means[lane];
            const uint32_t name = sharp[lane] ? points[lane] | NAME_SHARP : points[lane];
            memcpy((char *)&patch->points[points[lane]] + 12, &name, sizeof name);
        }
    }
}

/* The squared length on each face of one unit of texture. The cap is for faces that show one texel. */
SIMD_INLINE simd texture_scales(simd words[3][4], simd3 toward_b, simd3 toward_c)
{
    simd steepness = simd_of(0x1p-31f);
    for (size_t word = 0; word < 2; word++) {
        const simd3 gradient = simd3_fma(toward_b, words[1][word] - words[0][word],
                                         simd3_scale(toward_c, words[2][word] - words[0][word]));
        steepness += simd3_dot(gradient, gradient);
    }
    return simd_keep(steepness < INFINITY, 2 / steepness);
}

/* Eight faces, and the gradients of their second and third barycentric weights. */
typedef struct face_lanes {
    const local_index *sources;
    simd area;  /* twice */
    simd sides; /* the mean of two, squared */
    simd3 toward_b, toward_c;
} face_lanes;

SIMD_INLINE void add_to_wedges(float4 *sums, size_t width, const local_index *wedges,
                               float4 slopes[4][SIMD_WIDTH])
{
    for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
        for (size_t corner = 0; corner < 3; corner++) {
            float4 *sum = sums + wedges[3 * lane + corner] * width;
            for (size_t word = 0; word + 1 < width; word += 2)
                simd_store(sum + word,
                           simd_load(sum + word) + simd_pair(slopes[word][lane], slopes[word + 1][lane]));
            if (width % 2)
                sum[width - 1] += slopes[width - 1][lane];
        }
    }
}

/* Adds each word's gradient over the faces to the slopes of their wedges, and its part of the quadrics to
 * `planes`. A face weighs by its squared area, as for positions; colours and normals have no length of their
 * own, so they borrow the face's. Fields take its sides', or the thin faces along a front would count for
 * little. */
SIMD_INLINE symmetric sum_channel(symmetric planes, const patch_attributes *attributes,
                                  const channel *channel, size_t width, const face_lanes *faces)
{
    local_index wedges[3 * SIMD_WIDTH];
    for (size_t lane = 0; lane < SIMD_WIDTH; lane++)
        for (size_t corner = 0; corner < 3; corner++)
            wedges[3 * lane + corner] =
                channel->wedge_of[attributes->vertices[3 * (size_t)faces->sources[lane] + corner]];
    simd words[3][4];
    for (size_t corner = 0; corner < 3; corner++)
        simd4_spread(simd_gather(channel->values, 1, wedges + corner, 3), words[corner]);
    const simd square = faces->area * faces->area;
    const simd weight =
        (channel->unscaled_weight > 0
             ? channel->unscaled_weight * texture_scales(words, faces->toward_b, faces->toward_c)
             : simd_of(channel->weight)) *
        (channel->unit == UNIT_EDGE      ? square * (channel->rule ? faces->sides : faces->area)
         : channel->unit == UNIT_TEXTURE ? attributes->texture_share * square
                                         : square);
    float4 slopes[4][SIMD_WIDTH];
    for (size_t word = 0; word < width; word++) {
        simd3 gradient = simd3_fma(faces->toward_b, words[1][word] - words[0][word],
                                   simd3_scale(faces->toward_c, words[2][word] - words[0][word]));
        gradient = simd3_keep(simd3_dot(gradient, gradient) < INFINITY, gradient);
        planes = symmetric_add_outer(planes, gradient, weight);
        simd_to_float4((simd4){simd3_scale(gradient, weight), weight}, slopes[word]);
    }
    add_to_wedges(channel->slopes, width, wedges, slopes);
    return planes;
}

SIMD_INLINE symmetric sum_slopes(const patch_attributes *attributes, const local_index *sources, simd3 ab,
                                 simd3 ac, simd4 normal)
{
    const simd square = normal.w * normal.w, inverse = simd_keep(square > 0x1p-100f, 1 / square);
    const face_lanes faces = {sources, normal.w, (simd3_dot(ab, ab) + simd3_dot(ac, ac)) / 2,
                              simd3_scale(simd3_cross(ac, normal.xyz), inverse),
                              simd3_scale(simd3_cross(normal.xyz, ab), inverse)};
    symmetric planes = {0};
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++) {
        const size_t width = channel->attribute->width; /* a constant one unrolls the loops */
        if (channel->weight > 0)
            planes = width == 3   ? sum_channel(planes, attributes, channel, 3, &faces)
                     : width == 2 ? sum_channel(planes, attributes, channel, 2, &faces)
                                  : sum_channel(planes, attributes, channel, width, &faces);
    }
    return planes;
}

SIMD_INLINE void sum_faces(patch *patch, const patch_attributes *attributes)
{
    quadric *quadrics = patch->quadrics;
    const float4 *points = patch->points;
    const uint32_t face_count = patch->face_count;
    memset(quadrics, 0, patch->point_count * sizeof *quadrics);
    for (uint32_t first = 0; first < face_count; first += SIMD_WIDTH) {
        const local_index *corners = patch->corners + 3 * (size_t)first;
        const simd_triangles at = simd_gather_triangles(points, corners);
        const simd3 ab = simd3_sub(at.b, at.a), ac = simd3_sub(at.c, at.a), cross = simd3_cross(ab, ac);
        const simd4 normal = {cross, simd_sqrt(simd3_dot(cross, cross))};
        float4 normals[SIMD_WIDTH], directions[SIMD_WIDTH]; /* zero for the padding, which has no area */
        simd_to_float4(normal, normals);
        const simd inverse = simd_keep(normal.w > 0, 1 / normal.w);
        simd_to_float4((simd4){simd3_scale(cross, inverse), simd_keep(normal.w > 0, simd_of(1))}, directions);
        float4 of_attributes[2][SIMD_WIDTH];
        if (attributes) {
            const symmetric planes = sum_slopes(attributes, patch->face_sources + first, ab, ac, normal);
            simd_to_float4((simd4){.xyz = planes.diagonal}, of_attributes[0]);
            simd_to_float4((simd4){.xyz = planes.off_diagonal}, of_attributes[1]);
        }
        for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
            const simd twice = simd_pair(normals[lane], normals[lane]);
            simd products = SIMD_SHUFFLE(twice, twice, 0, 1, 2, 3, 4, 4, 5, 7) *
                            SIMD_SHUFFLE(twice, twice, 0, 1, 2, 3, 5, 6, 6, 7);
            if (attributes)
                products += simd_pair(of_attributes[0][lane], of_attributes[1][lane]);
            for (size_t corner = 0; corner < 3; corner++) {
                quadric *sum = &quadrics[corners[3 * lane + corner]];
                simd_store(sum, simd_load(sum) + products);
                simd_store(&sum->normal,
                           simd_load(&sum->normal) + simd_pair(normals[lane], directions[lane]));
            }
        }
    }
}

void SIMD_NAME(sum_face_quadrics)(patch *patch, const flattest_edges *flattest)
{
    const patch_attributes *attributes = patch->attributes;
    if (attributes) {
        for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++)
            if (channel->weight > 0)
                memset(channel->slopes, 0,
                       sizeof(float4) * attributes->vertex_count * channel->attribute->width);
        sum_faces(patch, attributes);
    } else {
        sum_faces(patch, NULL);
    }
    mark_sharp_points(patch);
    for (size_t first = 0; flattest && first < patch->face_count; first += SIMD_WIDTH)
        list_flattest_edges(patch, first, flattest);
}
