/* A client may show any two neighbours at any two levels. So a tile's border stays exactly as the input has
 * it, until the level at which both sides are one tile, and no gap can open at any screen error. */
#include "hierarchy/tiles/tile.h"
#include "bake/transfer.h"
#include "io/tileset/tree.h"
#include "measure/bound.h"
#include "measure/lost_detail.h"
#include "mesh/pages.h"
#include "mesh/rounding.h"
#include "qem/qem.h"
#include <string.h>

/* Clients refine a tile once its error covers 16 pixels. At this factor, a texel then covers one. Lost detail
 * is a tile's worst case and not its usual one, so in colours it may cover four, and in shading all 16; those
 * are chosen. */
static const double ERROR_PER_TEXEL = 16, ERROR_PER_LOST_COLOR = 4;

/* The finest levels are most of the work, and little of the error above them. On a house of a million
 * triangles, fast passes at level 1 and accurate ones above took 44% longer, for a root's error 7% lower. */
enum { FIRST_FITTED_LEVEL = 2, FIRST_ACCURATE_LEVEL = 3 };
static const double NEGLIGIBLE_STEP = 0.25;

enum { MOST_TRIANGLES = 1 << 21 }; /* in a tile, four of which must fit one rank */

/* A payload. The faces' errors follow it, and then any textured mesh. */
typedef struct child {
    tile_summary summary;
    double distance; /* the largest of the faces' errors */
    uint64_t face_count;
} child;

typedef struct tile {
    child told;
    float *errors; /* of each face: a bound on its distance from the input */
    textured_mesh textured;
} tile;

static size_t textured_offset(const child *child)
{
    return sizeof *child + round_up(child->face_count * sizeof(float), 8);
}

/* Gives the farthest that a point has moved. */
static double round_positions(mesh *mesh, double step)
{
    double most = 0;
    for (vertex *at = mesh->vertices; at < mesh->vertices + mesh->vertex_count; at++) {
        double squares = 0;
        for (double *value = at->position; value < at->position + 3; value++) {
            const double rounded = step > 0 ? on_grid(*value, step) : round_to_float(*value);
            squares += (rounded - *value) * (rounded - *value);
            *value = rounded;
        }
        most = squares > most ? squares : most;
    }
    return sqrt(most);
}

static void make_finest(work_unit *unit, const tile_maker *maker, tile *tile)
{
    tile->told.distance = round_positions(&unit->mesh, maker->step);
    tile->errors = ARENA_NEW(unit->scratch, float, unit->mesh.face_count);
    for (uint32_t face = 0; tile->errors && face < unit->mesh.face_count; face++)
        tile->errors[face] = (float)tile->told.distance;
    mesh shape;
    if (maker->baker && !task_failed(unit->task) && bake_cluster(maker->baker, unit, &shape, &tile->textured))
        unit->mesh = shape;
}

/* A child's share of the faces, with more where the border would take most of those. A tile that is small
 * already, as one of few faces with large textures is, would gain nothing by losing more. */
static uint32_t choose_target(const work_unit *unit, const tile_maker *maker)
{
    const mesh *fine = &unit->mesh;
    double locked = 0;
    for (local_index v = 0; v < fine->vertex_count; v++)
        locked += (fine->vertices[v].tag & VERTEX_LOCKED) != 0;
    const double share = fine->face_count / fmax(2, (double)unit->payloads.count),
                 usual = fmin(fmax(share, maker->tile_triangles / 8.0), maker->tile_triangles);
    return (uint32_t)fmin(fmax(usual, usual / 2 + 1.5 * locked), fine->face_count);
}

/* In place. */
static void reduce(mesh *coarse, work_unit *unit, const tile_maker *maker, uint32_t target)
{
    qem_tally tally = {0};
    qem_options kernel = qem_defaults();
    kernel.slack = QEM_SLACK;
    kernel.grid = maker->step;
    kernel.tally = &tally;
    kernel.pass_kind = maker->level < FIRST_FITTED_LEVEL ? QEM_MATCHING : QEM_FAST;
    kernel.target_faces = 2 * (uint64_t)target;
    qem_simplify(coarse, &kernel, unit->scratch);
    kernel.pass_kind = maker->level < FIRST_ACCURATE_LEVEL ? QEM_FAST : QEM_ACCURATE;
    kernel.target_faces = target;
    if (!task_failed(unit->task))
        qem_simplify(coarse, &kernel, unit->scratch);
    /* Faces that no level can remove would add up, until the root had all of them. */
    kernel.must_reach_target = coarse->face_count > 2 * target;
    kernel.target_faces *= 2;
    if (kernel.must_reach_target && !task_failed(unit->task))
        qem_simplify(coarse, &kernel, unit->scratch);
    if (maker->level >= FIRST_FITTED_LEVEL && !task_failed(unit->task))
        qem_fit(coarse, &unit->mesh, &kernel, 0, unit->scratch);
    round_positions(coarse, maker->step);
    ((tile_counts *)unit->totals.sums)->changed_tiles = tally.holes || tally.handles || tally.components;
}

/* The joined mesh has the children's faces in the order of their payloads. */
static void inherit(const work_unit *unit, tile *tile)
{
    float *errors = tile->errors = ARENA_NEW(unit->scratch, float, unit->mesh.face_count);
    tile_summary *summary = &tile->told.summary;
    for (size_t i = 0; errors && i < unit->payloads.count; i++) {
        const child *child = unit->payloads.items[i].bytes;
        errors = mempcpy(errors, child + 1, child->face_count * sizeof *errors);
        box_include(&summary->bounds, child->summary.bounds.lower);
        box_include(&summary->bounds, child->summary.bounds.upper);
        summary->error = fmax(summary->error, child->summary.error);
        tile->told.distance = fmax(tile->told.distance, child->distance);
    }
}

