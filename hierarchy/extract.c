#include "hierarchy/extract.h"
#include "hierarchy/cut_materials.h"
#include "hierarchy/vectors.h"
#include "mesh/hash.h"
#include <string.h>

/* The last two are chosen: a chunk has up to 32,768 triangles, and the bytes only time hierarchy_file_touch.
 */
enum { LIMIT = WHITTLE_CUT_CLUSTER_LIMIT, MESHLETS_PER_CHUNK = 128, BYTES_PER_TRIANGLE = 8 };

_Static_assert(WHITTLE_CUT_LABEL == (int)ATTRIBUTE_LABEL && WHITTLE_CUT_MATERIAL == (int)ATTRIBUTE_MATERIAL &&
                   sizeof(whittle_cut_word) == sizeof(attribute_word),
               "the runtime's attributes are the layout's");

typedef struct extractor {
    hierarchy_file *file;
    const whittle_cut_info *info;
    whittle_coloring coloring;
    cut_materials materials;
    whittle_cut_word *rows; /* as stored */
    mesh chunk;
} extractor;

static bool choose_layout(extractor *extractor, layout *layout)
{
    const whittle_cut_info *info = extractor->info;
    whittle_cut_page root = {0};
    whittle_cut_describe_page(extractor->file->hierarchy, 0, &root);
    *layout = (struct layout){.doubles = info->grid < 0x1p-120 || info->grid > 0x1p100};
    for (int axis = 0; axis < 3; axis++)
        layout->doubles |= fmax(-root.lower[axis], root.upper[axis]) > 0x1p24 * info->grid;
    if (extractor->coloring != WHITTLE_COLOR_AS_STORED)
        return layout_add(layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
    bool fits = info->row_width <= MAX_ATTRIBUTE_WORDS;
    for (uint32_t i = 0; fits && i < info->attribute_count; i++) {
        const whittle_cut_attribute *at = &info->attributes[i];
        const bool per_face = at->kind == WHITTLE_CUT_FACE_LABEL;
        fits = layout_add(layout, per_face ? ATTRIBUTE_LABEL : (attribute_kind)at->kind, at->name,
                          (scalar_type)at->source_type, at->width);
        if (fits)
            layout->attributes[i].per_face = per_face;
    }
    return hierarchy_file_check(extractor->file, fits ? WHITTLE_CUT_OK : WHITTLE_CUT_DAMAGED);
}

/* Steps of the golden ratio round the hues keep near numbers apart. */
static void choose_color(uint64_t number, attribute_word color[3])
{
    const uint32_t hue = (uint32_t)(number * 0x9e3779b9u) >> 8;
    for (uint32_t channel = 0; channel < 3; channel++) {
        const float turn = (float)((hue + channel * (1u << 24) / 3) % (1u << 24)) * 0x1p-24f;
        color[channel].real = 0.2f + 0.75f * fminf(fmaxf(fabsf(6 * turn - 3) - 1, 0), 1);
    }
}

static void fill_rows(const extractor *extractor, whittle_cut_choice choice, uint32_t count,
                      attribute_word *rows)
{
    const layout *layout = extractor->chunk.layout;
    if (extractor->coloring != WHITTLE_COLOR_AS_STORED) {
        whittle_cut_page page;
        whittle_cut_describe_page(extractor->file->hierarchy, choice.page, &page);
        choose_color(extractor->coloring == WHITTLE_COLOR_BY_LEVEL ? page.level
                                                                   : hash_mix(choice.page) + choice.cluster,
                     rows);
        for (size_t word = 3; word < 3 * (size_t)count; word++)
            rows[word] = rows[word - 3];
        return;
    }
    memcpy(rows, extractor->rows, sizeof *rows * count * layout->width);
    const attribute *material = layout_find(layout, ATTRIBUTE_MATERIAL, NULL);
    for (size_t v = 0; material && v < count; v++) {
        uint32_t *label = &rows[v * layout->width + material->offset].label;
        *label = cut_material_label(&extractor->materials, choice.page, *label);
    }
}

/* A vertex's neighbours, as sets. */
typedef struct neighbour_sets {
    uint64_t next[LIMIT / 64], previous[LIMIT / 64];
    uint32_t faces;
    bool is_doubled;
} neighbour_sets;

static void find_fans(const uint8_t *corners, uint32_t face_count, neighbour_sets *fans)
{
    for (const uint8_t *face = corners; face < corners + 3 * (size_t)face_count; face += 3) {
        for (int corner = 0; corner < 3; corner++) {
            neighbour_sets *fan = &fans[face[corner]];
            const uint8_t next = face[(corner + 1) % 3], previous = face[(corner + 2) % 3];
            fan->is_doubled |= fan->next[next / 64] >> next % 64 & 1;
            fan->next[next / 64] |= (uint64_t)1 << next % 64;
            fan->previous[previous / 64] |= (uint64_t)1 << previous % 64;
            fan->faces++;
        }
    }
}

/* Whether the vertex is interior to its meshlet. Only the others are welded by position, so that solids which
 * merely touch stay apart. */
static bool is_interior(const neighbour_sets *fan)
{
    return fan->faces > 2 && !fan->is_doubled && !memcmp(fan->next, fan->previous, sizeof fan->next);
}

static bool append_meshlet(extractor *extractor, whittle_cut_choice choice, uint64_t number)
{
    const whittle_cut_info *info = extractor->info;
    mesh *chunk = &extractor->chunk;
    whittle_cut_cluster meshlet;
    int32_t coordinates[LIMIT][3];
    uint8_t corners[3 * LIMIT];
    neighbour_sets fans[LIMIT];
    whittle_cut_describe_cluster(extractor->file->hierarchy, choice.page, choice.cluster, &meshlet);
    if (!hierarchy_file_check(extractor->file,
                              whittle_cut_decode(extractor->file->hierarchy, choice.page, choice.cluster,
                                                 coordinates[0], extractor->rows, corners)))
        return false;
    memset(fans, 0, meshlet.vertex_count * sizeof *fans);
    find_fans(corners, meshlet.triangle_count, fans);
    vertex *vertices = chunk->vertices + chunk->vertex_count;
    for (uint32_t v = 0; v < meshlet.vertex_count; v++) {
        for (int axis = 0; axis < 3; axis++)
            vertices[v].position[axis] = info->origin[axis] + info->grid * coordinates[v][axis];
        vertices[v].tag =
            is_interior(&fans[v]) ? number * LIMIT + v : welded_id(vertices[v].position) | VERTEX_SHARED;
    }
    fill_rows(extractor, choice, meshlet.vertex_count, mesh_row(chunk, chunk->vertex_count));
    for (const uint8_t *face = corners; face < corners + 3 * (size_t)meshlet.triangle_count; face += 3) {
        const vertex *a = &vertices[face[0]], *b = &vertices[face[1]], *c = &vertices[face[2]];
        for (size_t corner = 0; corner < 3; corner++)
            chunk->corners[3 * (size_t)chunk->face_count + corner] = chunk->vertex_count + face[corner];
        chunk->face_count += !same_point(a, b) && !same_point(b, c) && !same_point(c, a); /* after snapping */
    }
    chunk->vertex_count += meshlet.vertex_count;
    chunk->error = fmax(chunk->error, meshlet.own.error);
    return true;
}

static void add_chunk(extractor *extractor, const whittle_cut_choice *meshlets, share range,
                      distributed_mesh *result)
{
    arena *scratch = &result->task->scratch;
    mesh *chunk = &extractor->chunk;
    if (!mesh_allocate(chunk, &result->layout, MESHLETS_PER_CHUNK * extractor->info->max_vertices,
                       MESHLETS_PER_CHUNK * extractor->info->max_triangles, scratch))
        return;
    chunk->vertex_count = chunk->face_count = 0;
    for (uint64_t i = range.begin; i < range.end; i++)
        if (!append_meshlet(extractor, meshlets[i], i))
            return;
    hierarchy_file_touch(extractor->file, (uint64_t)BYTES_PER_TRIANGLE * chunk->face_count);
    if (mesh_drop_unused(chunk, scratch))
        chunk_add(result, range.begin * LIMIT, chunk);
}

whittle_status hierarchy_extract(hierarchy_file *file, const whittle_cut_choice *meshlets, uint32_t count,
                                 whittle_coloring coloring, distributed_mesh *mesh, extras *extras)
{
    task *task = file->task;
    arena *scratch = &task->scratch;
    const arena_mark outer = arena_save(scratch);
    extractor extractor = {.file = file, .info = whittle_cut_describe(file->hierarchy), .coloring = coloring};
    layout layout;
    json_t *description = choose_layout(&extractor, &layout) ? hierarchy_file_description(file) : NULL;
    restore_vectors(description, &layout);
    json_decref(description);
    distributed_open(mesh, task, &layout);
    cut_materials_add(&extractor.materials, file, meshlets, coloring == WHITTLE_COLOR_AS_STORED ? count : 0,
                      extras);
    extractor.rows = ARENA_NEW(scratch, whittle_cut_word, (size_t)LIMIT * extractor.info->row_width);
    for (work_loop run = loop_own_share(task, count, MESHLETS_PER_CHUNK, WHOLE_STAGE); loop_next(&run);)
        add_chunk(&extractor, meshlets, (share){run.index, run.index + run.count}, mesh);
    arena_restore(scratch, outer);
    return distributed_seal(mesh);
}
