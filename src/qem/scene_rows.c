#include "qem/scene_rows.h"

bool stays_with_point(const mesh *mesh, const attribute *attribute, const local_index *points)
{
    if (!layout_is_scene(mesh->layout) ||
        !(KIND_BIT(attribute->kind) & (KIND_BIT(ATTRIBUTE_PART) | KIND_BIT(ATTRIBUTE_MATERIAL) |
                                       KIND_BIT(ATTRIBUTE_COPIES) | KIND_BIT(ATTRIBUTE_PIN))))
        return false;
    for (local_index v = 0; v < mesh->vertex_count; v++)
        if (mesh_row(mesh, v)[attribute->offset].label != mesh_row(mesh, points[v])[attribute->offset].label)
            return false;
    return true;
}

static uint32_t *column_of(const mesh *mesh, const attribute *attribute, arena *arena)
{
    uint32_t *labels = ARENA_NEW(arena, uint32_t, mesh->vertex_count);
    for (local_index v = 0; labels && v < mesh->vertex_count; v++)
        labels[v] = mesh_row(mesh, v)[attribute->offset].label;
    return labels;
}

bool scene_rows_load(patch *patch, const mesh *mesh, const local_index *points, arena *arena)
{
    const layout *layout = mesh->layout;
    patch->labels = ARENA_NEW(arena, point_label, layout->count);
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        if (at->kind == ATTRIBUTE_COPIES)
            patch->copies = column_of(mesh, at, arena);
        if (patch->labels && stays_with_point(mesh, at, points))
            patch->labels[patch->label_count++] = (point_label){at->offset, column_of(mesh, at, arena)};
        for (local_index v = 0; at->kind == ATTRIBUTE_PIN && v < mesh->vertex_count; v++)
            patch->flags[v] |= mesh_row(mesh, v)[at->offset].label ? POINT_LOCKED : 0;
    }
    return !arena_failed(arena);
}

void patch_count_repeats(patch *patch)
{
    patch->repeats = 0;
    for (size_t face = 0; face < patch->face_count; face++)
        patch->repeats += point_copies(patch, patch->corners[3 * face]) - 1;
}

void scene_rows_store(const patch *patch, mesh *mesh)
{
    for (const point_label *at = patch->labels; at < patch->labels + patch->label_count; at++)
        for (size_t corner = 0; corner < 3 * (size_t)patch->face_count; corner++)
            mesh_row(mesh, mesh->corners[corner])[at->offset].label =
                at->values[patch->sources[patch->corners[corner]]];
}
