/* Each chunk becomes a stretch of the file: the positions that it owns, its own texture coordinates and
 * normals, and then its faces by group and material. Faces refer only to lines above them. */
#include "io/chunk_starts.h"
#include "io/numbers.h"
#include "io/obj/groups.h"
#include "io/obj/mtl.h"
#include "io/obj/obj.h"
#include "io/omissions.h"
#include <stdio.h>
#include <string.h>

enum { CHUNK_SIZE = 1 << 20, LONGEST_STEP = 2 * MTL_NAME_SIZE };

typedef struct writer {
    task *task;
    const attribute *color, *texcoord, *normal, *material, *group;
    json_t *names;             /* of the materials */
    texture_mapping *mappings; /* for each of them */
    json_t *groups;            /* their names, by the bytes of their labels */
    store *chunks;
    uint64_t bin; /* counts on from a chunk's first face, since no face makes a chunk's worth of text */
    char *text, *at;
    const keyed *first_rows; /* of each chunk's texture coordinates and normals; or NULL */
} writer;

static void flush(writer *writer)
{
    store_put_copy(writer->chunks, writer->task->comm.rank, writer->bin++, 0, writer->text,
                   (size_t)(writer->at - writer->text));
    writer->at = writer->text;
}

static void end_line(writer *writer, char *at)
{
    *at = '\n';
    writer->at = at + 1;
    if (writer->at - writer->text >= CHUNK_SIZE)
        flush(writer);
}

/* Four digits tell the 256 levels of a byte apart, in half the text. */
static char *put_color(char *at, const attribute *color, const attribute_word *row)
{
    float values[3];
    for (uint32_t i = 0; i < 3; i++) {
        const float value = row[color->offset + i].real;
        values[i] = color->stored == SCALAR_UINT8 ? rintf(value * 1e4f) / 1e4f : value;
    }
    return write_floats(at, values, 3);
}

static void put_positions(writer *writer, const stitched_chunk *chunk)
{
    const mesh *mesh = &chunk->mesh;
    for (uint32_t i = 0; i < chunk->owned_count; i++) {
        const local_index vertex = chunk->owned[i];
        char *at = write_coordinates(stpcpy(writer->at, "v"), mesh->vertices[vertex].position, 3,
                                     mesh->layout->doubles);
        end_line(writer, writer->color ? put_color(at, writer->color, mesh_row(mesh, vertex)) : at);
    }
}

static void put_texcoords(writer *writer, const mesh *mesh)
{
    for (local_index vertex = 0; writer->texcoord && vertex < mesh->vertex_count; vertex++) {
        const attribute_word *row = mesh_row(mesh, vertex);
        float pair[2] = {row[writer->texcoord->offset].real, row[writer->texcoord->offset + 1].real};
        if (writer->mappings)
            map_row_texcoords(writer->mappings, (uint32_t)json_array_size(writer->names), writer->material,
                              row, pair);
        end_line(writer, write_floats(stpcpy(writer->at, "vt"), pair, 2));
    }
}

static void put_normals(writer *writer, const mesh *mesh)
{
    for (local_index vertex = 0; writer->normal && vertex < mesh->vertex_count; vertex++)
        end_line(writer, write_floats(stpcpy(writer->at, "vn"),
                                      &mesh_row(mesh, vertex)[writer->normal->offset].real, 3));
}

static void put_face(writer *writer, const stitched_chunk *chunk, uint64_t face, uint64_t first_row)
{
    char *at = stpcpy(writer->at, "f");
    for (size_t i = 0; i < 3; i++) {
        const local_index vertex = chunk->mesh.corners[3 * face + i];
        at = write_integer(stpcpy(at, " "), chunk->numbers[vertex] + 1);
        if (writer->texcoord)
            at = write_integer(stpcpy(at, "/"), first_row + vertex + 1);
        if (writer->normal)
            at = write_integer(stpcpy(at, writer->texcoord ? "/" : "//"), first_row + vertex + 1);
    }
    end_line(writer, at);
}

static void put_group(writer *writer, uint32_t label)
{
    const char *name =
        json_string_value(json_object_getn(writer->groups, (const char *)&label, sizeof label));
    if (name || !label)
        snprintf(writer->at, MTL_NAME_SIZE, "g %s", name ? name : "default");
    else
        snprintf(writer->at, MTL_NAME_SIZE, "g group_%u", label);
    obj_plain_line(writer->at);
    end_line(writer, strchr(writer->at, '\0'));
}

static uint64_t face_label(const mesh *mesh, size_t face, const attribute *attribute)
{
    return attribute ? mesh_row(mesh, mesh->corners[3 * face])[attribute->offset].label : 0;
}

static void put_labelled_faces(writer *writer, const stitched_chunk *chunk, uint64_t first_row, arena *arena)
{
    const mesh *mesh = &chunk->mesh;
    keyed *faces = ARENA_NEW(arena, keyed, mesh->face_count),
          *spare = ARENA_NEW(arena, keyed, mesh->face_count);
    if (arena_failed(arena))
        return;
    for (size_t face = 0; face < mesh->face_count; face++)
        faces[face] = (keyed){
            face_label(mesh, face, writer->group) << 32 | face_label(mesh, face, writer->material), face};
    sort_keyed(faces, spare, mesh->face_count);
    for (size_t i = 0; i < mesh->face_count; i++) {
        const uint64_t changes = i ? faces[i].key ^ faces[i - 1].key : UINT64_MAX;
        if (writer->group && changes >> 32)
            put_group(writer, (uint32_t)(faces[i].key >> 32));
        if (writer->names && changes) {
            const char *name = json_string_value(json_array_get(writer->names, (uint32_t)faces[i].key));
            end_line(writer, stpcpy(stpcpy(writer->at, "usemtl "), name ? name : MTL_NO_MATERIAL));
        }
        put_face(writer, chunk, faces[i].value, first_row);
    }
}

