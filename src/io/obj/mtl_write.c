#include "io/json.h"
#include "io/material_losses.h"
#include "io/numbers.h"
#include "io/obj/mtl.h"
#include "io/omissions.h"
#include "io/paths.h"
#include "store/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NAME_ROOM = MTL_NAME_SIZE - 64 }; /* the rest is for numbers that set equal names apart */

void obj_plain_line(char *line)
{
    size_t size = 0;
    for (const char *at = line; *at; at++)
        if (size || (unsigned char)*at > ' ')
            line[size++] = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    while (size && line[size - 1] == ' ')
        size--;
    if (size && line[size - 1] == '\\')
        line[size - 1] = '/';
    line[size] = '\0';
}

static void put_text(FILE *stream, const json_t *string)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s", json_is_string(string) ? json_string_value(string) : "");
    obj_plain_line(line);
    if (*line)
        fprintf(stream, " %s", line);
}

static void put_numbers(FILE *stream, const char *keyword, const float *values, size_t count)
{
    char text[3 * NUMBER_TEXT_SIZE];
    fprintf(stream, "%s%.*s", keyword, (int)(write_floats(text, values, count) - text), text);
}

static float element(const json_t *array, size_t index, float otherwise)
{
    const json_t *value = json_array_get(array, index);
    return json_is_number(value) ? (float)json_number_value(value) : otherwise;
}

static const json_t *value_of(const json_t *material, const mtl_statement *statement)
{
    const json_t *homes[] = {[MTL_IN_EXTRAS] = json_object_get(json_object_get(material, "extras"), "mtl"),
                             [MTL_IN_MATERIAL] = material,
                             [MTL_IN_PBR] = json_object_get(material, "pbrMetallicRoughness")};
    return is_base_texture(statement->property)
               ? extras_base_texture(material)
               : json_object_get(homes[statement->parent], statement->property);
}

static const json_t *first_map(const json_t *material)
{
    for (const mtl_statement *statement = MTL_STATEMENTS; statement->keyword; statement++)
        if (statement->kind == MTL_MAP && value_of(material, statement))
            return value_of(material, statement);
    return NULL;
}

texture_mapping mtl_mapping(const json_t *material, const layout *layout)
{
    const json_t *first = first_map(material);
    const texture_mapping mapping = texture_mapping_of(first, layout);
    const bool needed = texture_set(first) || mapping.map[1] != 0 || mapping.map[3] != 0;
    return needed && mapping.set ? mapping : texture_mapping_of(NULL, layout);
}

typedef struct material_writer {
    FILE *stream;
    const json_t *paths;
    json_t *omissions;
    uint64_t set; /* these two made the OBJ's coordinates for the material at hand */
    const double *applied;
} material_writer;

/* What is left of `whole` after `applied`: a scale and an offset for each axis. False if that is not all. */
static bool remaining_transform(const double whole[6], const double applied[6], double scale[2],
                                double offset[2])
{
    for (size_t axis = 0; axis < 2; axis++) {
        const double *wanted = whole + 3 * axis, *given = applied + 3 * axis;
        const double square = given[0] * given[0] + given[1] * given[1];
        scale[axis] = square > 0 ? (wanted[0] * given[0] + wanted[1] * given[1]) / square : 1;
        offset[axis] = wanted[2] - scale[axis] * given[2];
        if (!(hypot(wanted[0] - scale[axis] * given[0], wanted[1] - scale[axis] * given[1]) <=
              1e-6 * hypot(wanted[0], wanted[1])))
            return false;
    }
    return true;
}

static void put_map(const material_writer *writer, const mtl_statement *statement, const json_t *map)
{
    FILE *stream = writer->stream;
    const json_t *path = json_array_get(writer->paths, json_whole(map, "index", NOT_WHOLE));
    if (!json_is_string(path))
        return;
    double whole[6], scale[2], offset[2];
    texture_transform(map, whole);
    if (texture_set(map) != writer->set || !remaining_transform(whole, writer->applied, scale, offset)) {
        omit(writer->omissions, "material %s, where it needs coordinates of its own", statement->property);
        return;
    }
    fputs(statement->keyword, stream);
    put_text(stream, json_object_get(json_object_get(map, "extras"), "mtl"));
    if (scale[0] != 1 || scale[1] != 1 || offset[0] != 0 || offset[1] != 0) { /* glTF's V points down */
        put_numbers(stream, " -o", (float[3]){(float)offset[0], (float)(1 - scale[1] - offset[1])}, 3);
        put_numbers(stream, " -s", (float[3]){(float)scale[0], (float)scale[1], 1}, 3);
    }
    put_text(stream, path);
    fputc('\n', stream);
}

