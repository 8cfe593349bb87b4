#include "bake/unwrap.h"
#include "bake/atlas.h"
#include "measure/geometry.h"
#include "merge/normals.h"
#include "mesh/distinct.h"
#include "mesh/grow.h"
#include "mesh/packed.h"
#include "partition/scatter.h"
#include <string.h>

/* Each cluster is at least one page, and so one draw call. With many texels, clusters shrink to about two
 * pages: a page then shows one neighbourhood, and needs few of the input's clusters and images. */
enum { MOST_CLUSTER_TRIANGLES = 1 << 16, LEAST_CLUSTER_TRIANGLES = 1 << 10, CLUSTER_TEXELS = 24 << 20 };
/* Of the texels go by the count of faces and not by area, since small faces need gutters too. More do
 * where a cluster of little area would have no room for its charts. */
static const double SHARE_BY_FACES = 0.1;
/* Of 75 degrees. A normal map can bend the shading back, and every crease is a border between charts. */
static const float MAPPED_CREASE_COSINE = 0.26f;

typedef struct unwrapping {
    task *task;
    const bake_plan *plan;
    page_table *table;
    const attribute *group, *material; /* of the shape, or NULL; and of the result */
    double (*sizes)[2];                /* by cluster: the area and the count of the faces that are baked */
    page_layout *layouts;              /* by cluster, as are */
    uint32_t *first_pages;
    double *texel_sizes; /* by page */
    keyed *used;         /* this rank's labels */
    size_t used_count, used_capacity;
} unwrapping;

static uint32_t group_of(const unwrapping *unwrapping, const mesh *mesh, size_t face)
{
    return unwrapping->group ? mesh_row(mesh, mesh->corners[3 * face])[unwrapping->group->offset].label : 0;
}

static void measure_cluster(work_unit *unit, void *context)
{
    const unwrapping *unwrapping = context;
    double *size = unwrapping->sizes[unit->cluster];
    for (size_t face = 0; face < unit->mesh.face_count; face++) {
        const bool is_baked = group_of(unwrapping, &unit->mesh, face) < unwrapping->plan->baked_groups;
        size[0] += is_baked ? face_area(&unit->mesh, face) : 0;
        size[1] += is_baked;
    }
}

static void share_texels(unwrapping *unwrapping, uint32_t clusters, uint64_t texels)
{
    double area = 0, faces = 0;
    for (uint32_t cluster = 0; cluster < clusters; cluster++) {
        area += unwrapping->sizes[cluster][0];
        faces += unwrapping->sizes[cluster][1];
    }
    const double by_faces =
        isnormal(area) ? fmin(1, fmax(SHARE_BY_FACES, least_texels(faces) / (double)texels)) : 1;
    for (uint32_t cluster = 0; cluster < clusters; cluster++) {
        const double *size = unwrapping->sizes[cluster];
        unwrapping->first_pages[cluster] = unwrapping->table->count;
        if (size[1] == 0)
            continue;
        const double share = size[1] == faces ? 1
                                              : by_faces * size[1] / faces +
                                                    (by_faces < 1 ? (1 - by_faces) * size[0] / area : 0);
        unwrapping->layouts[cluster] = pages_for((uint64_t)(share * (double)texels));
        unwrapping->table->count += unwrapping->layouts[cluster].count;
    }
}

static void list_pages(unwrapping *unwrapping, uint32_t clusters)
{
    task *task = unwrapping->task;
    page_table *table = unwrapping->table;
    const uint32_t side = tile_side(table);
    page *next = table->pages = ARENA_NEW(&task->scratch, page, table->count + 1);
    uint32_t tiles = 0;
    for (uint32_t cluster = 0; next && cluster < clusters; cluster++) {
        const page_layout pages = unwrapping->layouts[cluster];
        for (uint32_t i = 0; i < pages.count; i++) {
            *next = (page){pages.width, pages.height, tiles, .follows_on = i > 0,
                           .columns = (pages.width + side - 1) / side};
            tiles += next++->columns * ((pages.height + side - 1) / side);
            table->texels += (uint64_t)pages.width * pages.height;
        }
    }
    table->page_of_tile = ARENA_NEW(&task->scratch, uint32_t, tiles);
    table->tile_ranks.rank_of_node = ARENA_NEW(&task->scratch, int, tiles);
    if (task_failed(task))
        return;
    *next = (page){.first_tile = tiles};
    for (uint32_t tile = 0, number = 0; tile < tiles; tile++) {
        number += tile == table->pages[number + 1].first_tile;
        table->page_of_tile[tile] = number;
        table->tile_ranks.rank_of_node[tile] = (int)(tile % (uint32_t)task->comm.size);
    }
}

texel_window tile_window(const page_table *table, uint32_t tile)
{
    const page *page = &table->pages[table->page_of_tile[tile]];
    const uint32_t place = tile - page->first_tile, side = tile_side(table);
    return (texel_window){
        page->width, page->height,  place % page->columns * side, place / page->columns * side,
        side,        table->samples};
}

/* Counts the pairs of a tile and a face that comes within a texel of it, and lists them unless `pairs` is
 * NULL. */