static void measure(const mesh *fine, const mesh *coarse, tile *tile, arena *scratch)
{
    const face_errors errors = {tile->errors, ARENA_ZEROED(scratch, float, coarse->face_count)};
    const bound_options options = {.enough = NEGLIGIBLE_STEP * tile->told.distance, .errors = &errors};
    if (arena_failed(scratch) || !bound_distance(fine, coarse, &options, scratch, &(distance_bound){0}))
        return;
    tile->errors = errors.reached;
    float largest = 0; /* with fmax in this loop, GCC 12 crashes for AArch64 */
    for (uint32_t face = 0; face < coarse->face_count; face++)
        largest = errors.reached[face] > largest ? errors.reached[face] : largest;
    tile->told.distance = fmax(tile->told.distance, largest);
    const double factor = layout_find(fine->layout, ATTRIBUTE_COLOR, NULL) ? ERROR_PER_LOST_COLOR : 1;
    if (shows_detail(fine->layout))
        tile->told.summary.error =
            fmax(tile->told.summary.error, factor * lost_detail(fine, coarse, scratch));
}

/* The atlas is as large as a child's. */
static void bake_from_children(const work_unit *unit, const baker *baker, tile *tile)
{
    textured_mesh children[4];
    const size_t count = unit->payloads.count;
    double texels = 0;
    for (size_t i = 0; i < count; i++) {
        const void *child = unit->payloads.items[i].bytes;
        if (!textured_unpack(&children[i], baker, (const char *)child + textured_offset(child)))
            return;
        texels += children[i].used_texels;
    }
    if (bake_from_finer(baker, &unit->mesh, texels / fmax(2, (double)count), children, count, &tile->textured,
                        unit->scratch) &&
        tile->textured.width)
        tile->told.summary.error =
            fmax(tile->told.summary.error, ERROR_PER_TEXEL * tile->textured.texel_size);
}

static void make_coarser(work_unit *unit, const tile_maker *maker, tile *tile)
{
    const uint32_t target = choose_target(unit, maker);
    mesh coarse = {0};
    inherit(unit, tile);
    if (target < unit->mesh.face_count && mesh_copy(&coarse, &unit->mesh, unit->scratch))
        reduce(&coarse, unit, maker, target);
    if (coarse.face_count && !task_failed(unit->task)) {
        measure(&unit->mesh, &coarse, tile, unit->scratch);
        unit->mesh = coarse;
    }
    if (unit->mesh.face_count > MOST_TRIANGLES)
        fail(&unit->task->error, WHITTLE_BAD_INPUT,
             "%s: the mesh is too tangled: the borders of one tile hold %u triangles in place, and the limit "
             "is %d",
             maker->files->output, unit->mesh.face_count, MOST_TRIANGLES);
    if (maker->baker && !task_failed(unit->task))
        bake_from_children(unit, maker->baker, tile);
}

static record pack_for_parent(const work_unit *unit, const tile_maker *maker, const tile *tile,
                              const encoded_image *maps)
{
    const record textured = maker->baker ? textured_pack(&tile->textured, maker->baker, maps) : (record){0};
    const size_t offset = textured_offset(&tile->told);
    char *bytes = arena_take_zeroed(unit->scratch, offset + textured.size, 1);
    if (task_failed(unit->task))
        return (record){0};
    memcpy(mempcpy(bytes, &tile->told, sizeof tile->told), tile->errors,
           tile->told.face_count * sizeof(float));
    if (textured.size)
        memcpy(bytes + offset, textured.bytes, textured.size);
    return (record){0, offset + textured.size, bytes};
}

static void put_tile(work_unit *unit, const tile_maker *maker, tile *tile)
{
    const textured_mesh *textured = &tile->textured;
    const tile_content content = {maker->baker ? &textured->mesh : &unit->mesh, .step = maker->step};
    encoded_image maps[MOST_MAPS] = {0};
    encoded_tile encoded;
    if ((maker->baker && !textured_encode(textured, maker->baker, maps)) ||
        !encode_with_materials(unit->task, maker->materials, content, maps, maker->files, &encoded))
        return;
    tile_summary *summary = &tile->told.summary;
    box_include(&summary->bounds, encoded.bounds.lower);
    box_include(&summary->bounds, encoded.bounds.upper);
    unit->totals.largest = tile->told.distance + encoded.rounded_by;
    summary->error = maker->level ? fmax(summary->error, unit->totals.largest) : 0;
    tile->told.face_count = unit->mesh.face_count;
    const uint64_t key = tile_key(summary->level, summary->index);
    unit_put(unit, key, 0, summary, sizeof *summary);
    unit_put(unit, key, 1, encoded.glb.bytes, encoded.glb.size);
    tile_counts *counts = (tile_counts *)unit->totals.sums;
    *counts = (tile_counts){1,
                            unit->mesh.face_count,
                            (uint64_t)textured->width * textured->height * maker->materials->map_count,
                            counts->changed_tiles,
                            !maker->level && textured->is_capped,
                            maker->level ? 0 : encoded.lost_values};
    if (!maker->is_root)
        unit->payload = pack_for_parent(unit, maker, tile, maps);
}

void make_tile(work_unit *unit, void *context)
{
    const tile_maker *maker = context;
    tile tile = {.told.summary = {maker->level, unit->cluster, .bounds = box_empty()}};
    (maker->level ? make_coarser : make_finest)(unit, maker, &tile);
    if (!task_failed(unit->task))
        put_tile(unit, maker, &tile);
}
