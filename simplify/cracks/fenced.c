/* A crack that is half zipped often overlaps at its tip, so joins are judged together, once all are made. */
#include "simplify/cracks/fenced.h"

bool lock_offending_joins(mesh *cluster, const boundary *boundary, const surroundings *around, bool gives_up,
                          arena *scratch)
{
    const mesh *joined = &boundary->mesh;
    const size_t corners = 3 * (size_t)joined->face_count;
    bool *faces = ARENA_ZEROED(scratch, bool, joined->face_count),
         *points = ARENA_ZEROED(scratch, bool, joined->vertex_count);
    if (!boundary->joins || arena_failed(scratch))
        return false;
    for (size_t corner = 0; corner < corners; corner++)
        faces[corner / 3] |= boundary->joined[corner_point(boundary, corner)];
    if (!keep_offenders(joined, around, faces, scratch))
        return false;
    for (size_t corner = 0; corner < corners; corner++)
        points[corner_point(boundary, corner)] |=
            faces[corner / 3] && boundary->joined[corner_point(boundary, corner)];
    for (local_index v = 0; v < cluster->vertex_count; v++)
        if (gives_up || points[boundary->point_of[v]])
            cluster->vertices[v].tag |= VERTEX_LOCKED | VERTEX_SHARED;
    return true;
}