static size_t pair_with_tiles(const page_table *table, const atlas *atlas, uint32_t first_page, keyed *pairs)
{
    const float side = (float)tile_side(table), reach = 0.5f + 1 / side;
    size_t count = 0;
    for (size_t face = 0; face < atlas->mesh.face_count; face++) {
        if (atlas->pages[face] == NO_INDEX)
            continue;
        const page *page = &table->pages[first_page + atlas->pages[face]];
        const triangle2 triangle = triangle_scaled(
            face_texcoords(&atlas->mesh, face, layout_find(&table->layout, ATTRIBUTE_TEXCOORD, NULL)),
            (point2){(float)page->width / side, (float)page->height / side});
        const cell_range rows = cells_near(triangle_rows(&triangle), reach,
                                           (int)((page[1].first_tile - page->first_tile) / page->columns));
        for (int row = rows.begin; row < rows.end; row++) {
            const cell_range columns = cells_in_row(&triangle, row, reach, (int)page->columns);
            for (int column = columns.begin; column < columns.end; column++, count++)
                if (pairs)
                    pairs[count] =
                        (keyed){page->first_tile + (uint32_t)row * page->columns + (uint32_t)column, face};
        }
    }
    return count;
}

static void send_tiles(const page_table *table, const atlas *atlas, uint32_t first_page, arena *scratch)
{
    const mesh *mesh = &atlas->mesh;
    const size_t count = pair_with_tiles(table, atlas, first_page, NULL);
    keyed *pairs = ARENA_NEW(scratch, keyed, 2 * count);
    local_index *numbers = ARENA_ZEROED(scratch, local_index, mesh->vertex_count);
    local_index *picked = ARENA_NEW(scratch, local_index, mesh->vertex_count + 1);
    local_index *corners = ARENA_NEW(scratch, local_index, 3 * (size_t)mesh->face_count);
    if (arena_failed(scratch))
        return;
    pair_with_tiles(table, atlas, first_page, pairs);
    sort_keyed(pairs, pairs + count, count);
    for (uint32_t at = 0, base = 1; at < count;) {
        const uint64_t tile = pairs[at].key;
        submesh part = {mesh, picked, corners, .face_count = 0};
        for (; at < count && pairs[at].key == tile; at++, part.face_count++)
            for (size_t corner = 0; corner < 3; corner++)
                corners[3 * (size_t)part.face_count + corner] = number_by_first_use(
                    mesh->corners[3 * pairs[at].value + corner], numbers, base, picked, &part.vertex_count);
        base += part.vertex_count;
        void *room =
            store_put(table->tiles, partition_rank(&table->tile_ranks, tile), tile, 0, packed_size(&part));
        if (room)
            mesh_pack(&part, room);
    }
}

/* Until all are known, a label is its page times the count of groups, plus its group. */
static void label_pages(unwrapping *unwrapping, const mesh *shape, atlas *atlas, uint32_t first_page,
                        arena *scratch)
{
    const uint32_t groups = (uint32_t)json_array_size(unwrapping->plan->groups);
    keyed *labels = ARENA_NEW(scratch, keyed, shape->face_count);
    for (size_t face = 0; labels && face < shape->face_count; face++) {
        const uint32_t number = atlas->pages[face] == NO_INDEX ? 0 : first_page + atlas->pages[face];
        const uint32_t label = number * groups + group_of(unwrapping, shape, face);
        labels[face] = (keyed){label, 0};
        for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
            mesh_row(&atlas->mesh, atlas->mesh.corners[corner])[unwrapping->material->offset].label = label;
    }
    const size_t count = keep_distinct(labels, shape->face_count, scratch);
    if (count &&
        GROW(unwrapping->used, unwrapping->used_capacity, unwrapping->used_count + count, scratch->error)) {
        memcpy(unwrapping->used + unwrapping->used_count, labels, count * sizeof *labels);
        unwrapping->used_count += count;
    }
}

static void unwrap_cluster(work_unit *unit, void *context)
{
    unwrapping *unwrapping = context;
    const page_layout pages = unwrapping->layouts[unit->cluster];
    const uint32_t first_page = unwrapping->first_pages[unit->cluster];
    bool *is_charted = ARENA_NEW(unit->scratch, bool, unit->mesh.face_count);
    for (size_t face = 0; is_charted && face < unit->mesh.face_count; face++)
        is_charted[face] = group_of(unwrapping, &unit->mesh, face) < unwrapping->plan->baked_groups;
    atlas atlas;
    if (!is_charted ||
        !atlas_make(&atlas, &unit->mesh, is_charted, pages, &unwrapping->table->layout, unit->scratch))
        return;
    for (uint32_t i = 0; i < pages.count; i++)
        unwrapping->texel_sizes[first_page + i] = atlas.texel_size;
    const arena_mark mark = arena_save(unit->scratch);
    send_tiles(unwrapping->table, &atlas, first_page, unit->scratch);
    arena_restore(unit->scratch, mark);
    label_pages(unwrapping, &unit->mesh, &atlas, first_page, unit->scratch);
    unit->mesh = atlas.mesh;
    unit->totals.sums[0] = atlas.chart_count;
}

