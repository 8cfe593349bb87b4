#include "hierarchy/tiles/quadtree.h"
#include "measure/geometry.h"
#include "mesh/grow.h"
#include "partition/assign.h"
#include "partition/scatter.h"
#include <stdlib.h>

/* With this many sampled faces, tiles differ in size by about a tenth. No face is sampled twice, so it is
 * also the fewest faces that fill a tile. */
enum { POINTS_PER_TILE = 128 };
static const double WHOLE_POINT = 0x1p24;

/* Beside its triangles, one of the finest tiles has about these limits: on the texels that its faces cover,
 * and in a survey on its square metres, so that floats still hold its millimetres. */
static const double TILE_TEXELS = 0x1p20, TILE_AREA = 2e6;

typedef struct weigher {
    const whittle_tiles_options *options;
    const image_catalog *catalog;
    double texel_share; /* below 1 where faces show the same texels, which are then kept and not baked */
    vertex *points;
    size_t count, capacity;
} weigher;

/* Of each face, in its base colour's image. NULL if there are none, and on failure. */
static double *count_texels(const weigher *weigher, const work_unit *unit)
{
    const mesh *chunk = &unit->mesh;
    const attribute *material = layout_find(chunk->layout, ATTRIBUTE_MATERIAL, NULL),
                    *set = layout_find(chunk->layout, ATTRIBUTE_TEXCOORD, NULL);
    const image_catalog *catalog = weigher->catalog;
    double *texels = catalog && set ? ARENA_NEW(unit->scratch, double, chunk->face_count) : NULL, all = 0;
    for (uint32_t face = 0, label = NO_MATERIAL; texels && face < chunk->face_count; face++) {
        if (face_material(chunk, material, face) != label) {
            label = face_material(chunk, material, face);
            const uint64_t image = extras_image_of(
                catalog->extras, extras_base_texture(extras_material(catalog->extras, label)));
            all = catalog_can_decode(catalog, image) ? (double)image_texels(&catalog->images[image]) : 0;
        }
        const local_index *corners = chunk->corners + 3 * (size_t)face;
        const attribute_word *a = mesh_row(chunk, corners[0]) + set->offset,
                             *b = mesh_row(chunk, corners[1]) + set->offset,
                             *c = mesh_row(chunk, corners[2]) + set->offset;
        const double twice = (double)(b[0].real - a[0].real) * (c[1].real - a[1].real) -
                             (double)(b[1].real - a[1].real) * (c[0].real - a[0].real);
        texels[face] = fmin(fabs(twice) / 2, 1) * all;
    }
    return texels;
}

static void sum_texels(work_unit *unit, void *weigher)
{
    const double *texels = count_texels(weigher, unit);
    for (uint32_t face = 0; texels && face < unit->mesh.face_count; face++)
        unit->totals.sums[0] += (uint64_t)texels[face];
}

/* Samples each face by its share of a full tile, and sums those shares. */
static void pick_points(work_unit *unit, void *context)
{
    weigher *weigher = context;
    const mesh *chunk = &unit->mesh;
    const double *texels = count_texels(weigher, unit);
    for (uint32_t face = 0; face < chunk->face_count; face++) {
        const local_index *corners = chunk->corners + 3 * (size_t)face;
        const double of_texels = texels ? texels[face] * weigher->texel_share / TILE_TEXELS : 0,
                     of_area = weigher->options->crs ? face_area(chunk, face) / TILE_AREA : 0,
                     share = fmax(1.0 / weigher->options->tile_triangles, fmax(of_texels, of_area));
        const uint64_t chance = (uint64_t)(fmin(1, POINTS_PER_TILE * share) * WHOLE_POINT);
        unit->totals.sums[0] += chance;
        if (hash_mix(unit->order + face) >> 40 >= chance ||
            !GROW(weigher->points, weigher->capacity, weigher->count + 1, &unit->task->error))
            continue;
        vertex *point = &weigher->points[weigher->count++];
        *point = (vertex){.tag = chunk->vertices[corners[0]].tag};
        for (int i = 0; i < 9; i++)
            point->position[i % 3] += chunk->vertices[corners[i / 3]].position[i % 3] / 3;
    }
}

whittle_status quadtree_plan(quadtree *tree, distributed_mesh *mesh, const whittle_tiles_options *options,
                             const image_catalog *catalog)
{
    task *task = mesh->task;
    weigher weigher = {options, .catalog = catalog};
    cluster_map map = {sum_texels, &weigher, .access = CHUNK_KEEP};
    *tree = (quadtree){0};
    if (catalog && map_clusters(mesh, &map) == WHITTLE_OK)
        weigher.texel_share = fmin(1, (double)catalog_texels(catalog) / (double)(map.totals.sums[0] + 1));
    map.work = pick_points;
    map_clusters(mesh, &map);
    const double tiles = ceil((double)map.totals.sums[0] / WHOLE_POINT / POINTS_PER_TILE);
    if (tiles > 1 && !task_failed(task)) {
        cells_allocate(&tree->cells, &task->comm, (uint64_t)tiles, &task->scratch);
        cells_build(&tree->cells, task, weigher.points, weigher.count, CELLS_NEARLY_UPRIGHT, NULL);
        tree->top = (tree->cells.depth + 1) / 2;
    }
    free(weigher.points);
    return task->error.status;
}

static const uint32_t *assign_to_parent(const work_unit *unit, const partition *plan,
                                        distributed_mesh *clusters)
{
    const uint32_t parent = unit->cluster / 4;
    uint32_t *parents = ARENA_NEW(unit->scratch, uint32_t, unit->mesh.face_count);
    for (uint32_t face = 0; parents && face < unit->mesh.face_count; face++)
        parents[face] = parent;
    store_put_copy(clusters->payloads, partition_rank(plan, parent), cluster_order(parent), unit->order,
                   unit->payloads.items->bytes, unit->payloads.items->size);
    return parents;
}

/* The tiles of a level are about equal, and neighbours in number are neighbours in space. So each rank takes
 * a run of them, and most children are on their parent's rank already. */
whittle_status quadtree_scatter(const quadtree *tree, uint32_t level, distributed_mesh *mesh)
{
    task *task = mesh->task;
    const comm *comm = &task->comm;
    const arena_mark mark = arena_save(&task->scratch);
    partition plan = {tree->cells, .cluster_count = ((cells_count(&tree->cells) - 1) >> 2 * level) + 1};
    const share own = comm_share(comm, cells_subtree_count(&plan.cells));
    for (uint64_t i = 0; plan.cells.own && i < (own.end - own.begin) * CELLS_PER_SUBTREE; i++)
        plan.cells.own[i / CELLS_PER_SUBTREE].clusters[i % CELLS_PER_SUBTREE] =
            (uint32_t)((own.begin * CELLS_PER_SUBTREE + i) >> 2 * level);
    while (plan.cluster_count >> plan.node_shift > NODES_PER_RANK * (uint64_t)comm->size)
        plan.node_shift++;
    const uint32_t nodes = plan.cluster_count >> plan.node_shift;
    plan.rank_of_node = ARENA_NEW(&task->scratch, int, nodes);
    for (uint32_t i = 0; plan.rank_of_node && i < nodes; i++)
        plan.rank_of_node[i] = (int)((uint64_t)i * (uint64_t)comm->size / nodes);
    partition_scatter(&plan, mesh, CHUNK_CONSUME, level ? assign_to_parent : NULL, mesh);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
