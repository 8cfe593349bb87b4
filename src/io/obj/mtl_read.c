#include "io/numbers.h"
#include "io/obj/mtl.h"
#include "io/omissions.h"
#include "io/paths.h"
#include "io/text.h"
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_STATEMENT_SIZE = 4096 };

const mtl_statement MTL_STATEMENTS[] = {
    {"Ka", MTL_PLAIN, MTL_IN_EXTRAS, "Ka"},
    {"Kd", MTL_COLOR, MTL_IN_PBR, "baseColorFactor"},
    {"Ks", MTL_PLAIN, MTL_IN_EXTRAS, "Ks"},
    {"Ke", MTL_COLOR, MTL_IN_MATERIAL, "emissiveFactor"},
    {"Ns", MTL_PLAIN, MTL_IN_EXTRAS, "Ns"},
    {"Ni", MTL_PLAIN, MTL_IN_EXTRAS, "Ni"},
    {"Tf", MTL_PLAIN, MTL_IN_EXTRAS, "Tf"},
    {"illum", MTL_PLAIN, MTL_IN_EXTRAS, "illum"},
    {"Pr", MTL_FACTOR, MTL_IN_PBR, "roughnessFactor"},
    {"Pm", MTL_FACTOR, MTL_IN_PBR, "metallicFactor"},
    {"Ps", MTL_PLAIN, MTL_IN_EXTRAS, "Ps"},
    {"Pc", MTL_PLAIN, MTL_IN_EXTRAS, "Pc"},
    {"Pcr", MTL_PLAIN, MTL_IN_EXTRAS, "Pcr"},
    {"map_Kd", MTL_MAP, MTL_IN_PBR, "baseColorTexture"},
    {"map_Ke", MTL_MAP, MTL_IN_MATERIAL, "emissiveTexture"},
    {"norm", MTL_MAP, MTL_IN_MATERIAL, "normalTexture"},
    {"map_Ka", MTL_MAP, MTL_IN_EXTRAS, "ambientTexture"},
    {"map_Ks", MTL_MAP, MTL_IN_EXTRAS, "specularTexture"},
    {"map_Ns", MTL_MAP, MTL_IN_EXTRAS, "shininessTexture"},
    {"map_d", MTL_MAP, MTL_IN_EXTRAS, "opacityTexture"},
    {"map_Bump", MTL_MAP, MTL_IN_EXTRAS, "mapBumpTexture"},
    {"bump", MTL_MAP, MTL_IN_EXTRAS, "bumpTexture"},
    {"disp", MTL_MAP, MTL_IN_EXTRAS, "displacementTexture"},
    {"decal", MTL_MAP, MTL_IN_EXTRAS, "decalTexture"},
    {"refl", MTL_MAP, MTL_IN_EXTRAS, "reflectionTexture"},
    {"map_refl", MTL_MAP, MTL_IN_EXTRAS, "mapReflectionTexture"},
    {"map_Pr", MTL_MAP, MTL_IN_EXTRAS, "roughnessTexture"},
    {"map_Pm", MTL_MAP, MTL_IN_EXTRAS, "metallicTexture"},
    {"map_ao", MTL_MAP, MTL_IN_EXTRAS, "ambientOcclusionTexture"},
    {0},
};

static const mtl_statement *find_statement(const char *word)
{
    static const mtl_statement opacity[] = {{.keyword = "d"}, {.keyword = "Tr"}};
    for (const mtl_statement *statement = MTL_STATEMENTS; statement->keyword; statement++)
        if (word_is(word, statement->keyword))
            return statement;
    return word_is(word, "d") ? &opacity[0] : word_is(word, "Tr") ? &opacity[1] : NULL;
}

/* Keeps a statement's text with its line end, so that numbers can be read from it later. */
static void keep_statement(mtl_library *library, json_t *definition, const text_block *block,
                           const char *word)
{
    const mtl_statement *statement = find_statement(word);
    const char *value = skip_blanks(skip_word(word));
    const size_t size = rest_of_line(block, value);
    if (!statement && size && *word != '#')
        omit(library->omissions, "the MTL statement %.*s", (int)(skip_word(word) - word), word);
    if (!statement || !size)
        return;
    if (size > MAX_STATEMENT_SIZE)
        text_fail(block, word, "the statement is longer than the limit of %d bytes", MAX_STATEMENT_SIZE);
    if (statement->kind != MTL_MAP) {
        double numbers[3];
        const char *rest = value;
        if (read_reals(&rest, block->end, numbers, 3) < 3 && *rest != '#' &&
            memchr(rest, ',', (size_t)(skip_word(rest) - rest)))
            text_fail_number(block, rest, "a number");
    }
    json_object_set_new(definition, statement->keyword,
                        json_stringn_nocheck(value, (size_t)(next_line(block, value) - value)));
}

