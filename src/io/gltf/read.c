/* The scene's vertices and triangles are two long arrays, of which each rank reads its share in runs. A run
 * may cross many small primitives. */
#include "io/gltf/carry.h"
#include "io/gltf/gltf.h"
#include "io/gltf/kept_plan.h"
#include "io/gltf/kept_rows.h"
#include "io/gltf/plan.h"
#include "io/srgb.h"
#include "io/tileset/place.h"
#include "io/words.h"
#include <string.h>

enum { RUN_VERTICES = 8192 };

typedef struct reader {
    gltf gltf;
    scene scene;
    const attribute *material; /* in the vertices' rows; NULL if it is in the faces', or there is none */
} reader;

/* The last of `count` records, `size` bytes apart, whose number at `numbers` is not above `wanted`. */
static size_t last_not_above(const uint64_t *numbers, size_t size, size_t count, uint64_t wanted)
{
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(numbers[middle * (size / sizeof *numbers)] <= wanted ? &low : &high) = middle;
    }
    return low;
}

static bool find_slice(reader *reader, bool of_faces, uint64_t first, size_t most, slice *slice)
{
    const placement *placed = reader->scene.placements;
    placed += last_not_above(of_faces ? &placed->first_face : &placed->first_vertex, sizeof *placed,
                             reader->scene.placement_count, first);
    first -= of_faces ? placed->first_face : placed->first_vertex;
    primitive *part = placed->mesh->primitives;
    part += last_not_above(of_faces ? &part->first_face : &part->first_vertex, sizeof *part,
                           placed->mesh->primitive_count, first);
    first -= of_faces ? part->first_face : part->first_vertex;
    const uint64_t left = (of_faces ? part->face_count : part->added_vertices) - first;
    *slice = (struct slice){placed, part, first, left < most ? left : most};
    return !part->draco || draco_decode(&reader->gltf, part);
}

/* Writes to `doubles` if given, and otherwise in place. */
static void place_positions(const affine *world, float *floats, double *doubles, size_t count)
{
    const affine m = *world;
    if (!doubles && affine_is_identity(world))
        return;
    for (size_t i = 0; i < 3 * count; i += 3) {
        const double x = floats[i], y = floats[i + 1], z = floats[i + 2];
        for (size_t axis = 0; axis < 3; axis++) {
            const double *row = m.rows[axis], placed = row[0] * x + row[1] * y + row[2] * z + row[3];
            if (doubles)
                doubles[i + axis] = placed;
            else
                floats[i + axis] = (float)placed;
        }
    }
}

static void map_texcoords(const double map[6], float *pairs, size_t count)
{
    for (float *pair = pairs; pair < pairs + 2 * count; pair += 2) {
        const double u = pair[0], v = pair[1];
        pair[0] = (float)(map[0] * u + map[1] * v + map[2]);
        pair[1] = (float)(1 - (map[3] * u + map[4] * v + map[5])); /* glTF's V points down */
    }
}

static bool read_stream(gltf *gltf, const slice *slice, const affine *skinned, const vertex_stream *stream,
                        float *values, attribute_word *rows)
{
    static const double unmapped[6] = {1, 0, 0, 0, 1, 0};
    const attribute *wanted = stream->attribute;
    const size_t count = slice->count, width = stream->accessor.width,
                 row_width = gltf->source->tables[0].layout.width;
    if (!read_morphed(gltf, slice, stream, values))
        return false;
    rows += wanted->offset;
    if (gltf_holds_vector(wanted)) {
        for (size_t i = 0; i < count * width; i++)
            words_from_number(wanted, values[i], rows + i / width * row_width + i % width);
        return true;
    }
    if (wanted->kind == ATTRIBUTE_FIELD || wanted->kind == ATTRIBUTE_LABEL) {
        for (size_t i = 0; i < count; i++)
            words_from_number(wanted, (double)values[i * width] + (width > 1 ? values[i * width + 1] : 0),
                              rows + i * row_width);
        return true;
    }
    size_t copied = width;
    if (wanted->kind == ATTRIBUTE_COLOR) {
        for (size_t i = 0; width == 4 && i < count; i++) /* alpha has no gamma */
            rows[i * row_width + 3].real = values[4 * i + 3];
        SIMD_PICK(srgb_from_linear)(values, count * width);
        copied = 3;
    } else if (wanted->kind == ATTRIBUTE_TEXCOORD) {
        map_texcoords(strcmp(stream->semantic, "TEXCOORD_0") ? unmapped : slice->primitive->texcoord_map,
                      values, count);
    } else if (skinned) {
        for (size_t i = 0; i < count; i++)
            affine_place_normals(&skinned[i], values + 3 * i, 3, 1);
    } else if (stream->accessor.type != SCALAR_FLOAT32 || !affine_is_identity(&slice->placement->world)) {
        affine_place_normals(&slice->placement->world, values, 3, count);
    }
    for (size_t k = 0; k < copied; k++)
        for (size_t i = 0; i < count; i++)
            rows[i * row_width + k].real = values[i * width + k];
    return true;
}

