#include "bake/textured_mesh.h"
#include "bake/atlas.h"
#include "bake/finish.h"
#include "measure/geometry.h"
#include <string.h>

/* Of the side of a square of all the texels. One chart of a whole smooth group would leave its corners empty.
 */
static const double CHART_RADIUS = 0.45;
/* On a scanned house, this spares 6% of the vertices, and the colour error stays within 0.1 dB. */
static const float CRUMPLE_TEXELS = 4;

static void find_open_sides(textured_mesh *textured, const chart_set *charts, arena *arena)
{
    const uint32_t face_count = textured->mesh.face_count;
    textured->open_sides = ARENA_ZEROED(arena, uint8_t, face_count);
    uint32_t *chart_of = ARENA_NO_INDICES(arena, face_count);
    if (arena_failed(arena))
        return;
    for (uint32_t number = 0, at = 0; number < charts->count; number++)
        for (const uint32_t end = at + charts->items[number].face_count; at < end; at++)
            chart_of[charts->faces[at]] = number;
    for (uint32_t side = 0; side < 3 * face_count; side++) {
        const local_index other = charts->neighbours[side];
        const bool is_open = other == NO_INDEX || chart_of[other] != chart_of[side / 3];
        textured->open_sides[side / 3] |= (uint8_t)(is_open << side % 3);
    }
}

/* A shape of one material has no attribute for it. */
static void label_only_material(mesh *textured, const baker *baker)
{
    const attribute *material = layout_find(textured->layout, ATTRIBUTE_MATERIAL, NULL);
    for (local_index v = 0; material->offset >= baker->shape->width && v < textured->vertex_count; v++)
        mesh_row(textured, v)[material->offset].label = 0;
}

bool textured_open(textured_mesh *textured, const baker *baker, const mesh *shape, const float *texels,
                   arena *arena)
{
    const attribute *material = layout_find(shape->layout, ATTRIBUTE_MATERIAL, NULL);
    bool *is_charted = ARENA_NEW(arena, bool, shape->face_count);
    double area = 0, wanted = 0;
    for (size_t face = 0; is_charted && face < shape->face_count; face++) {
        is_charted[face] = is_baked_face(baker, shape, material, face);
        area += is_charted[face] ? face_area(shape, face) : 0;
        wanted += is_charted[face] ? texels[face] : 0;
    }
    const double texel_size = isnormal(area / wanted) ? sqrt(area / wanted) : 0;
    const chart_options options = {is_charted, texel_size > 0 ? texel_size : 1,
                                   (float)fmax(CHART_RADIUS * sqrt(wanted), ATLAS_STEP), .texels = texels,
                                   .crumple_texels = baker->plan.has_normal_maps ? 0 : CRUMPLE_TEXELS};
    chart_set charts;
    packing packing = {.scale = 1};
    page_layout page = {0};
    if (arena_failed(arena) || !charts_grow(&charts, shape, &options, arena) ||
        (charts.count &&
         !pack_charts_unscaled(&packing, &charts, ATLAS_STEP, baker->most_side, &page, arena)))
        return false;
    if (charts.count && !packing.places)
        fail(arena->error, WHITTLE_BAD_INPUT,
             "the mesh is too tangled to bake: %u charts do not fit in one atlas; use --textures keep",
             charts.count);
    atlas atlas;
    if (!atlas_of_packing(&atlas, shape, is_charted, &charts, &packing, page, &baker->layout, arena))
        return false;
    *textured = (textured_mesh){atlas.mesh,
                                page.width,
                                page.height,
                                wanted * packing.scale * packing.scale,
                                texel_size / packing.scale,
                                .is_capped = packing.scale < 1};
    for (uint32_t i = 0; packing.places && i < charts.count; i++) /* a chart that is longer than any atlas */
        textured->is_capped |= packing.places[i].scale < 1;
    label_only_material(&textured->mesh, baker);
    find_open_sides(textured, &charts, arena);
    take_images(textured, baker, arena);
    textured->distances = arena_take_filled(arena, texel_count(textured) + SIMD_WIDTH, 1, UINT8_MAX);
    return !arena_failed(arena);
}

bool textured_finish(textured_mesh *textured, const baker *baker, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const filled_atlas filled = {textured->width, textured->height, textured->blur, textured->distances};
    texel *squares = ARENA_NEW(scratch, texel, texel_count(textured) / 4);
    uint8_t *is_gap = ARENA_NEW(scratch, uint8_t, texel_count(textured) / 4);
    for (uint32_t map = 0; map < baker->plan.map_count && !arena_failed(scratch); map++)
        SIMD_PICK(finish_image)(&filled, textured->images[map], squares, is_gap);
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}

bool textured_shape(const mesh *textured, const baker *baker, mesh *shape, arena *arena)
{
    if (!mesh_copy_as(shape, textured, baker->shape, baker->shape->width, arena))
        return false;
    const attribute *texcoord = layout_find(baker->shape, ATTRIBUTE_TEXCOORD, NULL),
                    *material = layout_find(baker->shape, ATTRIBUTE_MATERIAL, NULL);
    for (local_index v = 0; texcoord && material && v < shape->vertex_count; v++)
        if (mesh_row(shape, v)[material->offset].label < baker->plan.baked_groups)
            memset(mesh_row(shape, v) + texcoord->offset, 0, texcoord->width * sizeof(attribute_word));
    return weld_equal_vertices(shape, arena);
}
