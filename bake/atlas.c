#include "bake/atlas.h"
#include "bake/vectors.h"
#include "mesh/sort.h"
#include <string.h>

/* Of a page's texels, roughly; the rest are gutters and gaps. */
static const double USED_SHARE = 0.65;

page_layout pages_for(uint64_t texels)
{
    const uint64_t most = (uint64_t)MOST_PAGE_SIDE * MOST_PAGE_SIDE,
                   count = texels > most ? (texels - 1) / most + 1 : 1;
    const uint32_t each = (uint32_t)(texels < 16 ? 16 : texels / count);
    /* JPEG's blocks are 16 texels wide. */
    const uint32_t side = (uint32_t)sqrt(each), step = side >= 256 ? 16 : side >= 32 ? 4 : 1;
    const uint32_t width = (side + step - 1) / step * step, height = each / width / step * step;
    return (page_layout){(uint32_t)count, width, height < width ? height : width};
}

void add_atlas_attribute(task *task, layout *layout, attribute_kind kind, const char *name, uint32_t width)
{
    if (!layout_find(layout, kind, NULL) &&
        !layout_add(layout, kind, name, kind == ATTRIBUTE_MATERIAL ? SCALAR_UINT32 : SCALAR_FLOAT32, width))
        fail(&task->error, WHITTLE_BAD_INPUT, "the mesh has too many attributes to take a new atlas as well");
}

typedef struct unwrapper {
    const mesh *mesh;
    atlas *atlas;
    page_layout pages;
    const attribute *texcoord, *normal, *tangent;
    uint32_t *numbers; /* for each old vertex, its latest new one, plus 1 */
} unwrapper;

/* The new vertex for a corner. Those from `first` on are its chart's own. */
static local_index split_corner(unwrapper *unwrapper, size_t corner, local_index first)
{
    const mesh *old = unwrapper->mesh;
    mesh *split = &unwrapper->atlas->mesh;
    const local_index v = old->corners[corner];
    if (unwrapper->numbers[v] <= first) {
        const local_index added = split->vertex_count++;
        split->vertices[added] = old->vertices[v];
        if (unwrapper->numbers[v]) {
            split->vertices[added].tag |= VERTEX_SHARED;
            split->vertices[unwrapper->numbers[v] - 1].tag |= VERTEX_SHARED;
        }
        default_row(split->layout, mesh_row(split, added));
        memcpy(mesh_row(split, added), mesh_row(old, v), old->layout->width * sizeof(attribute_word));
        unwrapper->numbers[v] = added + 1;
    }
    return split->corners[corner] = unwrapper->numbers[v] - 1;
}

/* U rises where the surface meets a plane of constant V. `up` is across those planes. */
static void set_tangent(const unwrapper *unwrapper, const double up[3], attribute_word *row)
{
    const attribute_word *given = row + unwrapper->normal->offset;
    const double normal[3] = {given[0].real, given[1].real, given[2].real};
    double tangent[3];
    cross3(up, normal, tangent);
    if (normalize3(tangent) < 1e-4)
        perpendicular3(normal, tangent);
    for (uint32_t word = 0; word < 4; word++)
        row[unwrapper->tangent->offset + word].real = word < 3 ? (float)tangent[word] : 1;
}

static void unwrap_chart(unwrapper *unwrapper, const chart_set *charts, const chart *chart,
                         const placement *place)
{
    mesh *split = &unwrapper->atlas->mesh;
    const local_index first = split->vertex_count;
    for (uint32_t i = chart->first_face; i < chart->first_face + chart->face_count; i++) {
        unwrapper->atlas->pages[charts->faces[i]] = place->page;
        for (size_t corner = 0; corner < 3; corner++) {
            attribute_word *row =
                mesh_row(split, split_corner(unwrapper, 3 * (size_t)charts->faces[i] + corner, first));
            const point2 at = place_point(place, charts->triangles[i].at[corner]);
            row[unwrapper->texcoord->offset].real = at.x / (float)unwrapper->pages.width;
            row[unwrapper->texcoord->offset + 1].real = at.y / (float)unwrapper->pages.height;
        }
    }
    double up[3];
    for (int axis = 0; axis < 3; axis++)
        up[axis] = chart->axes[place->turns & 1 ? 0 : 1][axis] * (place->turns & 2 ? -1 : 1);
    normalize3(up);
    for (local_index v = first; unwrapper->tangent && v < split->vertex_count; v++)
        set_tangent(unwrapper, up, mesh_row(split, v));
}

/* Faces that keep their coordinates need tangents that follow those. */
static void keep_face(unwrapper *unwrapper, size_t face)
{
    mesh *split = &unwrapper->atlas->mesh;
    unwrapper->atlas->pages[face] = NO_INDEX;
    for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
        split_corner(unwrapper, corner, 0);
    const triangle2 texcoords = face_texcoords(split, face, unwrapper->texcoord);
    double right[3], up[3];
    texture_axes(split, face, texcoords.at, right, up);
    for (size_t corner = 0; unwrapper->tangent && corner < 3; corner++) {
        attribute_word *row = mesh_row(split, split->corners[3 * face + corner]);
        double normal[3], across[3];
        face_normal(split, face, normal);
        cross3(normal, right, across);
        normalize3(across);
        set_tangent(unwrapper, across, row);
        row[unwrapper->tangent->offset + 3].real = dot3(across, up) < 0 ? -1 : 1;
    }
}

