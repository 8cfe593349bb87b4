#include "io/material_losses.h"
#include "io/omissions.h"
#include "io/output.h"
#include "io/ply/meaning.h"
#include "io/ply/ply.h"
#include "io/texture_mapping.h"
#include "io/words.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are written as they lie in memory");

/* A scalar property, or for a face's texture coordinates a list. */
typedef struct property {
    const attribute *attribute;
    uint32_t word; /* in a row */
    scalar_type type;
    bool is_list;
    size_t offset; /* in the file's row */
    char name[ATTRIBUTE_NAME_SIZE + 8];
} property;

typedef struct table {
    property columns[MAX_ATTRIBUTE_WORDS];
    uint32_t count;
    bool of_faces;
    size_t row_size;
    uint64_t offset; /* in the file */
} table;

typedef struct writer {
    output *output;
    table vertices, faces;
    json_t *page_names;
    int32_t *pages;            /* for each material; -1 if it has no texture */
    texture_mapping *mappings; /* for each material; NULL if none needs one */
    uint32_t material_count;
    bool vertex_texcoords; /* and not lists on the faces */
} writer;

static bool has_name(const table *table, const char *name)
{
    for (const property *at = table->columns; at < table->columns + table->count; at++)
        if (!strcasecmp(at->name, name))
            return true;
    return strlen(name) == 1 && strchr("xyzXYZ", *name);
}

/* Names from other formats may repeat, or hold what would break the header. */
static void add_column(table *table, const attribute *attribute, uint32_t word, scalar_type type,
                       const char *name)
{
    property added = {attribute,
                      attribute->offset + word,
                      type,
                      attribute->kind == ATTRIBUTE_TEXCOORD && table->of_faces,
                      table->row_size,
                      ""};
    const size_t length = (size_t)snprintf(added.name, ATTRIBUTE_NAME_SIZE, "%s", *name ? name : "field");
    for (size_t i = 0; i < length; i++)
        added.name[i] = (char)((unsigned char)added.name[i] <= ' ' ? '_' : added.name[i]);
    for (uint8_t turn = 1; has_name(table, added.name); turn++)
        snprintf(added.name + length, sizeof added.name - length, "%d", turn);
    table->columns[table->count++] = added;
    table->row_size += added.is_list ? 1 + sizeof(float[6]) : number_size(type);
}

static void add_attribute(writer *writer, const attribute *at)
{
    static const char *const colors[] = {"red", "green", "blue", "alpha"}, *const normals[] = {"nx", "ny",
                                                                                               "nz"};
    switch (at->kind) {
    case ATTRIBUTE_COLOR: /* many readers take any type to run to 255 */
        for (uint32_t word = 0; word < at->width; word++)
            add_column(&writer->vertices, at, word,
                       at->stored == SCALAR_UINT16 ? SCALAR_UINT16 : SCALAR_UINT8, colors[word]);
        break;
    case ATTRIBUTE_NORMAL:
        for (uint32_t word = 0; word < 3; word++)
            add_column(&writer->vertices, at, word, SCALAR_FLOAT32, normals[word]);
        break;
    case ATTRIBUTE_TEXCOORD:
        if (writer->vertex_texcoords) {
            add_column(&writer->vertices, at, 0, SCALAR_FLOAT32, "s");
            add_column(&writer->vertices, at, 1, SCALAR_FLOAT32, "t");
        } else {
            add_column(&writer->faces, at, 0, SCALAR_FLOAT32, "texcoord");
        }
        break;
    case ATTRIBUTE_MATERIAL:
        if (json_array_size(writer->page_names))
            add_column(&writer->faces, at, 0, SCALAR_INT32, "texnumber");
        break;
    case ATTRIBUTE_FIELD:
        add_column(at->per_face ? &writer->faces : &writer->vertices, at, 0,
                   at->width == 2 ? SCALAR_FLOAT64 : SCALAR_FLOAT32, at->name);
        break;
    case ATTRIBUTE_LABEL:
        add_column(at->per_face ? &writer->faces : &writer->vertices, at, 0,
                   number_is_real(at->stored) ? SCALAR_INT32 : at->stored, at->name);
        break;
    default: /* only glTF holds the rest */
        break;
    }
}

