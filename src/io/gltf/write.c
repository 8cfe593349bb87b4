#include "io/gltf/gltf.h"
#include "io/gltf/plan.h"
#include "io/gltf/spec.h"
#include "io/in_order.h"
#include "io/output.h"
#include "io/paths.h"
#include "io/srgb.h"
#include "io/stitch.h"
#include "io/words.h"
#include "mesh/pages.h"
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FACE_BITS = 40 };

typedef struct writer {
    team *team;
    stitch stitch;
    gltf_plan plan;
    const attribute *material; /* or NULL */
    output *binary;
    uint64_t start; /* of the buffer in `binary` */
    /* For each group of each of this rank's pieces: its count of faces, and then where they begin. */
    keyed *runs;
    size_t run_count, run_capacity, next_run;
    uint64_t changed[MAX_ATTRIBUTES + 1]; /* for each array, the values that a float could not hold */
} writer;

static void refuse_size(team *team, const char *path, uint64_t size)
{
    if (size > UINT32_MAX)
        fail(&team->fault, WHITTLE_BAD_INPUT,
             "%s: the result needs %.1f GiB or more, and GLB holds under 4; write .gltf, .ply or .h5", path,
             (double)size / 0x1p30);
}

static void refuse_vertices(team *team, const char *path, uint64_t vertex_count)
{
    if (vertex_count > UINT32_MAX)
        fail(&team->fault, WHITTLE_BAD_INPUT,
             "%s: the result has %" PRIu64 " vertices or more, which glTF cannot index; write .h5", path,
             vertex_count);
}

/* A surface has at least half as many vertices as triangles. */
void gltf_check_fit(team *team, const char *path, const piece_set *mesh, uint64_t triangles)
{
    refuse_vertices(team, path, triangles / 2);
    for (int axis = 0; axis < 3 && mesh->triangles; axis++)
        if (!(fmax(mesh->bounds.upper[axis], -mesh->bounds.lower[axis]) <= FLT_MAX))
            fail(&team->fault, WHITTLE_BAD_INPUT,
                 "%s: the mesh is too large for glTF's floats; write .ply or .h5", path);
}

void glb_check_fit(team *team, const char *path, const piece_set *mesh, uint64_t triangles)
{
    gltf_plan plan;
    gltf_check_fit(team, path, mesh, triangles);
    gltf_plan_arrays(&plan, mesh, triangles / 2, triangles);
    refuse_size(team, path, plan.images_offset);
}

/* The piece's faces, sorted by group; NULL on failure. */
static keyed *group_faces(const writer *writer, const mesh *piece)
{
    arena *scratch = &writer->team->scratch;
    keyed *faces = ARENA_NEW(scratch, keyed, piece->face_count),
          *spare = ARENA_NEW(scratch, keyed, piece->face_count);
    if (arena_failed(scratch))
        return NULL;
    const uint32_t last = writer->plan.group_count - 1;
    bool sorted = true;
    for (size_t face = 0; face < piece->face_count; face++) {
        const uint32_t label = mesh_row(piece, piece->corners[3 * face])[writer->material->offset].label;
        faces[face] = (keyed){label < last ? label : last, face};
        sorted = sorted && (!face || faces[face - 1].key <= faces[face].key);
    }
    if (!sorted)
        sort_keyed(faces, spare, piece->face_count);
    return faces;
}

static size_t group_end(const keyed *faces, size_t begin, size_t count)
{
    size_t end = begin;
    while (end < count && faces[end].key == faces[begin].key)
        end++;
    return end;
}

static void note_run(writer *writer, keyed run)
{
    if (writer->run_count == writer->run_capacity) {
        keyed *grown = realloc(writer->runs, (2 * writer->run_capacity + 64) * sizeof *grown);
        if (!grown) {
            fail(&writer->team->fault, WHITTLE_NO_MEMORY, "out of memory");
            return;
        }
        writer->runs = grown;
        writer->run_capacity = 2 * writer->run_capacity + 64;
    }
    writer->runs[writer->run_count++] = run;
}

/* Collective; agrees inside. */
static void count_groups(writer *writer, const extras *extras)
{
    team *team = writer->team;
    gltf_plan *plan = &writer->plan;
    plan->group_count = extras_material_count(extras) + 1;
    plan->group_faces = ARENA_ZEROED(&team->scratch, uint64_t, plan->group_count);
    if (team_agree(team) != WHITTLE_OK)
        return;
    if (!writer->material) {
        plan->group_faces[plan->group_count - 1] = plan->face_count;
        return;
    }
    const arena_mark mark = arena_save(&team->scratch);
    stitched_piece piece;
    for (size_t i = 0; i < pieces_count(writer->stitch.set) &&
                       stitch_read(&writer->stitch, i, STORE_KEEP, &team->scratch, &piece);
         i++) {
        const keyed *faces = group_faces(writer, &piece.mesh);
        for (size_t begin = 0, end = 0; faces && begin < piece.mesh.face_count; begin = end) {
            end = group_end(faces, begin, piece.mesh.face_count);
            plan->group_faces[faces[begin].key] += end - begin;
            note_run(writer, (keyed){faces[begin].key << FACE_BITS | piece.first_face, end - begin});
        }
        arena_restore(&team->scratch, mark);
    }
    team_sum(team, plan->group_faces, plan->group_count);
    sum_in_order(team, writer->runs, writer->run_count);
}

