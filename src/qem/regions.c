#include "qem/regions.h"
#include "qem/attributes.h"

typedef enum stratum { STRATUM_SHEET, STRATUM_LINE, STRATUM_CORNER } stratum;

/* Both faces are of one fan. */
static bool labels_differ(const patch *patch, const spoke *left, const spoke *right)
{
    const patch_attributes *attributes = patch->attributes;
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++)
        if (channel->names_regions &&
            (attribute_word){.real = channel->values[spoke_wedge(patch, channel, left, 0)][0]}.label !=
                (attribute_word){.real = channel->values[spoke_wedge(patch, channel, right, 0)][0]}.label)
            return true;
    return false;
}

static bool is_line(const patch *patch, local_index point, const neighbour *to)
{
    if (edge_sheets(to) != 2)
        return true;
    if (edge_faces(to) != 2 || !(patch->flags[point] & POINT_SEAM))
        return false;
    const spoke *faces[2];
    uint32_t count = 0;
    for (const spoke *face = fan_of(patch, point); count < 2 && face < fan_of(patch, point + 1); face++) {
        faces[count] = face;
        count += (current_point(patch, face->next) == to->point) !=
                 (current_point(patch, face->previous) == to->point);
    }
    return count == 2 && labels_differ(patch, faces[0], faces[1]);
}

static uint32_t count_lines(const patch *patch, local_index point, const one_ring *ring, bool *are_alike)
{
    uint32_t count = 0;
    int faces = 0;
    *are_alike = true;
    for (const neighbour *to = ring->neighbours; to < ring->neighbours + ring->count; to++) {
        if (!is_line(patch, point, to))
            continue;
        *are_alike &= !count++ || edge_faces(to) == faces;
        faces = edge_faces(to);
    }
    return count;
}

static stratum stratum_of(const patch *patch, local_index point, const one_ring *ring)
{
    bool are_alike;
    const uint32_t lines = count_lines(patch, point, ring, &are_alike);
    if (patch->flags[point] & POINT_CORNER || (lines && (lines != 2 || !are_alike)))
        return STRATUM_CORNER;
    return lines ? STRATUM_LINE : STRATUM_SHEET;
}

/* Only the full link condition looks at these flags, so a junction must be irregular. */
static point_flags junction_flags(const patch *patch, local_index point)
{
    bool is_labelled = false, is_manifold = true, are_alike;
    for (const spoke *face = fan_of(patch, point) + 1; !is_labelled && face < fan_of(patch, point + 1);
         face++)
        is_labelled = labels_differ(patch, fan_of(patch, point), face);
    if (!is_labelled)
        return 0;
    one_ring ring;
    one_ring_of(patch, point, &ring);
    for (const neighbour *to = ring.neighbours; to < ring.neighbours + ring.count; to++)
        is_manifold &= edge_faces(to) <= 2;
    const uint32_t lines = count_lines(patch, point, &ring, &are_alike);
    if (is_manifold) /* with no line between the labels, their regions touch in this point alone */
        return lines ? 0 : POINT_JUNCTION | POINT_CORNER | POINT_IRREGULAR;
    return lines && (lines != 2 || !are_alike) ? POINT_JUNCTION | POINT_CORNER : POINT_JUNCTION;
}

void mark_junctions(patch *patch)
{
    for (local_index point = 0; point < patch->point_count; point++) {
        point_flags *flags = &patch->flags[point];
        *flags &= (point_flags) ~(POINT_JUNCTION | POINT_CORNER);
        if ((*flags & (POINT_SEAM | POINT_LOCKED)) == POINT_SEAM && fan_size(patch, point) <= MAX_FAN)
            *flags |= junction_flags(patch, point);
    }
}

bool keeps_regions(const patch *patch, edge edge, const one_ring *ring_a, const one_ring *ring_b)
{
    const stratum a = stratum_of(patch, edge.a, ring_a), b = stratum_of(patch, edge.b, ring_b);
    if (a == STRATUM_SHEET || b == STRATUM_SHEET)
        return true;
    if ((a == STRATUM_CORNER && b == STRATUM_CORNER) ||
        !is_line(patch, edge.a, one_ring_find(ring_a, edge.b)))
        return false;
    /* Two lines to one neighbour would become one, and the sheet between them would go. */
    for (const neighbour *from_a = ring_a->neighbours; from_a < ring_a->neighbours + ring_a->count;
         from_a++) {
        const neighbour *from_b = one_ring_find(ring_b, from_a->point);
        if (from_b && is_line(patch, edge.a, from_a) && is_line(patch, edge.b, from_b))
            return false;
    }
    return true;
}

uint64_t faces_held_by_corners(const patch *patch)
{
    uint64_t corners = 0;
    for (size_t corner = 0;
         patch->attributes && patch->attributes->has_regions && corner < 3 * (size_t)patch->face_count;
         corner++)
        if (patch->flags[patch->corners[corner]] & POINT_CORNER)
            corners += point_copies(patch, patch->corners[corner]);
    /* Small sheets need points of their own too: a box of 40 grains stopped at 1.25 faces for three corners.
     */
    return corners * 5 / 12;
}