static void plan_tables(writer *writer, const layout *layout, const struct layout *face_fields)
{
    static const attribute_kind sequence[] = {ATTRIBUTE_NORMAL,   ATTRIBUTE_COLOR, ATTRIBUTE_TEXCOORD,
                                              ATTRIBUTE_MATERIAL, ATTRIBUTE_FIELD, ATTRIBUTE_LABEL};
    writer->vertices.row_size = layout->doubles ? sizeof(double[3]) : sizeof(float[3]);
    writer->faces.row_size = 1 + sizeof(uint32_t[3]);
    for (size_t i = 0; i < sizeof sequence / sizeof *sequence; i++)
        for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
            if (at->kind == sequence[i])
                add_attribute(writer, at);
    for (uint32_t i = 0; i < face_fields->count; i++)
        add_attribute(writer, &face_fields->attributes[i]);
}

/* Collective. Of a material, PLY can hold the colour texture alone. */
static void plan_pages(task *task, writer *writer, const extras *extras)
{
    if (!writer->material_count)
        return;
    json_t *paths = extras_place_textures(task, extras, writer->output->path);
    writer->page_names = json_array();
    writer->pages = ARENA_NEW(&task->scratch, int32_t, writer->material_count);
    for (uint32_t label = 0; label < writer->material_count && !task_failed(task); label++) {
        const json_t *index = json_object_get(extras_base_texture(extras_material(extras, label)), "index");
        json_t *path = index ? json_array_get(paths, (size_t)json_integer_value(index)) : NULL;
        writer->pages[label] = json_is_string(path) ? (int32_t)json_array_size(writer->page_names) : -1;
        if (json_is_string(path))
            json_array_append(writer->page_names, path);
    }
    json_t *omissions = json_object();
    if (json_array_size(writer->page_names) < writer->material_count)
        omit(omissions, "materials that have no texture, which OBJ and GLB can hold");
    omit_of_materials(omissions, extras, is_base_texture);
    if (!task_failed(task))
        warn_of_omissions(task, writer->output->path, omissions);
    json_decref(omissions);
    json_decref(paths);
}

/* Vertices can hold one set of coordinates, and only one that no material changes. */
static bool has_vertex_texcoords(const layout *layout, const extras *extras)
{
    uint32_t sets = 0;
    for (uint32_t i = 0; i < layout->count; i++)
        sets += layout->attributes[i].kind == ATTRIBUTE_TEXCOORD;
    for (uint32_t label = 0; label < extras_material_count(extras); label++)
        if (texture_mapping_of(extras_base_texture(extras_material(extras, label)), layout).set)
            return false;
    return sets == 1 && layout_find(layout, ATTRIBUTE_TEXCOORD, PLY_VERTEX_TEXCOORDS);
}

unsigned ply_vertex_kinds(const layout *layout, const extras *extras)
{
    return ~(KIND_BIT(ATTRIBUTE_MATERIAL) |
             (has_vertex_texcoords(layout, extras) ? 0 : KIND_BIT(ATTRIBUTE_TEXCOORD)));
}

static void plan_texcoords(task *task, writer *writer, const layout *layout, const extras *extras)
{
    texture_mapping *mappings = ARENA_NEW(&task->scratch, texture_mapping, writer->material_count);
    for (uint32_t label = 0; mappings && label < writer->material_count; label++) {
        mappings[label] = texture_mapping_of(extras_base_texture(extras_material(extras, label)), layout);
        if (mappings[label].set)
            writer->mappings = mappings;
    }
    writer->vertex_texcoords = has_vertex_texcoords(layout, extras);
}

static void print_comments(FILE *to, const char *keyword, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *text = json_string_value(json_array_get(lines, i));
        if (!text)
            continue;
        fputs(strncmp(text, "obj_info ", strlen("obj_info ")) != 0 || strcmp(keyword, "comment ") != 0
                  ? keyword
                  : "",
              to);
        for (; *text; text++)
            fputc(*text == '\n' || *text == '\r' ? ' ' : *text, to);
        fputc('\n', to);
    }
}

