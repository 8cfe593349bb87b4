#include "io/chunk_arrays.h"
#include "io/hdf5/checksum.h"
#include "io/hdf5/container.h"
#include "io/hdf5/mesh_file.h"
#include "io/hdf5/xdmf.h"
#include "io/json.h"
#include "io/output.h"
#include "io/paths.h"
#include "io/scalar_names.h"
#include "io/words.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* The description and the images follow the attributes. */
enum { POINTS, FACES, FIRST_ATTRIBUTE, MAX_ARRAYS = FIRST_ATTRIBUTE + MAX_ATTRIBUTES + 2 };
enum { NAME_SIZE = ATTRIBUTE_NAME_SIZE + 32 };

typedef struct writer {
    output *output;
    const stitched_mesh *mesh;
    const layout *layout;
    size_t count, attribute_count;
    const attribute *attributes[MAX_ATTRIBUTES]; /* the first of each array */
    h5_array arrays[MAX_ARRAYS];
    uint32_t sums[MAX_ARRAYS];
    char names[MAX_ATTRIBUTES][NAME_SIZE];
} writer;

static bool name_is_taken(const writer *writer, const char *name)
{
    for (size_t i = 0; i < writer->count; i++)
        if (!strcmp(writer->arrays[i].name, name))
            return true;
    return false;
}

/* The description keeps the true name, so this one can be safe in a path and in XML. */
static void name_dataset(const writer *writer, const attribute *attribute, char name[NAME_SIZE])
{
    char stem[ATTRIBUTE_NAME_SIZE + 16];
    attribute_name own = array_name(attribute);
    for (char *at = own.text; *at; at++)
        *at = isascii(*at) && isalnum(*at) ? *at : '_';
    if (attribute->kind <= ATTRIBUTE_MATERIAL)
        snprintf(stem, sizeof stem, "/%ss", attribute_kind_name(attribute->kind));
    else
        snprintf(stem, sizeof stem, "%s%s", is_face_data(attribute) ? H5_FACE_GROUP : "/fields/",
                 own.text[0] ? own.text : "_");
    snprintf(name, NAME_SIZE, "%s", stem);
    for (int number = 1; name_is_taken(writer, name); number++)
        snprintf(name, NAME_SIZE, "%s_%d", stem, number);
}

static h5_array array_for(const attribute *attribute, const char *name, uint64_t rows)
{
    const uint32_t columns = array_columns(attribute);
    h5_array array = {name, SCALAR_FLOAT32, rows, .columns = columns > 1 ? columns : 0};
    if (attribute->kind == ATTRIBUTE_FIELD && attribute->width > 1)
        array.type = SCALAR_FLOAT64;
    else if (attribute->kind == ATTRIBUTE_MATERIAL || attribute->kind == ATTRIBUTE_LABEL)
        array.type = attribute->kind == ATTRIBUTE_MATERIAL || label_is_signed(attribute) ? SCALAR_INT32
                                                                                         : SCALAR_UINT32;
    return array;
}

static void plan_attributes(writer *writer, const layout *layout, json_t *description)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count;
         at += array_components(at)) {
        char *name = writer->names[writer->attribute_count];
        writer->attributes[writer->attribute_count++] = at;
        name_dataset(writer, at, name);
        writer->arrays[writer->count++] =
            array_for(at, name, is_face_data(at) ? writer->mesh->face_count : writer->mesh->vertex_count);
        json_t *note = attribute_note(at);
        json_object_set_new(note, "dataset", json_string(name));
        json_array_append_new(json_list(description, "attributes"), note);
    }
}

/* The first that has a place for everything, so that older programs read as many files as they can. */
static int version_of(const writer *writer)
{
    for (size_t i = 0; i < writer->attribute_count; i++)
        if (writer->attributes[i]->components || is_face_data(writer->attributes[i]))
            return H5_MESH_VERSION;
    return 1;
}

static void plan_mesh_arrays(writer *writer, json_t *description)
{
    const uint64_t vertices = writer->mesh->vertex_count;
    writer->arrays[POINTS] = (h5_array){"/points", writer->layout->doubles ? SCALAR_FLOAT64 : SCALAR_FLOAT32,
                                        vertices, .columns = 3};
    writer->arrays[FACES] = (h5_array){"/faces", vertices <= INT32_MAX ? SCALAR_INT32 : H5_INT64,
                                       writer->mesh->face_count, .columns = 3};
    writer->count = FIRST_ATTRIBUTE;
    plan_attributes(writer, writer->layout, description);
    plan_attributes(writer, &writer->mesh->set->face_layout, description);
}

