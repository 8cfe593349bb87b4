#include "measure/lost_detail.h"
#include "measure/geometry.h"
#include "measure/nearest.h"

/* The differences that count as plain to see: in a channel from 0 to 1, and between unit normals. Both are
 * chosen; the second is 14 degrees, which changes the shading by about as much as the first. */
static const double PLAIN_COLOR = 0.125, PLAIN_NORMAL = 0.25;

static bool is_shown(const attribute *attribute)
{
    return KIND_BIT(attribute->kind) & (KIND_BIT(ATTRIBUTE_COLOR) | KIND_BIT(ATTRIBUTE_NORMAL) |
                                        KIND_BIT(ATTRIBUTE_TEXCOORD) | KIND_BIT(ATTRIBUTE_MATERIAL));
}

bool shows_detail(const layout *layout)
{
    for (uint32_t i = 0; i < layout->count; i++)
        if (is_shown(&layout->attributes[i]))
            return true;
    return false;
}

static const attribute_word *corner_words(const mesh *mesh, size_t face, size_t corner,
                                          const attribute *attribute)
{
    return mesh_row(mesh, mesh->corners[3 * face + corner]) + attribute->offset;
}

/* The side of a square in the texture that has twice the face's area there. */
static double size_in_texture(const mesh *mesh, size_t face, const attribute *set)
{
    const attribute_word *a = corner_words(mesh, face, 0, set), *b = corner_words(mesh, face, 1, set),
                         *c = corner_words(mesh, face, 2, set);
    return sqrtf(fabsf((b[0].real - a[0].real) * (c[1].real - a[1].real) -
                       (b[1].real - a[1].real) * (c[0].real - a[0].real)));
}

/* From 0 for none to 1 or more for a plain one, between the middle of a fine face and its nearest place. */
static double difference(const mesh *fine, size_t face, const mesh *coarse, const nearest_hit *hit,
                         const attribute *attribute)
{
    if (attribute->kind == ATTRIBUTE_MATERIAL)
        return face_material(fine, attribute, face) != face_material(coarse, attribute, hit->face);
    double own[4] = {0}, shown[4] = {0}, largest = 0;
    for (size_t corner = 0; corner < 3; corner++) {
        for (uint32_t word = 0; word < attribute->width && word < 4; word++) {
            own[word] += corner_words(fine, face, corner, attribute)[word].real * (1.0 / 3);
            shown[word] +=
                corner_words(coarse, hit->face, corner, attribute)[word].real * hit->weights[corner];
        }
    }
    if (attribute->kind == ATTRIBUTE_NORMAL)
        return normalize3(own) > 0 && normalize3(shown) > 0 ? distance3(own, shown) / PLAIN_NORMAL : 0;
    if (attribute->kind == ATTRIBUTE_TEXCOORD) { /* how far the texture has slipped, in sizes of the face */
        const double size = size_in_texture(fine, face, attribute);
        return size > 0 ? distance3(own, shown) / size : 0;
    }
    for (int channel = 0; channel < 4; channel++)
        largest =
            fabs(own[channel] - shown[channel]) > largest ? fabs(own[channel] - shown[channel]) : largest;
    return largest / PLAIN_COLOR;
}

/* A face's middle lies on one side of every seam, as its corners do not. */
static nearest_hit *find_middles(const mesh *fine, const mesh *coarse, arena *scratch)
{
    double(*middles)[3] = arena_take_zeroed(scratch, fine->face_count, sizeof *middles);
    nearest_hit *hits = ARENA_NEW(scratch, nearest_hit, fine->face_count);
    nearest_index index;
    if (!nearest_build(&index, coarse, scratch))
        return NULL;
    for (size_t face = 0; face < fine->face_count; face++)
        for (size_t corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                middles[face][axis] += corner_position(fine, face, corner)[axis] * (1.0 / 3);
    nearest_find(&index, *middles, sizeof *middles, fine->face_count, hits);
    return hits;
}

double lost_detail(const mesh *fine, const mesh *coarse, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const layout *layout = fine->layout;
    const nearest_hit *hits = shows_detail(layout) ? find_middles(fine, coarse, scratch) : NULL;
    double largest = 0;
    for (size_t face = 0; hits && face < fine->face_count; face++) {
        const double size = sqrt(2 * face_area(fine, face));
        for (const attribute *at = layout->attributes;
             at < layout->attributes + layout->count && size > largest && hits[face].face != NO_INDEX; at++) {
            const double share = is_shown(at) ? difference(fine, face, coarse, &hits[face], at) : 0;
            largest = size * share > largest ? size * (share < 1 ? share : 1) : largest;
        }
    }
    arena_restore(scratch, mark);
    return largest;
}
