#include "load/rows.h"
#include "io/words.h"
#include "measure/geometry.h"
#include <string.h>

static bool are_alike(const attribute *a, const attribute *b)
{
    return a->kind == b->kind && is_face_data(a) == is_face_data(b) && a->components == b->components &&
           (!is_named_data(a) || !strcmp(a->name, b->name));
}

/* The index in `all` of an attribute of `from`; `all->count` if it has none. */
static uint32_t counterpart(const layout *from, const attribute *wanted, const layout *all)
{
    uint32_t earlier_alike = 0, index = 0;
    for (const attribute *earlier = from->attributes; earlier < wanted; earlier++)
        earlier_alike += are_alike(earlier, wanted);
    for (; index < all->count; index++)
        if (are_alike(&all->attributes[index], wanted) && earlier_alike-- == 0)
            break;
    return index;
}

static scalar_type wider_type(scalar_type a, scalar_type b)
{
    const scalar_type later = a > b ? a : b, earlier = a > b ? b : a;
    const bool earlier_signed = earlier == SCALAR_INT8 || earlier == SCALAR_INT16;
    return earlier_signed && (later == SCALAR_UINT8 || later == SCALAR_UINT16) ? SCALAR_INT32 : later;
}

/* Leaves the offsets for later, since widths may still grow. */
static bool include_layout(layout *found, const layout *from)
{
    for (const attribute *at = from->attributes; at < from->attributes + from->count; at++) {
        const uint32_t index = counterpart(from, at, found);
        if (index == MAX_ATTRIBUTES)
            return false;
        attribute *known = &found->attributes[index];
        if (index == found->count)
            found->attributes[found->count++] = *at;
        known->width = at->width > known->width ? at->width : known->width;
        known->per_face &= at->per_face;
        known->stored = wider_type(known->stored, at->stored);
    }
    return true;
}

bool unite_layouts(loader *loader)
{
    layout found = {0};
    bool fits = true;
    const loaded_file *file = loader->files;
    for (uint32_t i = 0; fits && i < loader->file_count; i++) {
        file = &loader->files[i];
        for (int place = 0; fits && place < PLACE_COUNT; place++)
            fits = include_layout(&found, &loader->layouts[file->layouts][place]);
    }
    for (uint32_t i = 0; fits && i < found.count; i++) {
        const attribute *at = &found.attributes[i];
        layout *all = is_face_field(at) ? &loader->face_layout : &loader->layout;
        const uint32_t offset = all->width;
        fits = layout_add(all, at->kind, at->name, at->stored, at->width) != NULL;
        if (fits) {
            all->attributes[all->count - 1] = *at;
            all->attributes[all->count - 1].offset = offset;
        }
    }
    if (!fits)
        fail(&loader->task->error, WHITTLE_BAD_INPUT,
             "%s: the inputs have more attributes than the limit of %d", file->path, MAX_ATTRIBUTES);
    return fits;
}

void map_layout(const layout *from, const layout *all, row_map *map)
{
    map->width = from->width;
    map->count = 0;
    for (const attribute *at = from->attributes; at < from->attributes + from->count; at++) {
        const uint32_t index = counterpart(from, at, all);
        for (uint32_t word = 0; index < all->count && word < at->width; word++, map->count++) {
            map->words[map->count].from = (uint16_t)(at->offset + word);
            map->words[map->count].to = (uint16_t)(all->attributes[index].offset + word);
            map->words[map->count].finite = at->kind != ATTRIBUTE_FIELD && !holds_labels(at->kind);
        }
    }
}

void map_labels(const loader *loader, const loaded_file *file, mesh *chunk)
{
    const layout *layout = chunk->layout;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        const bool is_group = is_face_data(at) && !strcmp(at->name, GROUP_ATTRIBUTE);
        const label_range range = is_group                         ? file->groups
                                  : at->kind == ATTRIBUTE_MATERIAL ? file->materials
                                                                   : (label_range){0};
        for (local_index v = 0; range.count && v < chunk->vertex_count; v++) {
            uint32_t *label = &mesh_row(chunk, v)[at->offset].label;
            *label = *label < range.count ? loader->labels[range.first + *label] : *label;
        }
    }
}

static bool lacks_normal(const mesh *chunk, const attribute *normal, local_index v)
{
    const attribute_word *words = mesh_row(chunk, v) + normal->offset;
    return words[0].real == 0 && words[1].real == 0 && words[2].real == 0;
}

static void sum_face_normals(const mesh *chunk, const local_index *points, double (*sums)[3])
{
    for (size_t face = 0; face < chunk->face_count; face++) {
        double normal[3];
        face_normal(chunk, face, normal);
        for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                sums[points[chunk->corners[corner]]][axis] += normal[axis];
    }
}

bool make_unit_normals(mesh *chunk, arena *scratch)
{
    const attribute *normal = layout_find(chunk->layout, ATTRIBUTE_NORMAL, NULL);
    bool lacking = false;
    for (local_index v = 0; normal && v < chunk->vertex_count; v++)
        lacking |= !normalize_words(mesh_row(chunk, v) + normal->offset);
    if (!lacking)
        return true;
    const local_index *points = mesh_points(chunk, scratch);
    double(*sums)[3] = arena_take_zeroed(scratch, chunk->vertex_count, sizeof *sums);
    if (arena_failed(scratch))
        return false;
    sum_face_normals(chunk, points, sums);
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        if (!lacks_normal(chunk, normal, v))
            continue;
        const double *sum = sums[points[v]], length = sqrt(dot3(sum, sum));
        for (uint32_t axis = 0; axis < 3; axis++)
            mesh_row(chunk, v)[normal->offset + axis].real =
                (float)(length > 0 ? sum[axis] / length : axis == 2);
    }
    return true;
}