static void number_labels(work_unit *unit, void *context)
{
    const unwrapping *unwrapping = context;
    const keyed *all = unwrapping->table->materials;
    for (local_index v = 0; v < unit->mesh.vertex_count; v++) {
        uint32_t *label = &mesh_row(&unit->mesh, v)[unwrapping->material->offset].label;
        *label = (uint32_t)(find_key(all, unwrapping->table->material_count, *label) - all);
    }
}

/* Collective. */
static void list_materials(unwrapping *unwrapping, distributed_mesh *result)
{
    task *task = unwrapping->task;
    page_table *table = unwrapping->table;
    size_t count = 0;
    keyed *all = comm_gather(&task->comm, unwrapping->used, unwrapping->used_count, sizeof *all,
                             &task->scratch, &count);
    table->material_count = keep_distinct(all, count, &task->scratch);
    table->materials = all;
    map_clusters(result, &(cluster_map){number_labels, unwrapping, CHUNK_CONSUME, .result = result});
    const size_t groups = json_array_size(unwrapping->plan->groups);
    for (size_t i = 0; i < table->material_count; i++)
        all[i] = (keyed){all[i].key / groups, all[i].key % groups};
}

/* Collective. Leaves `result` as the shape in clusters, and gives how many those are. */
static uint32_t prepare_clusters(unwrapping *unwrapping, distributed_mesh *result, distributed_mesh *shape,
                                 uint64_t texels)
{
    task *task = unwrapping->task;
    const bool needs_tangents = unwrapping->plan->has_normal_maps;
    partition plan;
    const double triangles = (double)shape->triangles * CLUSTER_TEXELS / (double)(texels + 1);
    partition_plan(&plan, shape,
                   (uint32_t)fmin(fmax(triangles, LEAST_CLUSTER_TRIANGLES), MOST_CLUSTER_TRIANGLES), 0);
    partition_scatter(&plan, shape, CHUNK_KEEP, NULL, result);
    if (needs_tangents && !layout_find(&result->layout, ATTRIBUTE_NORMAL, NULL))
        smooth_normals(result, MAPPED_CREASE_COSINE);
    layout *layout = &unwrapping->table->layout;
    *layout = result->layout;
    unwrapping->group = layout_find(layout, ATTRIBUTE_MATERIAL, NULL);
    add_atlas_attribute(task, layout, ATTRIBUTE_TEXCOORD, "texcoord", 2);
    add_atlas_attribute(task, layout, ATTRIBUTE_MATERIAL, "material", 1);
    if (needs_tangents)
        add_atlas_attribute(task, layout, ATTRIBUTE_TANGENT, "tangent", 4);
    unwrapping->material = layout_find(layout, ATTRIBUTE_MATERIAL, NULL);
    return plan.cluster_count;
}

/* Collective. */
static whittle_status plan_pages(unwrapping *unwrapping, distributed_mesh *clusters, uint32_t count,
                                 uint64_t texels)
{
    task *task = unwrapping->task;
    unwrapping->sizes = arena_take_zeroed(&task->scratch, count, sizeof *unwrapping->sizes);
    unwrapping->layouts = ARENA_ZEROED(&task->scratch, page_layout, count);
    unwrapping->first_pages = ARENA_NEW(&task->scratch, uint32_t, count);
    map_clusters(clusters, &(cluster_map){measure_cluster, unwrapping, .access = CHUNK_KEEP});
    comm_max_real(&task->comm, (double *)unwrapping->sizes, 2 * (size_t)count);
    if (task_failed(task))
        return task->error.status;
    share_texels(unwrapping, count, texels);
    if (unwrapping->table->count * json_array_size(unwrapping->plan->groups) > UINT32_MAX)
        return fail(&task->error, WHITTLE_BAD_INPUT, "there are too many materials to bake onto %u pages",
                    unwrapping->table->count);
    list_pages(unwrapping, count);
    unwrapping->texel_sizes = ARENA_ZEROED(&task->scratch, double, unwrapping->table->count);
    return task->error.status;
}

whittle_status unwrap_mesh(page_table *table, distributed_mesh *result, distributed_mesh *shape,
                           const bake_plan *plan, uint64_t texels, uint32_t samples)
{
    task *task = shape->task;
    *table = (page_table){.samples = samples, .tiles = store_create(task)};
    unwrapping unwrapping = {task, plan, .table = table};
    if (plan_pages(&unwrapping, result, prepare_clusters(&unwrapping, result, shape, texels), texels) !=
        WHITTLE_OK)
        return task->error.status;
    cluster_map map = {unwrap_cluster, &unwrapping,    CHUNK_CONSUME,
                       result,         &table->layout, .shows_progress = true};
    map_clusters(result, &map);
    table->charts = map.totals.sums[0];
    comm_max_real(&task->comm, unwrapping.texel_sizes, table->count);
    for (uint32_t i = 0; i < table->count; i++)
        table->pages[i].texel_size = unwrapping.texel_sizes[i];
    list_materials(&unwrapping, result);
    free(unwrapping.used);
    return store_exchange(task, table->tiles);
}
