#include "load/generate/atlas.h"
#include "measure/geometry.h"
#include <inttypes.h>
#include <math.h>

/* A block is 8 by 8 slots. A chart takes a square of 1, 2, 4 or 8 slots a side; assigned in Morton order
 * from the largest down, these leave no gaps. */
enum { TOP_LEVEL = 3, SLOTS_ACROSS = 1 << TOP_LEVEL, BLOCK_SLOTS = SLOTS_ACROSS * SLOTS_ACROSS };
enum { FACES_PER_SLOT = 14, LEAST_BLOCK_SIDE = 4 * SLOTS_ACROSS };

typedef struct chart {
    uint32_t first, count; /* in the list of faces by chart */
    uint32_t slot, level;
} chart;

typedef struct packed_tile {
    scan_tile tile;
    chart *charts;
    uint32_t *faces; /* by chart */
    uint32_t block_count;
} packed_tile;

static bool pack_tile(const atlas *atlas, uint64_t index, arena *arena, packed_tile *packed)
{
    const scan_tile *tile = &packed->tile;
    if (!scan_make_tile(atlas->scan, index, &atlas->layout, arena, &packed->tile))
        return false;
    chart *charts = packed->charts = ARENA_ZEROED(arena, chart, tile->chart_count);
    packed->faces = ARENA_NEW(arena, uint32_t, tile->mesh.face_count);
    if (arena_failed(arena))
        return false;
    for (uint32_t face = 0; face < tile->mesh.face_count; face++)
        charts[tile->charts[face]].count++;
    uint32_t faces = 0, slots = 0;
    for (chart *at = charts; at < charts + tile->chart_count; at++) {
        at->first = faces += at->count;
        while (at->level < TOP_LEVEL && at->count > (uint32_t)FACES_PER_SLOT << 2 * at->level)
            at->level++;
    }
    for (uint32_t face = tile->mesh.face_count; face--;)
        packed->faces[--charts[tile->charts[face]].first] = face;
    for (uint32_t level = TOP_LEVEL + 1; level--;)
        for (chart *at = charts; at < charts + tile->chart_count; at++)
            if (at->count && at->level == level) {
                at->slot = slots;
                slots += 1u << 2 * level;
            }
    packed->block_count = (slots + BLOCK_SLOTS - 1) / BLOCK_SLOTS;
    return true;
}

static uint64_t block_count(const atlas *atlas)
{
    return atlas->first_blocks[atlas->scan->plan.tile_count];
}

whittle_status atlas_plan(atlas *atlas, task *task, const scan *scan, uint64_t texels)
{
    *atlas = (struct atlas){.scan = scan};
    layout_add(&atlas->layout, ATTRIBUTE_TEXCOORD, "texcoord", SCALAR_FLOAT32, 2);
    layout_add(&atlas->layout, ATTRIBUTE_MATERIAL, "material", SCALAR_UINT32, 1);
    const uint64_t count = scan->plan.tile_count;
    atlas->first_blocks = ARENA_ZEROED(&task->scratch, uint64_t, count + 1);
    packed_tile packed;
    for (work_loop tile = loop_own_share(task, count, 1, WHOLE_STAGE); loop_next(&tile);)
        if (pack_tile(atlas, tile.index, &task->scratch, &packed))
            atlas->first_blocks[tile.index + 1] = packed.block_count;
    comm_sum(&task->comm, atlas->first_blocks, count + 1);
    if (task_failed(task))
        return task->error.status;
    for (uint64_t index = 0; index < count; index++)
        atlas->first_blocks[index + 1] += atlas->first_blocks[index];
    const uint64_t blocks = block_count(atlas);
    const uint64_t least = blocks * LEAST_BLOCK_SIDE * LEAST_BLOCK_SIDE,
                   most = blocks * PAGE_SIDE * PAGE_SIDE;
    if (texels < least || texels > most)
        return fail(&task->error, WHITTLE_BAD_OPTIONS,
                    "cannot make an atlas of %" PRIu64 " texels; for this scan the limits are %" PRIu64
                    " and %" PRIu64,
                    texels, least, most);
    atlas->block_side = (uint32_t)round(sqrt((double)texels / (double)blocks));
    atlas->gutter = atlas->block_side < 2 * BLOCK_SLOTS ? 1 : 2;
    const uint32_t most_columns = PAGE_SIDE / atlas->block_side;
    atlas->columns = (uint32_t)fmin(most_columns, ceil(sqrt((double)blocks)));
    atlas->page_count = (uint32_t)((blocks - 1) / (atlas->columns * atlas->columns) + 1);
    return WHITTLE_OK;
}