static float finite_or_zero(double value)
{
    return fabs(value) <= FLT_MAX ? (float)value : 0;
}

static void encode_normal(const attribute_word *words, float *to)
{
    attribute_word unit[3] = {words[0], words[1], words[2]};
    const bool usable = normalize_words(unit);
    for (int axis = 0; axis < 3; axis++)
        to[axis] = usable ? unit[axis].real : (float)(axis == 2);
}

static void encode_colors(const stitched_piece *piece, const attribute *color, float *values, uint16_t *to)
{
    for (size_t i = 0; i < piece->owned_count; i++)
        memcpy(values + 3 * i, mesh_row(&piece->mesh, piece->owned[i]) + color->offset, sizeof(float[3]));
    LANES_PICK(srgb_to_linear)(values, 3 * (size_t)piece->owned_count);
    for (size_t i = 0; i < piece->owned_count; i++) {
        const float alpha =
            color->width > 3 ? mesh_row(&piece->mesh, piece->owned[i])[color->offset + 3].real : 1;
        for (size_t k = 0; k < 3; k++)
            to[4 * i + k] = (uint16_t)lrintf(values[3 * i + k] * UINT16_MAX);
        to[4 * i + 3] = alpha >= 1 ? UINT16_MAX : alpha > 0 ? (uint16_t)lrintf(alpha * UINT16_MAX) : 0;
    }
}

/* Returns how many of a field's or label's values came out as others. */
static uint64_t encode_floats(const stitched_piece *piece, const vertex_array *array, float *to)
{
    const attribute *attribute = array->attribute;
    uint64_t changed = 0;
    for (size_t i = 0; i < piece->owned_count; i++, to += array->components) {
        const attribute_word *words = mesh_row(&piece->mesh, piece->owned[i]) + attribute->offset;
        if (attribute->kind == ATTRIBUTE_NORMAL) {
            encode_normal(words, to);
        } else if (attribute->kind == ATTRIBUTE_TEXCOORD) {
            to[0] = finite_or_zero(words[0].real);
            to[1] = finite_or_zero(1 - (double)words[1].real);
        } else {
            const double number = number_from_words(attribute, words);
            to[0] = finite_or_zero(number);
            if (array->components > 1)
                to[1] = finite_or_zero(number - round_to_float(number));
            if (!(fabs(number) <= FLT_MAX) || (array->components == 1 && to[0] != number))
                changed++;
        }
    }
    return changed;
}

static void write_vertices(writer *writer, const stitched_piece *piece)
{
    const gltf_plan *plan = &writer->plan;
    float *values = ARENA_NEW(&writer->team->scratch, float, 3 * (size_t)piece->owned_count);
    uint16_t *shorts = ARENA_NEW(&writer->team->scratch, uint16_t, 4 * (size_t)piece->owned_count);
    for (const vertex_array *array = plan->arrays;
         array < plan->arrays + plan->array_count && !team_failed(writer->team); array++) {
        const bool color = array->attribute && array->attribute->kind == ATTRIBUTE_COLOR;
        if (color)
            encode_colors(piece, array->attribute, values, shorts);
        else if (array->attribute)
            writer->changed[array - plan->arrays] += encode_floats(piece, array, values);
        else
            for (size_t i = 0; i < piece->owned_count; i++)
                for (size_t axis = 0; axis < 3; axis++)
                    values[3 * i + axis] =
                        (float)(piece->mesh.vertices[piece->owned[i]].position[axis] - plan->origin[axis]);
        output_write(writer->binary, color ? (void *)shorts : values,
                     (size_t)piece->owned_count * array->stride,
                     writer->start + array->offset + piece->first_vertex * array->stride);
    }
}

static void write_faces(writer *writer, const stitched_piece *piece)
{
    const size_t count = piece->mesh.face_count, face_size = 3 * (size_t)writer->plan.index_size;
    const keyed *faces = writer->material ? group_faces(writer, &piece->mesh) : NULL;
    char *bytes = arena_take(&writer->team->scratch, count, face_size);
    if (team_failed(writer->team))
        return;
    for (size_t i = 0; i < count; i++) {
        const local_index *corners = piece->mesh.corners + 3 * (faces ? faces[i].value : i);
        for (size_t k = 0; k < 3; k++)
            if (face_size == sizeof(uint16_t[3]))
                ((uint16_t *)bytes)[3 * i + k] = (uint16_t)piece->numbers[corners[k]];
            else
                ((uint32_t *)bytes)[3 * i + k] = (uint32_t)piece->numbers[corners[k]];
    }
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        end = faces ? group_end(faces, begin, count) : count;
        const uint64_t first = faces ? writer->runs[writer->next_run++].value : piece->first_face;
        output_write(writer->binary, bytes + begin * face_size, (end - begin) * face_size,
                     writer->start + writer->plan.indices_offset + first * face_size);
    }
}