/* One for each vertex that the uncharted faces use, and for each that a chart does. */
static uint32_t count_vertices(const mesh *mesh, const chart_set *charts, uint32_t *last_charts)
{
    uint32_t count = 0, charted = 0;
    for (uint32_t number = 1; number <= charts->count; number++) {
        for (const uint32_t end = charted + charts->items[number - 1].face_count; charted < end; charted++) {
            for (size_t corner = 0; corner < 3; corner++) {
                uint32_t *last = &last_charts[mesh->corners[3 * (size_t)charts->faces[charted] + corner]];
                count += *last != number;
                *last = number;
            }
        }
    }
    memset(last_charts, 0, mesh->vertex_count * sizeof *last_charts);
    return count + (charted < mesh->face_count ? mesh->vertex_count : 0);
}

/* Where a few faces have nearly all the area, as a backdrop or a ground plane has, one scale would leave the
 * subject no texels. So the area up to that of the median face gets at least a sixteenth of them. Gives the
 * counted area of all. */
static double weigh_areas(const mesh *mesh, chart_options *options, arena *arena)
{
    enum { MOST_SURPLUS = 15 };
    const arena_mark mark = arena_save(arena);
    keyed *areas = ARENA_NEW(arena, keyed, 2 * (size_t)mesh->face_count);
    size_t count = 0;
    double total = 0, full = 0;
    for (size_t face = 0; areas && face < mesh->face_count; face++) {
        const double area = options->is_charted[face] ? face_area(mesh, face) : 0;
        total += area;
        areas[count].value = face;
        memcpy(&areas[count].key, &area, sizeof area); /* its bits rise with it */
        count += area > 0;
    }
    if (count) {
        sort_keyed(areas, areas + count, count);
        options->full_area = face_area(mesh, areas[count / 2].value);
    }
    for (size_t i = 0; i < count; i++)
        full += fmin(face_area(mesh, areas[i].value), options->full_area);
    arena_restore(arena, mark);
    const bool is_uneven = total - full > MOST_SURPLUS * full;
    options->surplus_share = is_uneven ? MOST_SURPLUS * full / (total - full) : 1;
    return is_uneven ? (MOST_SURPLUS + 1) * full : total;
}

bool atlas_of_packing(atlas *atlas, const mesh *mesh, const bool *is_charted, const chart_set *charts,
                      const packing *packing, page_layout pages, const layout *layout, arena *arena)
{
    unwrapper unwrapper = {mesh,
                           atlas,
                           pages,
                           layout_find(layout, ATTRIBUTE_TEXCOORD, NULL),
                           layout_find(layout, ATTRIBUTE_NORMAL, NULL),
                           layout_find(layout, ATTRIBUTE_TANGENT, NULL),
                           ARENA_ZEROED(arena, uint32_t, mesh->vertex_count)};
    *atlas =
        (struct atlas){.pages = ARENA_NEW(arena, uint32_t, mesh->face_count), .chart_count = charts->count};
    if (arena_failed(arena) ||
        !mesh_allocate(&atlas->mesh, layout, count_vertices(mesh, charts, unwrapper.numbers),
                       mesh->face_count, arena))
        return false;
    atlas->mesh.vertex_count = 0;
    atlas->mesh.error = mesh->error;
    for (size_t face = 0; face < mesh->face_count; face++)
        if (!is_charted[face])
            keep_face(&unwrapper, face);
    for (uint32_t i = 0; i < charts->count && packing->places; i++)
        unwrap_chart(&unwrapper, charts, &charts->items[i], &packing->places[i]);
    return true;
}

bool atlas_make(atlas *atlas, const mesh *mesh, const bool *is_charted, page_layout pages,
                const layout *layout, arena *arena)
{
    chart_options options = {is_charted, .most_radius = 0.45f * (float)pages.height,
                             .ends_at_creases = layout_find(layout, ATTRIBUTE_TANGENT, NULL) != NULL};
    const double area = weigh_areas(mesh, &options, arena);
    const double texel_size = sqrt(area / (USED_SHARE * pages.count * pages.width * pages.height));
    options.texel_size = isnormal(texel_size) ? texel_size : 1;
    chart_set charts;
    packing packing = {.scale = 1};
    if (!charts_grow(&charts, mesh, &options, arena) ||
        (charts.count && !pack_charts(&packing, &charts, pages, arena)))
        return false;
    if (charts.count && !packing.places)
        fail(arena->error, WHITTLE_BAD_OPTIONS,
             "there are too few texels: %u charts do not fit in %u x %u; allow more with --texels, or ask "
             "for fewer triangles",
             charts.count, pages.width, pages.height);
    const bool is_made = atlas_of_packing(atlas, mesh, is_charted, &charts, &packing, pages, layout, arena);
    atlas->texel_size = options.texel_size / packing.scale;
    return is_made;
}
