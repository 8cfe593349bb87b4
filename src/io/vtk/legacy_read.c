/* VTK's legacy files: keywords in text, each followed by an array as text or as big-endian bytes. */
#include "io/numbers.h"
#include "io/text.h"
#include "io/vtk/cells.h"
#include "io/vtk/data.h"
#include "io/vtk/pieces.h"
#include "io/vtk/vtk.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

enum { WORD_SIZE = 1024, MAX_ARRAYS = 1 << 16 };

typedef enum data_place { OF_FILE, OF_POINTS, OF_CELLS } data_place;

typedef struct legacy_file {
    source *source;
    vtk_piece *piece;
    scanner scanner;
    uint64_t at;
    bool is_binary;
    data_place place;
    uint64_t rows; /* of the arrays in that place */
    uint32_t array_count;
} legacy_file;

typedef struct word {
    char text[WORD_SIZE];
} word;

static bool has_failed(const legacy_file *file)
{
    return task_failed(file->source->task);
}

static bool fail_truncated(const legacy_file *file)
{
    return input_fail(&file->source->input, "the file is truncated");
}

/* The rest of the line without the blanks at its end, cut to the size of a word. */
static word next_line_of(legacy_file *file)
{
    word line = {""};
    size_t size = 0, length = 0;
    const char *at = scanner_view(&file->scanner, file->at, 2, &size);
    for (; size && *at != '\n' && *at != '\r'; at = scanner_view(&file->scanner, ++file->at, 2, &size))
        if (length < WORD_SIZE - 1)
            line.text[length++] = *at;
    file->at += !size ? 0 : *at == '\r' && at[1] == '\n' ? 2 : 1;
    while (length && is_blank(line.text[length - 1]))
        line.text[--length] = '\0';
    return line;
}

/* Empty at the end of the file. */
static word next_word(legacy_file *file)
{
    word found = {""};
    size_t size = 1;
    const char *text = scanner_view(&file->scanner, file->at, WORD_SIZE, &size);
    while (size && ends_word(*text))
        text = scanner_view(&file->scanner, ++file->at, WORD_SIZE, &size);
    const size_t length = MIN((size_t)(skip_word(text) - text), WORD_SIZE - 1);
    memcpy(found.text, text, length);
    file->at += length;
    return found;
}

static bool take_word(legacy_file *file, const char *keyword)
{
    const uint64_t before = file->at;
    const bool is_there = !strcasecmp(next_word(file).text, keyword);
    file->at = is_there ? file->at : before;
    return is_there;
}

static bool fail_word(const legacy_file *file, word found, const char *wanted)
{
    for (char *at = found.text; *at; at++)
        *at = (char)(*at > ' ' && *at <= '~' ? *at : '?');
    return *found.text
               ? input_fail(&file->source->input, "expected %s before byte %" PRIu64 ", found '%.40s'",
                            wanted, file->at, found.text)
               : fail_truncated(file);
}

static uint64_t next_count(legacy_file *file)
{
    const word found = next_word(file);
    const char *at = found.text;
    int64_t count = 0;
    return read_integer(&at, &count) && !*at && (uint64_t)count < VTK_MAX_COUNT
               ? (uint64_t)count
               : fail_word(file, found, "a count");
}

