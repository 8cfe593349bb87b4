#include "bake/textured_mesh.h"
#include "bake/atlas.h"
#include "io/image/decode.h"
#include "io/image/encode.h"
#include "measure/geometry.h"
#include "mesh/adjacency.h"
#include "mesh/grow.h"
#include "mesh/packed.h"
#include "mesh/pages.h"
#include <stdlib.h>
#include <string.h>

/* Of the side of a square of all the texels. One chart of a whole smooth group would leave its corners empty.
 */
static const double CHART_RADIUS = 0.45;
/* On a scanned house, this spares 6% of the vertices, and the colour error stays within 0.1 dB. */
static const float CRUMPLE_TEXELS = 4;

static size_t texel_count(const textured_mesh *textured)
{
    return (size_t)textured->width * textured->height;
}

static void take_images(textured_mesh *textured, const baker *baker, arena *arena)
{
    for (uint32_t map = 0; map < baker->plan.map_count; map++)
        textured->images[map] = ARENA_NEW(arena, texel, texel_count(textured));
}

static void find_open_sides(textured_mesh *textured, arena *arena)
{
    const mesh *mesh = &textured->mesh;
    textured->open_sides = ARENA_ZEROED(arena, uint8_t, mesh->face_count);
    const arena_mark mark = arena_save(arena);
    edge_rings rings = {mesh->corners, NULL};
    if (!arena_failed(arena) &&
        SIMD_PICK(edge_rings_link)(&rings, mesh->vertex_count, mesh->face_count, arena))
        for (uint32_t side = 0; side < 3 * mesh->face_count; side++)
            textured->open_sides[side / 3] |= (uint8_t)((rings.next[side] == side) << side % 3);
    arena_restore(arena, mark);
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
    find_open_sides(textured, arena);
    take_images(textured, baker, arena);
    textured->distances = arena_take_filled(arena, texel_count(textured), 1, UINT8_MAX);
    return !arena_failed(arena);
}

typedef uint32_t texel_bits __attribute__((may_alias));

/* A filter of the opposite variance. Without it each level would be blurred once more than the last. Only
 * texels within charts change, since their neighbours are their chart's own. `rows` has room for two. */
static void sharpen(const textured_mesh *textured, texel *image, texel *rows)
{
    const size_t width = textured->width, size = width * sizeof(texel);
    const int16_t weight = (int16_t)(128 * textured->blur + 0.5f); /* of each neighbour, in 256ths */
    uint8_t *restrict above = (uint8_t *)rows, *restrict sharp = (uint8_t *)(rows + width);
    if (weight && width)
        memcpy(above, image, size);
    for (size_t y = 1; weight && y + 1 < textured->height; y++) {
        const uint8_t *row = (const uint8_t *)(image + y * width);
        for (size_t at = sizeof(texel); at < size - sizeof(texel); at++) {
            const int16_t excess = (int16_t)(4 * row[at] - row[at - sizeof(texel)] - row[at + sizeof(texel)] -
                                             above[at] - row[at + size]);
            const int16_t value = (int16_t)(row[at] + ((int16_t)(excess * weight + 128) >> 8)),
                          positive = value > 0 ? value : 0;
            sharp[at] = (uint8_t)(positive < UINT8_MAX ? positive : UINT8_MAX);
        }
        memcpy(above, row, size);
        texel_bits *own = (texel_bits *)image + y * width;
        const uint8_t *restrict distances = textured->distances + y * width;
        for (size_t x = 1; x + 1 < width; x++)
            own[x] ^= (own[x] ^ ((const texel_bits *)sharp)[x]) & -(uint32_t)(distances[x] == 0);
    }
}

/* Each aligned square of four texels is one chart's, so the gaps are filled at half the size. */
static void fill_gaps(const textured_mesh *textured, texel *image, texel *squares, uint8_t *is_gap)
{
    const size_t width = textured->width, count = texel_count(textured);
    const uint8_t *distances = textured->distances;
    for (size_t row = 0, square = 0; row < count; row += 2 * width) {
        for (size_t at = row; at < row + width; at += 2, square++) {
            const size_t upper = at + (distances[at + 1] < distances[at]),
                         lower = at + width + (distances[at + width + 1] < distances[at + width]);
            const size_t nearest = upper + (lower - upper) * (distances[lower] < distances[upper]);
            memcpy(&squares[square], &image[nearest], sizeof(texel));
            is_gap[square] = distances[nearest] == UINT8_MAX;
        }
    }
    fill_gutters(squares, is_gap, textured->width / 2, textured->height / 2);
    for (size_t y = 0; y < textured->height; y++) {
        texel_bits *restrict own = (texel_bits *)image + y * width;
        const texel_bits *restrict half = (const texel_bits *)squares + y / 2 * (width / 2);
        const uint8_t *restrict row = distances + y * width;
        for (size_t x = 0; x < width / 2; x++) {
            own[2 * x] ^= (own[2 * x] ^ half[x]) & -(uint32_t)(row[2 * x] == UINT8_MAX);
            own[2 * x + 1] ^= (own[2 * x + 1] ^ half[x]) & -(uint32_t)(row[2 * x + 1] == UINT8_MAX);
        }
    }
}

