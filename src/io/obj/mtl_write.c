#include "io/json.h"
#include "io/numbers.h"
#include "io/obj/mtl.h"
#include "io/paths.h"
#include "team/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char SIGNATURE[] = "# Materials written by whittle\n";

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

static void put_map(FILE *stream, const char *keyword, const json_t *map, const json_t *paths)
{
    const json_t *path = json_array_get(paths, json_whole(map, "index", NOT_WHOLE));
    if (!json_is_string(path))
        return;
    fputs(keyword, stream);
    put_text(stream, json_object_get(json_object_get(map, "extras"), "mtl"));
    const json_t *transform = json_object_get(json_object_get(map, "extensions"), "KHR_texture_transform");
    if (transform) {
        const json_t *offset = json_object_get(transform, "offset"),
                     *scale = json_object_get(transform, "scale");
        const float scales[3] = {element(scale, 0, 1), element(scale, 1, 1), 1};
        put_numbers(stream, " -o", (float[3]){element(offset, 0, 0), 1 - scales[1] - element(offset, 1, 0)},
                    3);
        put_numbers(stream, " -s", scales, 3);
    }
    put_text(stream, path);
    fputc('\n', stream);
}

static void put_statement(FILE *stream, const mtl_statement *statement, const json_t *value,
                          const json_t *paths)
{
    if (statement->kind == MTL_MAP) {
        put_map(stream, statement->keyword, value, paths);
    } else if (statement->kind == MTL_COLOR && (value || statement->home == MTL_IN_PBR)) {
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

static void put_material(FILE *stream, const char *name, const json_t *material, const json_t *paths)
{
    const json_t *homes[] = {[MTL_IN_EXTRAS] = json_object_get(json_object_get(material, "extras"), "mtl"),
                             [MTL_IN_MATERIAL] = material,
                             [MTL_IN_PBR] = json_object_get(material, "pbrMetallicRoughness")};
    fprintf(stream, "\nnewmtl %s\n", name);
    for (const mtl_statement *statement = MTL_STATEMENTS; statement->keyword; statement++) {
        const json_t *value = json_object_get(homes[statement->home], statement->property);
        put_statement(stream, statement,
                      strcmp(statement->keyword, "map_Kd") ? value : extras_base_texture(material), paths);
    }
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
    char head[sizeof SIGNATURE - 1];
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno != ENOENT;
    const bool ours = read_range(file, head, sizeof head, 0) && !memcmp(head, SIGNATURE, sizeof head);
    close(file);
    return !ours;
}

static void choose_file_name(team *team, const char *obj_path, char file_name[PATH_MAX])
{
    char path[PATH_MAX] = "";
    path_with_extension(path, obj_path, ".mtl");
    if (team->rank == 0 && is_foreign(path))
        path_with_extension(path, obj_path, ".whittle.mtl");
    team_broadcast(team, 0, path, sizeof path);
    snprintf(file_name, PATH_MAX, "%s", path_base_name(path));
    obj_plain_line(file_name);
}

static void write_library(output *library, const extras *extras, const json_t *names, const json_t *paths)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream) {
        fputs(SIGNATURE, stream);
        for (uint32_t label = 0; label < json_array_size(names); label++)
            put_material(stream, json_string_value(json_array_get(names, label)),
                         extras_material(extras, label), paths);
    }
    if (stream && fclose(stream) == 0)
        output_write(library, text, size, 0);
    else
        fail(&library->team->fault, WHITTLE_NO_MEMORY, "%s: out of memory", library->path);
    free(text);
}

json_t *mtl_write(team *team, output *main, const extras *extras, char file_name[PATH_MAX])
{
    choose_file_name(team, main->path, file_name);
    output *library = output_beside(main, file_name);
    json_t *paths = library ? extras_place_textures(team, extras, main->path) : NULL;
    json_t *names = paths ? distinct_names(extras) : NULL;
    if (names && team->rank == 0)
        write_library(library, extras, names, paths);
    json_decref(paths);
    return names;
}