/* Names and strings have %XX in place of blanks and the like. */
static word decoded(word coded)
{
    char *to = coded.text;
    for (const char *at = coded.text; *at; to++) {
        const bool is_code = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *to = (char)(is_code ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += is_code ? 3 : 1;
    }
    *to = '\0';
    return coded;
}

static bool skip_bytes(legacy_file *file, uint64_t size)
{
    if (size > file->source->input.size - file->at)
        return fail_truncated(file);
    file->at += size;
    return true;
}

/* A binary string starts with its length, whose first two bits tell that it has 8, 4, 2 or 1 bytes. */
static word next_string(legacy_file *file)
{
    if (!file->is_binary)
        return file->at < file->source->input.size || fail_truncated(file) ? decoded(next_line_of(file))
                                                                           : (word){""};
    size_t size = 0;
    const unsigned char *bytes =
        (const unsigned char *)scanner_view(&file->scanner, file->at, WORD_SIZE + 8, &size);
    const size_t header = 8 >> (*bytes >> 6);
    uint64_t length = *bytes & 0x3f;
    for (size_t i = 1; i < MIN(header, size); i++)
        length = length << 8 | bytes[i];
    word found = {""};
    if (skip_bytes(file, header + length) && size)
        memcpy(found.text, bytes + header, MIN(length, WORD_SIZE - 1));
    return found;
}

static void take_strings(legacy_file *file, const char *name, uint64_t count)
{
    const bool is_kept = file->place == OF_FILE && (count == 1 || !strcmp(name, VTK_COMMENTS));
    if (!is_kept)
        omit(file->source->omissions, "the %s %s", file->place ? "array" : "field data", name);
    next_line_of(file);
    for (uint64_t i = 0; i < count && !has_failed(file); i++) {
        const word found = next_string(file);
        if (is_kept)
            keep_field_strings(file->source, name, found.text, strlen(found.text) + 1);
    }
}

/* It may follow any array, and ends in an empty line. */
static void skip_metadata(legacy_file *file, uint64_t components)
{
    if (!take_word(file, "METADATA"))
        return;
    next_line_of(file);
    for (word line; *(line = next_line_of(file)).text;) {
        if (!word_is(line.text, "COMPONENT_NAMES"))
            continue;
        omit(file->source->omissions, VTK_COMPONENT_NAMES);
        for (uint64_t i = 0; i < components && file->at < file->source->input.size && !has_failed(file); i++)
            next_line_of(file);
    }
}

/* `bits` is the size of a value in a binary file. */
static void pass_values(legacy_file *file, vtk_array *array, uint64_t count, uint64_t bits)
{
    if (file->is_binary)
        next_line_of(file);
    array->begin = file->at;
    if (file->is_binary)
        skip_bytes(file, (count * bits + 7) / 8);
    else
        file->at = scanner_skip_together(&file->scanner, file->at, count);
    array->end = file->at;
}

typedef struct array_header {
    word name, type;
    uint64_t rows, components;
} array_header;

/* Passes an array, and opens it. False on failure, and for one that holds no numbers. */
static bool take_array(legacy_file *file, const array_header *header, vtk_array *array)
{
    *array = (vtk_array){&file->scanner, .components = header->components,
                         .form = file->is_binary ? VTK_RAW : VTK_TEXT, .storage.is_swapped = true};
    const word name = decoded(header->name);
    snprintf(array->name, sizeof array->name, "%.*s", (int)sizeof array->name - 1, name.text);
    const bool is_string = strcasestr(header->type.text, "string"),
               is_bit = !strcasecmp(header->type.text, "bit");
    if (++file->array_count > MAX_ARRAYS)
        input_fail(&file->source->input, "it has more arrays than the limit of %d", MAX_ARRAYS);
    if ((double)header->rows * (double)header->components > 8 * (double)file->source->input.size)
        array_fail(array, "is truncated");
    if (!is_string && !is_bit && !vtk_type_named(header->type.text, &array->type))
        fail_word(file, header->type, "a type");
    if (has_failed(file))
        return false;
    const uint64_t count = header->rows * header->components;
    if (is_string)
        take_strings(file, array->name, count);
    else
        pass_values(file, array, count, is_bit ? 1 : 8 * number_size(array->type));
    if (is_bit)
        omit(file->source->omissions, "the array %s", array->name);
    skip_metadata(file, header->components);
    return !is_string && !is_bit && array_open(array) &&
           (array->count == count || array_fail(array, "is truncated"));
}

/* An array of the mesh itself. Its type is the next word, unless that is given. */
static void take_numbers(legacy_file *file, array_header header, vtk_array *array)
{
    header.type = *header.type.text ? header.type : next_word(file);
    if (!take_array(file, &header, array))
        array_fail(array, "has no type of numbers");
}

/* From version 5 on, a list has offsets. */
static void take_cells(legacy_file *file, word keyword, cell_list *list)
{
    list->count = next_count(file);
    const uint64_t size = next_count(file);
    if (!take_word(file, "OFFSETS")) {
        list->bounds = CELLS_COUNTED;
        take_numbers(file, (array_header){keyword, {"int"}, size, 1}, &list->indices);
        if (list->count > size)
            array_fail(&list->indices, "has fewer values than cells");
        return;
    }
    list->bounds = CELLS_BEGIN;
    take_numbers(file, (array_header){{"OFFSETS"}, {""}, list->count, 1}, &list->offsets);
    list->count -= list->count > 0;
    if (!take_word(file, "CONNECTIVITY"))
        fail_word(file, next_word(file), "CONNECTIVITY");
    take_numbers(file, (array_header){{"CONNECTIVITY"}, {""}, size, 1}, &list->indices);
}

static void take_data(legacy_file *file, const array_header *header, vtk_data data)
{
    data.of_cells = file->place == OF_CELLS;
    if (!take_array(file, header, &data.array))
        return;
    if (file->place == OF_FILE)
        keep_field_numbers(file->source, &data.array);
    else if (header->rows == file->rows)
        piece_add_data(file->piece, data);
    else
        omit(file->source->omissions, "the array %s", data.array.name);
}

static void take_field(legacy_file *file)
{
    next_word(file);
    for (uint64_t left = next_count(file); left && !has_failed(file); left--) {
        if (take_word(file, "NULL_ARRAY"))
            continue;
        const arena_mark mark = arena_save(&file->source->task->scratch);
        const bool had_index = file->scanner.index != NULL;
        array_header header = {.name = next_word(file)};
        header.components = next_count(file);
        header.rows = next_count(file);
        header.type = next_word(file);
        take_data(file, &header, (vtk_data){0});
        if (had_index == (file->scanner.index != NULL))
            arena_restore(&file->source->task->scratch, mark);
    }
}

/* After its name, each has a count of components if the table has none, and then its type. */
static const struct {
    const char *keyword;
    uint64_t components;
    data_role role;
} ATTRIBUTES[] = {{"VECTORS", 3, ROLE_VECTORS}, {"NORMALS", 3, ROLE_NORMALS},
                  {"TENSORS", 9, ROLE_VECTORS}, {"TENSORS6", 6, ROLE_VECTORS},
                  {"GLOBAL_IDS", 1, ROLE_NONE}, {"PEDIGREE_IDS", 1, ROLE_NONE},
                  {"EDGE_FLAGS", 1, ROLE_NONE}, {"TEXTURE_COORDINATES", 0, ROLE_TEXCOORDS}};

static void take_scalars(legacy_file *file, array_header *header)
{
    header->type = next_word(file);
    header->components = 1;
    if (!take_word(file, "LOOKUP_TABLE")) {
        header->components = next_count(file);
        if (!take_word(file, "LOOKUP_TABLE"))
            fail_word(file, next_word(file), "LOOKUP_TABLE");
    }
    next_word(file);
    take_data(file, header, (vtk_data){.role = ROLE_SCALARS});
}

static void take_attribute(legacy_file *file, word keyword)
{
    array_header header = {next_word(file), {"unsigned_char"}, .rows = file->rows};
    for (size_t i = 0; i < sizeof ATTRIBUTES / sizeof *ATTRIBUTES; i++) {
        if (!word_is(keyword.text, ATTRIBUTES[i].keyword))
            continue;
        header.components = ATTRIBUTES[i].components ? ATTRIBUTES[i].components : next_count(file);
        header.type = next_word(file);
        take_data(file, &header, (vtk_data){.role = ATTRIBUTES[i].role});
        return;
    }
    if (word_is(keyword.text, "SCALARS")) {
        take_scalars(file, &header);
    } else if (word_is(keyword.text, "COLOR_SCALARS")) {
        header.components = next_count(file);
        take_data(file, &header, (vtk_data){.role = ROLE_SCALARS, .runs_to_one = !file->is_binary});
    } else if (word_is(keyword.text, "LOOKUP_TABLE")) {
        header.rows = next_count(file);
        header.components = 4;
        take_array(file, &header, &(vtk_array){0});
        omit(file->source->omissions, "lookup tables");
    } else {
        fail_word(file, keyword, "a keyword");
    }
}

static void begin_data(legacy_file *file, data_place place)
{
    const vtk_piece *piece = file->piece;
    const uint64_t wanted = place == OF_POINTS ? piece->point_count : piece->cell_count;
    file->place = place;
    file->rows = next_count(file);
    if (file->rows != wanted)
        input_fail(&file->source->input, "it has data for %" PRIu64 " %s, but %" PRIu64 " of them",
                   file->rows, place == OF_POINTS ? "points" : "cells", wanted);
}

/* False if the keyword is none of the geometry's. The cells' data is in the order vertices, lines, polygons,
 * strips, wherever those are in the file. */
static bool take_geometry(legacy_file *file, word keyword)
{
    vtk_piece *piece = file->piece;
    cell_list *lists = piece->lists, other = {0};
    if (word_is(keyword.text, "POINTS")) {
        piece->point_count = next_count(file);
        take_numbers(file, (array_header){keyword, {""}, piece->point_count, 3}, &piece->points);
    } else if (word_is(keyword.text, "POLYGONS") || word_is(keyword.text, "CELLS")) {
        lists->kind = word_is(keyword.text, "CELLS") ? CELLS_TYPED : CELLS_POLYGONS;
        take_cells(file, keyword, lists);
    } else if (word_is(keyword.text, "TRIANGLE_STRIPS")) {
        lists[1].kind = CELLS_STRIPS;
        take_cells(file, keyword, lists + 1);
    } else if (word_is(keyword.text, "VERTICES") || word_is(keyword.text, "LINES")) {
        take_cells(file, keyword, &other);
        lists->first_cell += other.count;
        omit(other.count ? file->source->omissions : NULL, VTK_LINES);
    } else if (word_is(keyword.text, "CELL_TYPES")) {
        take_numbers(file, (array_header){keyword, {"int"}, next_count(file), 1}, &lists->types);
    } else {
        return false;
    }
    lists[1].first_cell = lists->first_cell + lists->count;
    piece->cell_count = lists->first_cell + piece_face_cells(piece);
    return true;
}

static void read_head(legacy_file *file)
{
    if (!strcasestr(next_line_of(file).text, "vtk DataFile"))
        input_fail(&file->source->input,
                   "it does not start with '# vtk DataFile'; XML files end in .vtp or .vtu");
    const word title = next_line_of(file);
    if (*title.text && strcmp(title.text, "vtk output") != 0)
        keep_field_strings(file->source, VTK_COMMENTS, title.text, strlen(title.text));
    file->is_binary = take_word(file, "BINARY");
    if (!file->is_binary && !take_word(file, "ASCII"))
        fail_word(file, next_word(file), "ASCII or BINARY");
    if (!take_word(file, "DATASET") || !(take_word(file, "POLYDATA") || take_word(file, "UNSTRUCTURED_GRID")))
        fail_word(file, next_word(file), "a DATASET of POLYDATA or an UNSTRUCTURED_GRID");
}

static void open_piece(void *context, size_t index, vtk_piece *piece)
{
    (void)index;
    legacy_file *file = context;
    file->piece = piece;
    read_head(file);
    for (word keyword; *(keyword = next_word(file)).text;) {
        if (word_is(keyword.text, "FIELD"))
            take_field(file);
        else if (word_is(keyword.text, "POINT_DATA") || word_is(keyword.text, "CELL_DATA"))
            begin_data(file, word_is(keyword.text, "POINT_DATA") ? OF_POINTS : OF_CELLS);
        else if (file->place != OF_FILE)
            take_attribute(file, keyword);
        else if (!take_geometry(file, keyword))
            fail_word(file, keyword, "a keyword");
    }
    if (piece->lists->kind == CELLS_TYPED && piece->lists->count && !piece->lists->types.scanner)
        input_fail(&file->source->input, "it has CELLS but no CELL_TYPES");
}

void vtk_legacy_read(task *task, source *source)
{
    legacy_file file = {.source = source};
    if (scanner_open(&file.scanner, task, &source->input))
        read_pieces(source, 1, open_piece, &file);
}
