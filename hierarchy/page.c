#include "hierarchy/page.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include <string.h>

double largest_error(meshlet_list meshlets)
{
    double largest = 0;
    for (uint32_t i = 0; i < meshlets.count; i++)
        largest = fmax(largest, meshlet_error(meshlets.items[i]));
    return largest;
}

const keyed *order_by_source(meshlet_list meshlets, arena *arena)
{
    keyed *order = ARENA_NEW(arena, keyed, 2 * (size_t)meshlets.count);
    for (uint32_t i = 0; order && i < meshlets.count; i++) {
        const group_record *source = &meshlets.items[i]->source;
        order[i] = (keyed){source->size ? source->offset : UINT64_MAX, i};
    }
    if (order)
        sort_keyed(order, order + meshlets.count, meshlets.count);
    return order;
}

/* With room to spare, so that a reader's rounding cannot make a group seem finer than its source. */
static float rounded_up(double value)
{
    return (float)(value * (1 + 0x1p-20));
}

typedef struct sphere {
    double center[3], radius;
} sphere;

static void include_box(group_record *group, const int32_t lower[3], const int32_t upper[3])
{
    for (int axis = 0; axis < 3; axis++) {
        group->lower[axis] = lower[axis] < group->lower[axis] ? lower[axis] : group->lower[axis];
        group->upper[axis] = upper[axis] > group->upper[axis] ? upper[axis] : group->upper[axis];
    }
}

static sphere *include_meshlets(group_record *group, meshlet_list meshlets, sphere *spheres)
{
    for (uint32_t i = 0; i < meshlets.count; i++) {
        const meshlet_record *record = &meshlets.items[i]->record;
        include_box(group, record->lower, record->upper);
        *spheres++ =
            (sphere){{meshlet_middle(record, 0), meshlet_middle(record, 1), meshlet_middle(record, 2)},
                     record->radius};
    }
    return spheres;
}

static void enclose(group_record *group, const sphere *spheres, const sphere *end)
{
    box reach = box_empty();
    for (const sphere *at = spheres; at < end; at++) {
        const double *c = at->center, r = at->radius;
        box_include(&reach, (double[3]){c[0] - r, c[1] - r, c[2] - r});
        box_include(&reach, (double[3]){c[0] + r, c[1] + r, c[2] + r});
    }
    for (int axis = 0; axis < 3; axis++)
        group->center[axis] = (int32_t)((reach.lower[axis] + reach.upper[axis]) / 2);
    double radius = 0;
    for (const sphere *at = spheres; at < end; at++) {
        const double x = at->center[0] - group->center[0], y = at->center[1] - group->center[1],
                     z = at->center[2] - group->center[2];
        radius = fmax(radius, sqrt(x * x + y * y + z * z) + at->radius);
    }
    group->radius = rounded_up(radius + 1);
}

static void bound_group(page_record *page, meshlet_list members, meshlet_list made, arena *scratch)
{
    sphere *spheres = ARENA_NEW(scratch, sphere, (size_t)members.count + made.count + page->source_count);
    if (!spheres)
        return;
    group_record *group = &page->group;
    memcpy(group->lower, members.items[0]->record.lower, sizeof group->lower);
    memcpy(group->upper, members.items[0]->record.upper, sizeof group->upper);
    sphere *end = include_meshlets(group, made, include_meshlets(group, members, spheres));
    for (const group_record *source = page->sources; source < page->sources + page->source_count; source++) {
        include_box(group, source->lower, source->upper);
        *end++ = (sphere){{source->center[0], source->center[1], source->center[2]}, source->radius};
    }
    enclose(group, spheres, end);
}

/* `order` has the members, sorted by their sources' offsets. */
static void list_sources(page_record *page, meshlet_list members, const keyed *order)
{
    for (uint32_t i = 0; i < members.count && order[i].key != UINT64_MAX; i++) {
        if (i == 0 || order[i].key != order[i - 1].key)
            page->sources[page->source_count++] = members.items[order[i].value]->source;
        page->sources[page->source_count - 1].held++;
    }
}

/* The geometry starts `gap` bytes after the records. Gives where it ends. */
static char *add_meshlets(page_record *page, meshlet_list members, const keyed *order, size_t gap)
{
    meshlet_record *records = (meshlet_record *)(page->sources + page->source_count);
    char *end = (char *)(records + members.count) + gap;
    for (uint32_t i = 0, source = 0; i < members.count; i++) {
        const meshlet *member = members.items[order[i].value];
        source += i > 0 && order[i].key != order[i - 1].key;
        records[i] = member->record;
        records[i].source = order[i].key == UINT64_MAX ? NO_SOURCE : (uint16_t)source;
        records[i].geometry = (uint32_t)(end - (char *)page);
        end = mempcpy(end, member->geometry, member->record.geometry);
    }
    page->meshlet_count = (uint16_t)members.count;
    return end;
}

/* The images start at `end`. Gives where they end. */
static char *add_appearance(page_record *page, meshlet_list members, const keyed *order,
                            const page_look *look, char *end)
{
    appearance_record *record = (appearance_record *)page_appearance(page);
    float *of_sources = (float *)(record->images + look->map_count);
    double largest = 0;
    for (uint32_t source = 0, first = 0; source < page->source_count; first += page->sources[source++].held) {
        of_sources[source] = members.items[order[first].value]->visual_error;
        largest = fmax(largest, of_sources[source]);
    }
    record->visual_error = fmaxf(page->group.error, rounded_up(fmax(largest, look->visual_error)));
    if (!look->atlas || !look->atlas->width)
        return end;
    record->texel_size = (float)look->atlas->texel_size;
    record->width = (uint16_t)look->atlas->width;
    record->height = (uint16_t)look->atlas->height;
    for (uint32_t map = 0; map < look->map_count; map++) {
        record->images[map] = (image_record){(uint32_t)(end - (char *)page), (uint32_t)look->files[map].size};
        end = mempcpy(end, look->files[map].bytes, look->files[map].size);
    }
    return end;
}

page_record *page_make(meshlet_list members, meshlet_list made, double error, const page_look *look,
                       uint32_t level, arena *arena)
{
    if (members.count >= NO_SOURCE || made.count > UINT16_MAX)
        fail(arena->error, WHITTLE_BAD_INPUT, "the mesh is too tangled: a group needs %u meshlets",
             members.count);
    size_t room = sizeof(page_record) + PAGE_PADDING;
    for (uint32_t i = 0; i < members.count; i++)
        room += meshlet_size(members.items[i]);
    for (uint32_t map = 0; look && map < look->map_count; map++)
        room += look->files[map].size;
    room += look ? appearance_size(look->map_count, members.count) + 8 : 0;
    page_record *page = arena_take_zeroed(arena, 1, room);
    const keyed *order = order_by_source(members, arena);
    if (arena_failed(arena))
        return NULL;
    list_sources(page, members, order);
    char *end =
        add_meshlets(page, members, order, look ? appearance_size(look->map_count, page->source_count) : 0);
    bound_group(page, members, made, arena);
    page->level = level;
    page->group.error = rounded_up(fmax(largest_error(members), error));
    page->group.made = (uint16_t)made.count;
    end = look ? add_appearance(page, members, order, look, end) : end;
    page->group.size = (uint32_t)round_up((size_t)(end - (char *)page) + PAGE_PADDING, 8);
    return arena_failed(arena) ? NULL : page;
}