bool textured_finish(textured_mesh *textured, const baker *baker, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    texel *squares = ARENA_NEW(scratch, texel, texel_count(textured) / 4);
    uint8_t *is_gap = ARENA_NEW(scratch, uint8_t, texel_count(textured) / 4);
    for (uint32_t map = 0; map < baker->plan.map_count && !arena_failed(scratch); map++) {
        fill_gaps(textured, textured->images[map], squares, is_gap);
        sharpen(textured, textured->images[map], squares);
    }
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

/* Files */

static bool needs_alpha(const textured_mesh *textured, const baker *baker, uint32_t map)
{
    const texel *texels = textured->images[map];
    const size_t count = texel_count(textured);
    uint64_t lacking = 0;
    for (size_t i = 0; i < count; i++)
        lacking += UINT8_MAX - (unsigned)texels[i].channels[3];
    const bool is_shown = baker->is_blended && baker->plan.maps[map].kind == MAP_BASE;
    return (double)lacking > (is_shown ? 0 : NOTABLE_TRANSPARENCY * UINT8_MAX * (double)count);
}

typedef struct byte_list {
    error_info *error;
    char *bytes;
    size_t size, capacity;
} byte_list;

static void append_bytes(void *context, const void *bytes, size_t size)
{
    byte_list *list = context;
    if (size && GROW(list->bytes, list->capacity, list->size + size, list->error)) {
        memcpy(list->bytes + list->size, bytes, size);
        list->size += size;
    }
}

static encoded_image encode_map(const textured_mesh *textured, const baker *baker, uint32_t map)
{
    task *task = baker->task;
    const map_kind kind = baker->plan.maps[map].kind;
    image_spec spec = {baker->format, textured->width, textured->height, needs_alpha(textured, baker, map),
                       .is_data = kind == MAP_DATA || kind == MAP_NORMALS};
    /* Each level is encoded from a decoded one, and small inputs cost few bytes at any quality. */
    spec.finer = baker->plan.input_texels <= 1 << 22 ? 6 : 0;
    spec.is_hurried = image_format_of(&spec) == WHITTLE_IMAGE_JPEG;
    byte_list file = {.error = &task->error};
    const arena_mark mark = arena_save(&task->scratch);
    image_encoder *encoder = image_encoder_open(task, &spec, append_bytes, &file);
    image_encoder_add(encoder, textured->images[map]->channels, textured->height);
    image_encoder_close(encoder);
    arena_restore(&task->scratch, mark);
    const encoded_image encoded = {task_failed(task) ? NULL
                                                     : arena_copy(&task->scratch, file.bytes, file.size, 1),
                                   file.size, image_format_of(&spec)};
    free(file.bytes);
    return encoded;
}

bool textured_encode(const textured_mesh *textured, const baker *baker, encoded_image files[MOST_MAPS])
{
    for (uint32_t map = 0; map < baker->plan.map_count; map++)
        files[map] = textured->width ? encode_map(textured, baker, map) : (encoded_image){0};
    return !task_failed(baker->task);
}

/* The mesh and the files follow. */
typedef struct packed_textured {
    uint32_t width, height;
    double used_texels, texel_size;
    uint64_t mesh_size, file_sizes[MOST_MAPS];
} packed_textured;

record textured_pack(const textured_mesh *textured, const baker *baker, const encoded_image *files)
{
    const submesh whole = whole_mesh(&textured->mesh);
    packed_textured header = {textured->width, textured->height, textured->used_texels, textured->texel_size,
                              .mesh_size = packed_size(&whole)};
    size_t size = sizeof header + header.mesh_size;
    for (uint32_t map = 0; map < baker->plan.map_count; map++)
        size += header.file_sizes[map] = files[map].size;
    char *bytes = arena_take_zeroed(&baker->task->scratch, round_up(size, 8), 1);
    if (task_failed(baker->task))
        return (record){0};
    mesh_pack(&whole, mempcpy(bytes, &header, sizeof header));
    char *end = bytes + sizeof header + header.mesh_size;
    for (uint32_t map = 0; map < baker->plan.map_count && textured->width; map++)
        end = mempcpy(end, files[map].bytes, files[map].size);
    return (record){0, round_up(size, 8), bytes};
}

typedef struct row_writer {
    texel *next;
    uint32_t width;
} row_writer;

static void write_row(void *context, const uint8_t *row)
{
    row_writer *writer = context;
    writer->next = mempcpy(writer->next, row, writer->width * sizeof(texel));
}

bool textured_unpack(textured_mesh *textured, const baker *baker, const void *bytes)
{
    task *task = baker->task;
    const packed_textured *header = bytes;
    *textured = (textured_mesh){.width = header->width,
                                .height = header->height,
                                .used_texels = header->used_texels,
                                .texel_size = header->texel_size};
    mesh_unpack(&textured->mesh, &baker->layout, header + 1, &task->scratch);
    take_images(textured, baker, &task->scratch);
    const char *file = (const char *)(header + 1) + header->mesh_size;
    for (uint32_t map = 0; map < baker->plan.map_count && header->width && !task_failed(task);
         file += header->file_sizes[map++]) {
        const span source = span_of_memory("an atlas", file, header->file_sizes[map]);
        image_problem problem;
        if (!image_decode(task, &source, 0, write_row, &(row_writer){textured->images[map], header->width},
                          &problem))
            fail(&task->error, WHITTLE_IO_FAILED, "an atlas of a finer level %s", problem.text);
    }
    return !task_failed(task);
}