static bool read_rows(reader *reader, const slice *slice, const affine *skinned, float *values,
                      attribute_word *rows)
{
    const layout *layout = &reader->gltf.source->tables[0].layout;
    default_row(layout, rows);
    if (reader->material)
        rows[reader->material->offset].label = slice->primitive->label;
    repeat_row(layout, rows, slice->count);
    bool read = true;
    for (uint32_t i = 1; read && i < slice->primitive->stream_count; i++)
        if (slice->primitive->streams[i].attribute && !is_kept_stream(&slice->primitive->streams[i]))
            read = read_stream(&reader->gltf, slice, skinned, &slice->primitive->streams[i], values, rows);
    return read && (!reader->gltf.kept || read_kept_words(&reader->gltf, slice, rows));
}

/* Apart from the nodes' transforms, so that tiles whose points meet exactly in their own frame still do. */
static void place_in_tileset(const source *source, double *positions, attribute_word *rows, size_t count)
{
    const layout *layout = &source->tables[0].layout;
    const affine turn = turn_to_z_up(source->place->up),
                 move = affine_multiply(&source->place->to_tileset, &turn);
    for (size_t i = 0; i < count; i++)
        affine_apply(&move, positions + 3 * i, positions + 3 * i);
    affine_place_directions(&move, layout, rows, count);
}

static void read_vertices(reader *reader, uint64_t first, size_t count)
{
    gltf *gltf = &reader->gltf;
    const size_t width = gltf->source->tables[0].layout.width;
    float *floats = ARENA_NEW(gltf->arena, float, 3 * count);
    double *doubles = reader->scene.far_from_origin || gltf->source->place
                          ? ARENA_NEW(gltf->arena, double, 3 * count)
                          : NULL;
    float *values = width ? ARENA_NEW(gltf->arena, float, 4 * count) : NULL;
    attribute_word *rows = width ? ARENA_NEW(gltf->arena, attribute_word, width * count) : NULL;
    const arena_mark mark = arena_save(gltf->arena);
    slice slice;
    for (size_t done = 0; done < count; done += slice.count) {
        affine *skinned = NULL;
        if (arena_failed(gltf->arena) || !find_slice(reader, false, first + done, count - done, &slice) ||
            !read_morphed(gltf, &slice, slice.primitive->streams, floats + 3 * done) ||
            !blend_joints(gltf, &slice, &skinned) ||
            (rows && !read_rows(reader, &slice, skinned, values, rows + width * done)))
            return;
        const size_t step = skinned ? 1 : slice.count;
        for (size_t i = 0; i < slice.count; i += step)
            place_positions(skinned ? &skinned[i] : &slice.placement->world, floats + 3 * (done + i),
                            doubles ? doubles + 3 * (done + i) : NULL, step);
        arena_restore(gltf->arena, mark);
    }
    if (gltf->source->place)
        place_in_tileset(gltf->source, doubles, rows, count);
    gltf->source->sink->put_entries(gltf->source, 0,
                                    &(entry_batch){first, count, doubles ? NULL : floats, doubles, rows});
}

static bool read_indices(gltf *gltf, const primitive *primitive, uint64_t first, size_t count, uint32_t *to)
{
    for (size_t i = 0; !primitive->indexed && i < count; i++)
        to[i] = (uint32_t)(first + i);
    return !primitive->indexed || accessor_read_indices(gltf, &primitive->indices, first, count, to);
}

static bool read_corners(gltf *gltf, const slice *slice, uint32_t *chain, uint32_t *corners)
{
    const primitive *primitive = slice->primitive;
    if (primitive->mode == GL_TRIANGLES)
        return read_indices(gltf, primitive, 3 * slice->first, 3 * slice->count, corners);
    const bool fan = primitive->mode == GL_TRIANGLE_FAN;
    uint32_t hub = 0;
    if (!read_indices(gltf, primitive, slice->first, slice->count + 2, chain) ||
        (fan && !read_indices(gltf, primitive, 0, 1, &hub)))
        return false;
    for (size_t i = 0; i < slice->count; i++) {
        const size_t odd = !fan && (slice->first + i) % 2;
        corners[3 * i] = fan ? hub : chain[i];
        corners[3 * i + 1] = chain[i + 1 + odd];
        corners[3 * i + 2] = chain[i + 2 - odd];
    }
    return true;
}