static void put_chunk(void *context, const stitched_chunk *chunk, arena *arena)
{
    writer *writer = context;
    const uint64_t first_row = writer->first_rows ? writer->first_rows[chunk->index].value : 0;
    writer->bin = chunk->first_face;
    writer->at = writer->text = ARENA_NEW(arena, char, CHUNK_SIZE + LONGEST_STEP);
    if (!writer->text)
        return;
    put_positions(writer, chunk);
    put_texcoords(writer, &chunk->mesh);
    put_normals(writer, &chunk->mesh);
    if (writer->names || writer->group)
        put_labelled_faces(writer, chunk, first_row, arena);
    else
        for (uint32_t face = 0; face < chunk->mesh.face_count; face++)
            put_face(writer, chunk, face, first_row);
    if (writer->at > writer->text)
        flush(writer);
}

static void write_header_line(output *output, const char *start, const char *text, uint64_t *offset)
{
    char line[2 * PATH_MAX];
    snprintf(line, sizeof line - 1, "%s %s", start, text);
    obj_plain_line(line);
    const size_t size = (size_t)(stpcpy(strchr(line, '\0'), "\n") - line);
    if (output->task->comm.rank == 0)
        output_write(output, line, size, *offset);
    *offset += size;
}

/* Comments that name groups are taken for the "g" lines instead. */
static void write_comments(writer *writer, output *output, const extras *extras, uint64_t *offset)
{
    for (size_t i = 0; i < json_array_size(extras->comments); i++) {
        const json_t *comment = json_array_get(extras->comments, i);
        uint32_t label = 0;
        const char *name = group_in_comment(comment, &label);
        if (name && writer->group)
            json_object_setn_new_nocheck(writer->groups, (const char *)&label, sizeof label,
                                         json_string_nocheck(name));
        else
            write_header_line(output, "#", json_string_value(comment), offset);
    }
    const double *moved = extras->offset;
    char note[PATH_MAX];
    snprintf(note, sizeof note, "recentred by subtracting %.0f %.0f %.0f", moved[0], moved[1], moved[2]);
    if (moved[0] != 0 || moved[1] != 0 || moved[2] != 0)
        write_header_line(output, "#", note, offset);
}

static void omit_attributes(const writer *writer, const layout *layout, json_t *omissions)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (at != writer->color && at != writer->texcoord && at != writer->normal && at != writer->material &&
            at != writer->group)
            omit(omissions, "the attribute %s", at->name);
    if (writer->color && writer->color->width > 3)
        omit(omissions, "the colours' alpha");
}

/* Collective. */
static void write_materials(writer *writer, output *output, const extras *extras, const layout *layout,
                            json_t *omissions, uint64_t *offset)
{
    char library[PATH_MAX];
    writer->names = mtl_write(writer->task, output, extras, layout, omissions, library);
    if (!writer->names)
        return;
    write_header_line(output, "mtllib", library, offset);
    writer->mappings = ARENA_NEW(&writer->task->scratch, texture_mapping, extras_material_count(extras));
    for (uint32_t label = 0; writer->mappings && label < extras_material_count(extras); label++)
        writer->mappings[label] = mtl_mapping(extras_material(extras, label), layout);
}

unsigned obj_vertex_kinds(const layout *layout, const extras *extras)
{
    (void)layout, (void)extras;
    return KIND_BIT(ATTRIBUTE_COLOR);
}

void obj_write(task *task, output *output, const stitched_mesh *mesh, const extras *extras)
{
    const layout *layout = &mesh->set->layout;
    const attribute *group = layout_find(layout, ATTRIBUTE_LABEL, GROUP_ATTRIBUTE);
    writer writer = {.task = task,
                     .color = layout_find(layout, ATTRIBUTE_COLOR, NULL),
                     .texcoord = layout_find(layout, ATTRIBUTE_TEXCOORD, NULL),
                     .normal = layout_find(layout, ATTRIBUTE_NORMAL, NULL),
                     .material = layout_find(layout, ATTRIBUTE_MATERIAL, NULL),
                     .group = group && group->per_face ? group : NULL,
                     .groups = json_object(),
                     .chunks = store_create(task)};
    uint64_t offset = 0;
    write_comments(&writer, output, extras, &offset);
    json_t *omissions = json_object();
    omit_attributes(&writer, layout, omissions);
    if (writer.material && extras_material_count(extras))
        write_materials(&writer, output, extras, layout, omissions, &offset);
    warn_of_omissions(task, output->path, omissions);
    json_decref(omissions);

    writer.first_rows = writer.texcoord || writer.normal ? chunk_starts(mesh->set, COUNT_VERTICES) : NULL;
    map_stitched(mesh, CHUNK_CONSUME, put_chunk, &writer);
    output_write_chunks(output, writer.chunks, &offset);
    store_destroy(writer.chunks);
    json_decref(writer.names);
    json_decref(writer.groups);
}