static void print_columns(FILE *to, const table *table)
{
    for (const property *at = table->columns; at < table->columns + table->count; at++)
        fprintf(to, "property %s%s %s\n", at->is_list ? "list uchar " : "", ply_type_name(at->type),
                at->name);
}

/* Many readers refuse lists on vertices, so a vector is scalars, and a comment joins them. The same
 * comment keeps a field such as `u` from being read back as a texture coordinate. */
static void print_arrays(FILE *to, const table *table)
{
    const char *element = table->of_faces ? "face" : "vertex";
    for (const property *at = table->columns; at < table->columns + table->count; at++)
        if (at->attribute->components && !at->attribute->component)
            fprintf(to, "comment " PLY_ARRAY_KEYWORD " %s %.*s %d\n", element,
                    (int)(strrchr(at->name, '_') - at->name), at->name, at->attribute->components);
        else if (is_named_data(at->attribute) && ply_name_has_meaning(at->name, table->of_faces))
            fprintf(to, "comment " PLY_ARRAY_KEYWORD " %s %s 1\n", element, at->name);
}

static void print_header(FILE *to, const writer *writer, const stitched_mesh *stitch, const extras *extras)
{
    const char *real = stitch->set->layout.doubles ? "double" : "float";
    fputs("ply\nformat binary_little_endian 1.0\n", to);
    print_comments(to, "comment ", extras->comments);
    print_comments(to, "comment TextureFile ", writer->page_names);
    print_arrays(to, &writer->vertices);
    print_arrays(to, &writer->faces);
    if (extras->offset[0] != 0 || extras->offset[1] != 0 || extras->offset[2] != 0)
        fprintf(to, "comment recentred by subtracting %.0f %.0f %.0f\n", extras->offset[0], extras->offset[1],
                extras->offset[2]);
    fprintf(to, "element vertex %" PRIu64 "\nproperty %s x\nproperty %s y\nproperty %s z\n",
            stitch->vertex_count, real, real, real);
    print_columns(to, &writer->vertices);
    fprintf(to, "element face %" PRIu64 "\nproperty list uchar %s vertex_indices\n", stitch->face_count,
            stitch->vertex_count > (uint64_t)INT32_MAX + 1 ? "uint" : "int");
    print_columns(to, &writer->faces);
    fputs("end_header\n", to);
}

static void write_header(task *task, writer *writer, const stitched_mesh *stitch, const extras *extras)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream)
        print_header(stream, writer, stitch, extras);
    if (!stream || fclose(stream) != 0)
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
    if (task->comm.rank == 0)
        output_write(writer->output, text, size, 0);
    free(text);
    writer->vertices.offset = size;
    writer->faces.offset = size + stitch->vertex_count * writer->vertices.row_size;
}

static inline void put_value(const writer *writer, const property *property, const attribute_word *from,
                             char *to)
{
    if (property->attribute->kind == ATTRIBUTE_MATERIAL)
        memcpy(to, from->label < writer->material_count ? &writer->pages[from->label] : &(int32_t){-1},
               sizeof(int32_t));
    else
        put_scalar(property->attribute, from, property->type, to);
}

static void fill_vertices(const writer *writer, const stitched_chunk *chunk, char *restrict bytes)
{
    const mesh *mesh = &chunk->mesh;
    const table *table = &writer->vertices;
    const size_t stride = table->row_size, count = chunk->owned_count;
    for (size_t i = 0; i < count; i++) {
        const double *position = mesh->vertices[chunk->owned[i]].position;
        if (mesh->layout->doubles)
            memcpy(bytes + i * stride, position, sizeof(double[3]));
        else
            for (size_t axis = 0; axis < 3; axis++)
                memcpy(bytes + i * stride + axis * sizeof(float), &(float){(float)position[axis]},
                       sizeof(float));
    }
    for (const property *at = table->columns; at < table->columns + table->count; at++)
        for (size_t i = 0; i < count; i++)
            put_value(writer, at, mesh_row(mesh, chunk->owned[i]) + at->word,
                      bytes + i * stride + at->offset);
}