static void write_rows(writer *writer, size_t index, const void *bytes, uint64_t first, size_t count)
{
    const h5_array *array = &writer->arrays[index];
    const size_t row_size = (array->columns ? array->columns : 1) * h5_type_size(array->type);
    if (count && output_write(writer->output, bytes, count * row_size, array->offset + first * row_size))
        checksum_add(&writer->sums[index], bytes, count * row_size, first * row_size, h5_array_size(array));
}

static void write_chunk(void *context, const stitched_chunk *chunk, arena *scratch)
{
    writer *writer = context;
    const size_t most =
        chunk->owned_count > chunk->mesh.face_count ? chunk->owned_count : chunk->mesh.face_count;
    void *bytes = arena_take(scratch, most, sizeof(double[3]));
    if (!bytes)
        return;
    encode_points(chunk, writer->layout->doubles, bytes);
    write_rows(writer, POINTS, bytes, chunk->first_vertex, chunk->owned_count);
    encode_faces(chunk, writer->arrays[FACES].type == H5_INT64, bytes);
    write_rows(writer, FACES, bytes, chunk->first_face, chunk->mesh.face_count);
    for (size_t i = 0; i < writer->attribute_count; i++) {
        const attribute *attribute = writer->attributes[i];
        const bool of_faces = is_face_data(attribute);
        const size_t count = of_faces ? chunk->mesh.face_count : chunk->owned_count;
        const arena_mark mark = arena_save(scratch);
        void *values = ARENA_NEW(scratch, double, count *array_columns(attribute));
        if (!values)
            return;
        encode_array(chunk, attribute, of_faces, (scalar_type)writer->arrays[FIRST_ATTRIBUTE + i].type,
                     values);
        write_rows(writer, FIRST_ATTRIBUTE + i, values, of_faces ? chunk->first_face : chunk->first_vertex,
                   count);
        arena_restore(scratch, mark);
    }
}

static void write_image_part(void *context, const void *bytes, size_t size, uint64_t offset)
{
    writer *writer = context;
    write_rows(writer, writer->count - 1, bytes, offset, size);
}

static void write_checksums(writer *writer)
{
    task *task = writer->output->task;
    if (checksums_join(task, writer->sums, writer->count) != WHITTLE_OK)
        return;
    json_t *objects = json_object();
    for (size_t i = 0; i < writer->count; i++)
        json_object_set_new(objects, writer->arrays[i].name,
                            json_pack("{sI}", "crc32", (json_int_t)writer->sums[i]));
    h5_annotate(task, writer->output->temporary, writer->output->path, objects);
    json_decref(objects);
}

static void write_arrays(writer *writer, const char *description, const extras *extras)
{
    task *task = writer->output->task;
    if (task->comm.rank == 0)
        write_rows(writer, writer->count - 2, description, 0, strlen(description));
    map_stitched(writer->mesh, CHUNK_CONSUME, write_chunk, writer);
    extras_stream_images(task, extras, writer->arrays[writer->count - 1].rows, write_image_part, writer);
    write_checksums(writer);
}

/* One of the two outputs may have failed to open. */
static void write_both(task *task, output *heavy, output *light, const stitched_mesh *mesh,
                       const extras *extras)
{
    if (!heavy || !light)
        return;
    writer writer = {heavy, .layout = &mesh->set->layout, .mesh = mesh};
    uint64_t image_bytes = 0;
    json_t *description = extras_describe(extras, &image_bytes);
    plan_mesh_arrays(&writer, description);
    json_t *root = json_pack("{ss si}", "format", H5_MESH_FORMAT, "version", version_of(&writer));
    if (task->comm.rank == 0)
        xdmf_describe(light, path_base_name(heavy->path), writer.arrays, writer.count);
    char *text = json_dumps(description, JSON_COMPACT | JSON_SORT_KEYS);
    if (!text)
        fail(&task->error, WHITTLE_NO_MEMORY, "%s: out of memory for the description", heavy->path);
    writer.arrays[writer.count++] = (h5_array){"/description", SCALAR_UINT8, .rows = text ? strlen(text) : 0};
    writer.arrays[writer.count++] = (h5_array){"/images", SCALAR_UINT8, .rows = image_bytes};
    if (h5_lay_out(task, heavy->temporary, heavy->path, root, writer.arrays, writer.count) == WHITTLE_OK &&
        text)
        write_arrays(&writer, text, extras);
    free(text);
    json_decref(root);
    json_decref(description);
}

static output *open_companion(output *main)
{
    char path[PATH_MAX];
    path_of_companion(path, main->path);
    return output_beside(main, path_base_name(path));
}

void h5_mesh_write(task *task, output *heavy, const stitched_mesh *mesh, const extras *extras)
{
    write_both(task, heavy, open_companion(heavy), mesh, extras);
}

void xdmf_write(task *task, output *light, const stitched_mesh *mesh, const extras *extras)
{
    write_both(task, open_companion(light), light, mesh, extras);
}