static void put_statement(FILE *stream, const mtl_statement *statement, const json_t *value)
{
    if (statement->kind == MTL_COLOR && (value || statement->parent == MTL_IN_PBR)) {
        put_numbers(stream, statement->keyword,
                    (float[3]){element(value, 0, 1), element(value, 1, 1), element(value, 2, 1)}, 3);
        if (element(value, 3, 1) < 1)
            put_numbers(stream, "\nd", (float[1]){element(value, 3, 1)}, 1);
        fputc('\n', stream);
    } else if (statement->kind == MTL_FACTOR && json_is_number(value)) {
        if (json_number_value(value) == 0 && !strcmp(statement->keyword, "Pm")) /* as when there is none */
            return;
        put_numbers(stream, statement->keyword, (float[1]){(float)json_number_value(value)}, 1);
        fputc('\n', stream);
    } else if (statement->kind == MTL_PLAIN && json_is_string(value)) {
        fputs(statement->keyword, stream);
        put_text(stream, value);
        fputc('\n', stream);
    }
}

static void put_material(material_writer writer, const char *name, const json_t *material,
                         const layout *layout)
{
    const texture_mapping mapping = mtl_mapping(material, layout);
    writer.set = mapping.set ? texture_set(first_map(material)) : 0;
    writer.applied = mapping.map;
    fprintf(writer.stream, "\nnewmtl %s\n", name);
    for (const mtl_statement *statement = MTL_STATEMENTS; statement->keyword; statement++)
        if (statement->kind == MTL_MAP)
            put_map(&writer, statement, value_of(material, statement));
        else
            put_statement(writer.stream, statement, value_of(material, statement));
}

static bool is_held(const char *property)
{
    for (const mtl_statement *statement = MTL_STATEMENTS; statement->keyword; statement++)
        if (!strcmp(property, statement->property))
            return true;
    return is_base_texture(property) || !strcmp(property, "name") || !strcmp(property, "alphaMode");
}

static json_t *distinct_names(const extras *extras)
{
    json_t *names = json_array(), *taken = json_pack("{sn}", MTL_NO_MATERIAL);
    for (uint32_t label = 0; label < extras_material_count(extras); label++) {

        char name[MTL_NAME_SIZE];
        snprintf(name, NAME_ROOM, "%s", json_text(extras_material(extras, label), "name"));
        obj_plain_line(name);
        const size_t size = strlen(name);
        for (uint32_t number = label; !*name || json_object_get(taken, name); number++)
            snprintf(name + size, sizeof name - size, "%s_%u", size ? "" : "material", number);
        json_object_set_new_nocheck(taken, name, json_null());
        json_array_append_new(names, json_string_nocheck(name));
    }
    json_decref(taken);
    return names;
}

/* Another program's library may serve other files, the input among them. */
static bool is_foreign(const char *path)
{
    char head[sizeof MTL_SIGNATURE - 1];
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno != ENOENT;
    const bool ours = read_range(file, head, sizeof head, 0) && !memcmp(head, MTL_SIGNATURE, sizeof head);
    close(file);
    return !ours;
}

static void choose_file_name(task *task, const char *obj_path, char file_name[PATH_MAX])
{
    char plain[PATH_MAX], path[PATH_MAX] = "";
    snprintf(plain, sizeof plain, "%s", obj_path);
    for (char *at = (char *)path_base_name(plain); *at; at++) /* the name must fit on the mtllib line */
        *at = (unsigned char)*at < ' ' ? '_' : *at;
    path_with_extension(path, plain, ".mtl");
    if (task->comm.rank == 0 && is_foreign(path))
        path_with_extension(path, plain, ".whittle.mtl");
    comm_broadcast(&task->comm, 0, path, sizeof path);
    snprintf(file_name, PATH_MAX, "%s", path_base_name(path));
}

static void write_library(output *library, const extras *extras, const layout *layout, const json_t *names,
                          material_writer writer)
{
    char *text = NULL;
    size_t size = 0;
    writer.stream = open_memstream(&text, &size);
    if (writer.stream) {
        fputs(MTL_SIGNATURE, writer.stream);
        for (uint32_t label = 0; label < json_array_size(names); label++)
            put_material(writer, json_string_value(json_array_get(names, label)),
                         extras_material(extras, label), layout);
    }
    if (writer.stream && fclose(writer.stream) == 0)
        output_write(library, text, size, 0);
    else
        fail(&library->task->error, WHITTLE_NO_MEMORY, "%s: out of memory", library->path);
    free(text);
}

json_t *mtl_write(task *task, output *main, const extras *extras, const layout *layout, json_t *omissions,
                  char file_name[PATH_MAX])
{
    char name[PATH_MAX];
    choose_file_name(task, main->path, name);
    path_for_text(file_name, name);
    output *library = output_beside(main, name);
    json_t *paths = library ? extras_place_textures(task, extras, main->path) : NULL;
    json_t *names = paths ? distinct_names(extras) : NULL;
    omit_of_materials(omissions, extras, is_held);
    if (names && task->comm.rank == 0)
        write_library(library, extras, layout, names,
                      (material_writer){.paths = paths, .omissions = omissions});
    json_decref(paths);
    return names;
}