/* Checks the corners, turns mirrored faces over, and numbers the corners in the scene: in `wide` if given. */
static bool place_corners(const gltf *gltf, const slice *slice, uint32_t *corners, uint64_t *wide)
{
    const uint64_t base = slice->placement->first_vertex + slice->primitive->base;
    const uint32_t vertex_count = (uint32_t)slice->primitive->streams[0].accessor.count;
    const size_t count = 3 * slice->count;
    double unused[3][3];
    uint32_t out_of_range = 0;
    for (size_t i = 0; i < count; i++)
        out_of_range += corners[i] >= vertex_count;
    if (out_of_range)
        return input_fail(gltf->input, "an index is out of range: its primitive has %u vertices",
                          vertex_count);
    const tile_place *tile = gltf->source->place;
    if (affine_for_normals(&slice->placement->world, unused) !=
        (tile && affine_for_normals(&tile->to_tileset, unused)))
        for (size_t i = 0; i < count; i += 3) {
            const uint32_t second = corners[i + 1];
            corners[i + 1] = corners[i + 2];
            corners[i + 2] = second;
        }
    for (size_t i = 0; wide && i < count; i++)
        wide[i] = base + corners[i];
    for (size_t i = 0; !wide && base && i < count; i++)
        corners[i] += (uint32_t)base;
    return true;
}

static void read_faces(reader *reader, uint64_t first, size_t count)
{
    gltf *gltf = &reader->gltf;
    uint32_t *corners = ARENA_NEW(gltf->arena, uint32_t, 3 * count),
             *chain = ARENA_NEW(gltf->arena, uint32_t, count + 2);
    uint64_t *wide =
        reader->scene.vertex_count > UINT32_MAX ? ARENA_NEW(gltf->arena, uint64_t, 3 * count) : NULL;
    const size_t width = gltf->source->face_layout.width; /* of the part, the material, or both */
    attribute_word *labels = width ? ARENA_NEW(gltf->arena, attribute_word, width * count) : NULL;
    slice slice;
    for (size_t done = 0; done < count; done += slice.count) {
        if (arena_failed(gltf->arena) || !find_slice(reader, true, first + done, count - done, &slice) ||
            !read_corners(gltf, &slice, chain, corners + 3 * done) ||
            !place_corners(gltf, &slice, corners + 3 * done, wide ? wide + 3 * done : NULL))
            return;
        for (size_t i = width * done; i < width * (done + slice.count); i++)
            labels[i].label = gltf->kept && i % width == 0 ? slice.primitive->part : slice.primitive->label;
    }
    gltf->source->sink->put_faces(gltf->source, &(face_run){.key = first,
                                                            .face_count = count,
                                                            .indices = wide ? NULL : corners,
                                                            .long_indices = wide,
                                                            .face_rows = labels});
}

static bool describe_source(reader *reader, source *source)
{
    const mesh_planner *planner = &reader->scene.planner;
    source->tables[0].count = reader->scene.vertex_count;
    if (!planner->has_materials)
        return true;
    layout *layout = planner->mixes_materials ? &source->face_layout : &source->tables[0].layout;
    const attribute *material = layout_add(layout, ATTRIBUTE_MATERIAL, "material", SCALAR_UINT32, 1);
    reader->material = planner->mixes_materials ? NULL : material;
    return material ||
           input_fail(&source->input, "it has more attributes than the limit of %d", MAX_ATTRIBUTES);
}

void gltf_read(task *task, source *source)
{
    reader reader = {0};
    if (source->context) /* after a wrong guess */
        kept_close(source->context);
    gltf_open(&reader.gltf, source);
    if (draco_recount(&reader.gltf) && scene_open(&reader.scene, &reader.gltf) &&
        (!reader.gltf.kept || kept_plan(&reader.scene)) && describe_source(&reader, source) &&
        source->sink->admit(source, reader.scene.vertex_count, reader.scene.face_count)) {
        work_loop run =
            loop_own_share(task, reader.scene.vertex_count, RUN_VERTICES, (progress_range){0, 0.5});
        while (loop_next(&run))
            read_vertices(&reader, run.index, run.count);
        run = loop_own_share(task, reader.scene.face_count, RUN_TRIANGLES, (progress_range){0.5, 1});
        while (loop_next(&run))
            read_faces(&reader, run.index, run.count);
        if (reader.gltf.kept && task->comm.rank == 0 && !task_failed(task))
            carry_document(&reader.gltf);
    }
    scene_close(&reader.scene);
    gltf_close(&reader.gltf);
}