static json_t *define(mtl_library *library, const text_block *block, const char *name, bool own)
{
    if (json_object_size(library->definitions) == MTL_MAX_MATERIALS) {
        text_fail(block, name, "there are more than the limit of %d materials", MTL_MAX_MATERIALS);
        return NULL;
    }
    json_t *definition = json_object();
    json_object_set_new(definition, "file", json_string_nocheck(block->input->path));
    json_object_set_new(definition, "own", json_boolean(own));
    const size_t size = rest_of_line(block, name);
    return json_object_setn_new_nocheck(library->definitions, name, size, definition) == 0 ? definition
                                                                                           : NULL;
}

static void parse(mtl_library *library, const input *input, arena *arena)
{
    text text;
    json_t *definition = NULL;
    bool own = false; /* whittle wrote it, so its colours are meant */
    const arena_mark mark = arena_save(arena);
    text_open(&text, input, 0, true);
    for (uint64_t index = 0; index < text_block_count(&text) && !arena_failed(arena); index++) {
        text_block block = {0};
        text_read_block(&text, index, arena, &block);
        for (const char *at = block.begin; !arena_failed(arena) && at < block.end;
             at = next_line(&block, at)) {
            at = skip_blanks(at);
            own |= !definition && !strncmp(at, MTL_SIGNATURE, strlen(MTL_SIGNATURE));
            if (word_is(at, "newmtl"))
                definition = define(library, &block, skip_blanks(skip_word(at)), own);
            else if (definition)
                keep_statement(library, definition, &block, at);
        }
        arena_restore(arena, mark);
    }
}

/* False if there is no such file. */
static bool read_file(mtl_library *library, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    if (!path_find_named(path, library->obj_path, name) || stat(path, &status) != 0 ||
        access(path, R_OK) != 0)
        return false;
    extras_protect(library->extras, path);
    input input = {0};
    if (status.st_size > 0 && input_open_alone(library->task, path, &input)) {
        library->bytes += input.size;
        if (library->bytes > MTL_MAX_BYTES)
            input_fail(&input, "the material libraries are larger than the limit of %d bytes", MTL_MAX_BYTES);
        else
            parse(library, &input, &library->task->scratch);
    }
    input_close(&input);
    return true;
}

static void warn_missing(mtl_library *library, const char *name)
{
    task_warn(library->task, "%s: the material library %s is missing or unreadable", library->obj_path, name);
    library->warned = true;
}

void mtl_read_files(mtl_library *library, const char *names)
{
    if (!*names || read_file(library, names))
        return;
    /* Several names, each of which may have spaces, end in ".mtl". */
    for (const char *name = names; *name && !task_failed(library->task);) {
        const char *end = skip_word(name + 1);
        while (*end && (end - name < 4 || strncasecmp(end - 4, ".mtl", 4) != 0))
            end = skip_word(end + 1);
        char one[MTL_NAME_SIZE];
        snprintf(one, sizeof one, "%.*s", (int)(end - name), name);
        if (!read_file(library, one))
            warn_missing(library, one);
        name = skip_blanks(end);
    }
}

/* A statement that was kept, as a block of one line; empty if the material has none. */
static text_block line_of(const json_t *definition, const char *keyword)
{
    const json_t *line = json_object_get(definition, keyword);
    const char *begin = line ? json_string_value(line) : "\n";
    return (text_block){.begin = begin, .end = begin + (line ? json_string_length(line) : 1)};
}

static size_t read_fractions(const json_t *definition, const char *keyword, double *values, size_t most)
{
    text_block line = line_of(definition, keyword);
    const size_t count = read_reals(&line.begin, line.end, values, most);
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] < 0 ? 0 : values[i] < 1 ? values[i] : 1;
    return count;
}

/* Exporters disagree on whether "Tr 1" is opaque or invisible, and nobody means invisible. */
static double read_opacity(const json_t *definition)
{
    double value = 0;
    if (read_fractions(definition, "d", &value, 1))
        return value;
    return read_fractions(definition, "Tr", &value, 1) && value < 1 ? 1 - value : 1;
}

/* Exporters leave their default colour beside an image, and do not mean it to darken that. */
static bool is_default_grey(const double color[3])
{
    /* Of trimesh, 3ds Max, Meshroom and Assimp, older Blender, MeshLab, and Blender. */
    static const double greys[] = {0.4, 0.588, 0.6, 0.64, 0.753, 0.8};
    bool found = false;
    for (size_t i = 0; i < sizeof greys / sizeof *greys; i++)
        found |= fabs(color[0] - greys[i]) < 0.001;
    return found && color[1] == color[0] && color[2] == color[0];
}

static json_t *convert_color(const json_t *definition, const mtl_statement *statement)
{
    const bool is_base = statement->parent == MTL_IN_PBR,
               has_map = json_object_get(definition, is_base ? "map_Kd" : "map_Ke");
    double color[3] = {0};
    const size_t count = read_fractions(definition, statement->keyword, color, 3);
    if (count < 3)
        color[1] = color[2] = color[0];
    /* The colour multiplies the image, but exporters write black beside one to mean "no colour". */
    if (has_map ? color[0] + color[1] + color[2] == 0 : is_base && count == 0)
        color[0] = color[1] = color[2] = 1;
    if (is_base && has_map && is_default_grey(color) && !json_is_true(json_object_get(definition, "own")))
        color[0] = color[1] = color[2] = 1;
    if (is_base)
        return json_pack("[ffff]", color[0], color[1], color[2], read_opacity(definition));
    return color[0] + color[1] + color[2] > 0 ? json_pack("[fff]", color[0], color[1], color[2]) : NULL;
}