atlas_page atlas_page_at(const atlas *atlas, uint32_t page)
{
    const uint64_t full = atlas->columns * atlas->columns, left = block_count(atlas) - page * full;
    const uint32_t count = (uint32_t)(left < full ? left : full), rows = (count - 1) / atlas->columns + 1;
    return (atlas_page){
        atlas->columns * atlas->block_side, rows * atlas->block_side, {page * full, page * full + count}};
}

/* Two unit axes in the chart's mean plane. They lie near the lattice's, so that the chart fills its square.
 */
static void chart_axes(const packed_tile *packed, const chart *chart, double axes[2][3])
{
    double normal[3] = {0}, across[3] = {0}, term[3];
    for (uint32_t i = chart->first; i < chart->first + chart->count; i++) {
        face_normal(&packed->tile.mesh, packed->faces[i], term);
        for (int axis = 0; axis < 3; axis++)
            normal[axis] += term[axis];
    }
    const int lesser = fabs(normal[0]) < fabs(normal[1]) ? 0 : 1;
    across[fabs(normal[lesser]) < fabs(normal[2]) ? lesser : 2] = 1;
    cross3(across, normal, axes[0]);
    cross3(normal, axes[0], axes[1]);
    for (int side = 0; side < 2; side++) {
        const double length = sqrt(dot3(axes[side], axes[side]));
        for (int axis = 0; axis < 3; axis++)
            axes[side][axis] /= length;
    }
}

/* Every second bit of a Morton code within a block. */
static uint32_t morton_axis(uint32_t code)
{
    return (code & 1) | (code >> 1 & 2) | (code >> 2 & 4);
}

/* Projects the chart's vertices, which are those of `textured` from `first` on, into its square. */
static void map_chart(const atlas *atlas, const packed_tile *packed, const chart *chart, mesh *textured,
                      local_index first)
{
    const uint64_t block = atlas->first_blocks[packed->tile.place.index] + chart->slot / BLOCK_SLOTS;
    const uint32_t page_number = (uint32_t)(block / (atlas->columns * atlas->columns));
    const atlas_page page = atlas_page_at(atlas, page_number);
    const uint32_t on_page = (uint32_t)(block - page.blocks.begin);
    double axes[2][3];
    chart_axes(packed, chart, axes);
    for (int side = 0; side < 2; side++) {
        const uint32_t slot = SLOTS_ACROSS * (side ? on_page / atlas->columns : on_page % atlas->columns) +
                              morton_axis(chart->slot >> side);
        const uint32_t from = slot * atlas->block_side / SLOTS_ACROSS + atlas->gutter;
        const uint32_t to = (slot + (1u << chart->level)) * atlas->block_side / SLOTS_ACROSS - atlas->gutter;
        double low = INFINITY, high = -INFINITY;
        for (local_index v = first; v < textured->vertex_count; v++) {
            const double along = dot3(textured->vertices[v].position, axes[side]);
            low = along < low ? along : low;
            high = along > high ? along : high;
        }
        for (local_index v = first; v < textured->vertex_count; v++) {
            const double share = (dot3(textured->vertices[v].position, axes[side]) - low) / (high - low);
            mesh_row(textured, v)[WORD_U + side].real =
                (float)((from + share * (to - from)) / (side ? page.height : page.width));
            mesh_row(textured, v)[WORD_PAGE].label = page_number;
        }
    }
}

bool atlas_make_tile(const atlas *atlas, uint64_t index, arena *arena, mesh *textured)
{
    packed_tile packed;
    if (!pack_tile(atlas, index, arena, &packed))
        return false;
    const mesh *plain = &packed.tile.mesh;
    local_index *wedges = ARENA_NO_INDICES(arena, plain->vertex_count); /* the latest of each vertex */
    if (!mesh_allocate(textured, &atlas->layout, 3 * plain->face_count, plain->face_count, arena))
        return false;
    textured->vertex_count = 0;
    for (const chart *at = packed.charts; at < packed.charts + packed.tile.chart_count; at++) {
        const local_index first = textured->vertex_count;
        for (size_t i = 3 * (size_t)at->first; i < 3 * (size_t)(at->first + at->count); i++) {
            const size_t corner = 3 * (size_t)packed.faces[i / 3] + i % 3;
            const local_index v = plain->corners[corner], earlier = wedges[v];
            if (earlier == NO_INDEX || earlier < first) {
                wedges[v] = textured->vertex_count++;
                textured->vertices[wedges[v]] = plain->vertices[v];
                if (earlier != NO_INDEX)
                    textured->vertices[wedges[v]].tag = textured->vertices[earlier].tag |= VERTEX_SHARED;
            }
            textured->corners[corner] = wedges[v];
        }
        if (at->count)
            map_chart(atlas, &packed, at, textured, first);
    }
    return true;
}