static void map_texcoords(const writer *writer, const mesh *mesh, char *bytes)
{
    const attribute *material = layout_find(mesh->layout, ATTRIBUTE_MATERIAL, NULL);
    const property *first = writer->faces.columns; /* texture coordinates lead a face's columns */
    for (size_t corner = 0; material && corner < 3 * (size_t)mesh->face_count; corner++) {
        float pair[2];
        char *at = bytes + corner / 3 * writer->faces.row_size + first->offset + 1 + corner % 3 * sizeof pair;
        memcpy(pair, at, sizeof pair);
        map_row_texcoords(writer->mappings, writer->material_count, material,
                          mesh_row(mesh, mesh->corners[corner]), pair);
        memcpy(at, pair, sizeof pair);
    }
}

static void fill_faces(const writer *writer, const stitched_chunk *chunk, char *restrict bytes)
{
    const mesh *mesh = &chunk->mesh;
    const table *table = &writer->faces;
    const size_t stride = table->row_size, count = mesh->face_count;
    for (size_t face = 0; face < count; face++) {
        bytes[face * stride] = 3;
        for (size_t corner = 0; corner < 3; corner++)
            memcpy(bytes + face * stride + 1 + corner * sizeof(uint32_t),
                   &chunk->numbers[mesh->corners[3 * face + corner]], sizeof(uint32_t));
    }
    for (const property *at = table->columns; at < table->columns + table->count; at++)
        for (size_t face = 0; face < count; face++) {
            const local_index *corners = mesh->corners + 3 * face;
            char *to = bytes + face * stride + at->offset;
            if (!at->is_list) {
                put_value(writer, at, face_words(chunk, at->attribute, face), to);
                continue;
            }
            *to = 6;
            for (size_t corner = 0; corner < 3; corner++)
                memcpy(to + 1 + corner * sizeof(float[2]), mesh_row(mesh, corners[corner]) + at->word,
                       sizeof(float[2]));
        }
    if (writer->mappings)
        map_texcoords(writer, mesh, bytes);
}

static void write_chunk(void *context, const stitched_chunk *chunk, arena *scratch)
{
    const writer *writer = context;
    const table *vertices = &writer->vertices, *faces = &writer->faces;
    const size_t vertex_bytes = chunk->owned_count * vertices->row_size;
    const size_t face_bytes = chunk->mesh.face_count * faces->row_size;
    char *bytes = ARENA_NEW(scratch, char, vertex_bytes > face_bytes ? vertex_bytes : face_bytes);
    if (!bytes)
        return;
    fill_vertices(writer, chunk, bytes);
    output_write(writer->output, bytes, vertex_bytes,
                 vertices->offset + chunk->first_vertex * vertices->row_size);
    fill_faces(writer, chunk, bytes);
    output_write(writer->output, bytes, face_bytes, faces->offset + chunk->first_face * faces->row_size);
}

static bool check_vertex_count(task *task, const char *path, uint64_t count)
{
    if (count > (uint64_t)UINT32_MAX + 1)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: PLY cannot index %" PRIu64 " vertices; write an .h5 file",
             path, count);
    return !task_failed(task);
}

void ply_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    (void)mesh;
    check_vertex_count(task, path, triangles / 2);
}

void ply_write(task *task, output *output, const stitched_mesh *mesh, const extras *extras)
{
    writer writer = {
        .output = output, .faces.of_faces = true, .material_count = extras_material_count(extras)};
    plan_texcoords(task, &writer, &mesh->set->layout, extras);
    if (check_vertex_count(task, output->path, mesh->vertex_count)) {
        plan_pages(task, &writer, extras);
        plan_tables(&writer, &mesh->set->layout, &mesh->set->face_layout);
        write_header(task, &writer, mesh, extras);
    }
    map_stitched(mesh, CHUNK_CONSUME, write_chunk, &writer);
    json_decref(writer.page_names);
}