/* Past one of a map's options and its values; NULL if the file's name starts at `at`. */
static const char *skip_option(const text_block *line, const char *at, double numbers[3])
{
    static const char *const with_word[] = {"-blendu",  "-blendv", "-cc",        "-clamp",
                                            "-imfchan", "-type",   "-colorspace"};
    static const char *const with_numbers[] = {"-o", "-s", "-t", "-mm", "-bm", "-boost", "-texres"};
    const char *values = skip_blanks(skip_word(at));
    for (size_t i = 0; i < sizeof with_word / sizeof *with_word; i++)
        if (word_is(at, with_word[i]))
            return skip_blanks(skip_word(values));
    for (size_t i = 0; i < sizeof with_numbers / sizeof *with_numbers; i++)
        if (word_is(at, with_numbers[i]) && read_reals(&values, line->end, numbers,
                                                       i < 3    ? 3
                                                       : i == 3 ? 2
                                                                : 1))
            return values;
    return NULL;
}

static json_t *convert_map(mtl_library *library, const json_t *definition, const text_block *line)
{
    char options[2 * MAX_STATEMENT_SIZE] = "", name[MAX_STATEMENT_SIZE + 1];
    double offset[3] = {0}, scale[3] = {1, 1, 1}, unused[3];
    const char *at = line->begin;
    size_t used = 0;
    for (;;) {
        double *numbers = word_is(at, "-o") ? offset : word_is(at, "-s") ? scale : unused;
        const char *next = skip_option(line, at, numbers);
        if (!next || !rest_of_line(line, next))
            break;
        if (numbers == unused) {
            memcpy(options + used, at, (size_t)(next - at));
            used += (size_t)(next - at);
        }
        at = next;
    }
    snprintf(name, sizeof name, "%.*s", (int)rest_of_line(line, at), at);
    const char *file = json_string_value(json_object_get(definition, "file"));
    json_t *map = json_pack("{sI}", "index",
                            (json_int_t)extras_add_texture(library->task, library->extras, file, name));
    if (used)
        json_object_set_new(map, "extras", json_pack("{so}", "mtl", extras_text(options, used - 1)));
    if (offset[0] != 0 || offset[1] != 0 || scale[0] != 1 || scale[1] != 1) /* glTF's V points down */
        json_object_set_new(map, "extensions",
                            json_pack("{s{s[ff]s[ff]}}", "KHR_texture_transform", "offset", offset[0],
                                      1 - scale[1] - offset[1], "scale", scale[0], scale[1]));
    return map;
}

static json_t *convert(mtl_library *library, const json_t *definition, const mtl_statement *statement)
{
    const text_block line = line_of(definition, statement->keyword);
    const size_t size = rest_of_line(&line, line.begin);
    double factor = 0;
    if (statement->kind == MTL_COLOR)
        return convert_color(definition, statement);
    if (statement->kind == MTL_FACTOR)
        return read_fractions(definition, statement->keyword, &factor, 1) ? json_real(factor) : NULL;
    if (!size)
        return NULL;
    return statement->kind == MTL_MAP ? convert_map(library, definition, &line)
                                      : extras_text(line.begin, size);
}

uint32_t mtl_use(mtl_library *library, const char *name)
{
    const json_t *definition = json_object_get(library->definitions, name);
    if (!definition && (!*name || !strcmp(name, MTL_NO_MATERIAL)))
        return NO_MATERIAL;
    if (!definition && !library->warned) {
        task_warn(library->task, "%s: no material library defines %s", library->obj_path, name);
        library->warned = true;
    }
    json_t *parents[] = {[MTL_IN_EXTRAS] = json_object(),
                         [MTL_IN_MATERIAL] = json_pack("{so}", "name", extras_text(name, strlen(name))),
                         [MTL_IN_PBR] = json_pack("{sf}", "metallicFactor", 0.0)};
    for (const mtl_statement *statement = MTL_STATEMENTS; statement->keyword; statement++) {
        json_t *value = convert(library, definition, statement);
        if (value)
            json_object_set_new(parents[statement->parent], statement->property, value);
    }
    json_t *material = parents[MTL_IN_MATERIAL];
    json_object_set_new(material, "pbrMetallicRoughness", parents[MTL_IN_PBR]);
    if (read_opacity(definition) < 1)
        json_object_set_new(material, "alphaMode", json_string("BLEND"));
    if (json_object_size(parents[MTL_IN_EXTRAS]))
        json_object_set_new(material, "extras", json_pack("{sO}", "mtl", parents[MTL_IN_EXTRAS]));
    json_decref(parents[MTL_IN_EXTRAS]);
    return extras_add_material(library->extras, material);
}