static void write_pieces(writer *writer)
{
    team *team = writer->team;
    const arena_mark mark = arena_save(&team->scratch);
    const size_t count = pieces_count(writer->stitch.set);
    stitched_piece piece;
    for (size_t i = 0; i < count && progress_step(team, i, count) &&
                       stitch_read(&writer->stitch, i, STORE_CONSUME, &team->scratch, &piece);
         i++) {
        write_vertices(writer, &piece);
        write_faces(writer, &piece);
        arena_restore(&team->scratch, mark);
    }
}

/* Collective. */
static void warn_of_changes(writer *writer, const char *path)
{
    team_sum(writer->team, writer->changed, writer->plan.array_count);
    for (uint32_t i = 0; i < writer->plan.array_count; i++) {
        const attribute *attribute = writer->plan.arrays[i].attribute;
        if (writer->changed[i])
            team_warn(writer->team, "%s: %" PRIu64 " values of '%s' are %s", path, writer->changed[i],
                      attribute->name,
                      gltf_holds_ids(attribute) ? "rounded, since glTF's ids are floats"
                                                : "written as 0, since glTF forbids NaN and infinity");
    }
}

static void write_image_part(void *context, const void *bytes, size_t size, uint64_t offset)
{
    const writer *writer = context;
    output_write(writer->binary, bytes, size, writer->start + writer->plan.images_offset + offset);
}

/* Writes what comes before the buffer, and sets where that starts. */
static void write_glb_head(writer *writer, const char *text, uint64_t buffer_size)
{
    const size_t length = strlen(text), padded = round_up(length, 4);
    const glb_chunk chunk = {(uint32_t)buffer_size, GLB_BIN};
    writer->start = sizeof(glb_header) + padded + (buffer_size ? sizeof chunk : 0);
    refuse_size(writer->team, writer->binary->path, writer->start + buffer_size);
    const glb_header header = {
        GLB_MAGIC, 2, (uint32_t)(writer->start + buffer_size), {(uint32_t)padded, GLB_JSON}};
    if (writer->team->rank != 0)
        return;
    output_write(writer->binary, &header, sizeof header, 0);
    output_write(writer->binary, text, length, sizeof header);
    output_write(writer->binary, "   ", padded - length, sizeof header + length);
    if (buffer_size)
        output_write(writer->binary, &chunk, sizeof chunk, writer->start - sizeof chunk);
}

/* The buffer is `binary`'s own file, or lies within `main`. */
static void write_document(writer *writer, output *main, const extras *extras)
{
    team *team = writer->team;
    const bool glb = writer->binary == main;
    uint64_t image_bytes = 0;
    json_t *document = extras_describe(extras, &image_bytes);
    image_bytes = glb ? image_bytes : 0;
    const uint64_t size = round_up(writer->plan.images_offset + image_bytes, 4);
    gltf_describe(team, &writer->plan, extras, main->path, glb ? NULL : path_base_name(writer->binary->path),
                  size, document);
    char *text = json_dumps(document, JSON_SORT_KEYS | (glb ? JSON_COMPACT : JSON_INDENT(1)));
    json_decref(document);
    if (!text)
        fail(&team->fault, WHITTLE_NO_MEMORY, "%s: out of memory for the JSON", main->path);
    else if (glb)
        write_glb_head(writer, text, size);
    else if (team->rank == 0)
        output_write(main, text, strlen(text), 0);
    free(text);
    /* The last word may be partly padding, which nothing else would write. */
    if (team->rank == 0 && size)
        output_set_size(writer->binary, writer->start + size);
    if (team_agree(team) != WHITTLE_OK)
        return;
    write_pieces(writer);
    warn_of_changes(writer, main->path);
    extras_stream_images(team, extras, image_bytes, write_image_part, writer);
}

static void write_either(output *main, output *binary, piece_set *mesh, const extras *extras)
{
    team *team = main->team;
    writer writer = {team, .material = layout_find(&mesh->layout, ATTRIBUTE_MATERIAL, NULL),
                     .binary = binary};
    if (stitch_open(&writer.stitch, mesh, ALL_KINDS) == WHITTLE_OK) {
        refuse_vertices(team, main->path, writer.stitch.vertex_count);
        gltf_plan_arrays(&writer.plan, mesh, writer.stitch.vertex_count, writer.stitch.face_count);
        count_groups(&writer, extras);
    }
    if (team_agree(team) == WHITTLE_OK)
        write_document(&writer, main, extras);
    stitch_close(&writer.stitch);
    free(writer.runs);
}

void glb_write(team *team, output *output, piece_set *mesh, const extras *extras)
{
    (void)team;
    write_either(output, output, mesh, extras);
}

void gltf_write(team *team, output *main, piece_set *mesh, const extras *extras)
{
    (void)team;
    char path[PATH_MAX];
    path_of_companion(path, main->path);
    output *binary = output_beside(main, path_base_name(path));
    if (binary)
        write_either(main, binary, mesh, extras);
}
