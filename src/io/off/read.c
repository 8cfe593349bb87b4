/* After a keyword and the counts, each line is a vertex, and then each a face. */
#include "io/numbers.h"
#include "io/off/off.h"
#include "io/source.h"
#include "io/text.h"
#include <inttypes.h>
#include <sys/param.h>

enum { MOST_VALUES = 3 + 3 + 4 + 2 }; /* of a vertex: position, normal, colour and texture coordinates */

/* Only all the colours together tell whether they run to 1 or to 255, and whether faces have any. */
typedef struct color_survey {
    double brightest, vertex_channels, face_channels;
} color_survey;

typedef enum left_out { SHORT_FACES, FURTHER_VALUES, FURTHER_LINES, LEFT_OUT_KINDS } left_out;

typedef struct reader {
    source *source;
    text text;
    uint64_t vertices, faces;
    bool has_texcoords, has_colors, has_normals;
    uint64_t *first_rows; /* of each block, and one more for the end */
    color_survey colors;
    bool is_surveying;
    uint64_t left_out[LEFT_OUT_KINDS];
} reader;

static bool ends_row(const char *at)
{
    return *at == '\n' || *at == '#';
}

/* The first word of the next line that is neither empty nor a comment; the block's end if there is none. */
static const char *next_row(const text_block *block, const char *at)
{
    while (at < block->end && ends_row(at = skip_blanks(at)))
        at = next_line(block, at);
    return at;
}

static bool take_prefix(const char **at, const char *prefix)
{
    const bool is_there = !strncmp(*at, prefix, strlen(prefix));
    *at += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* The keyword may be missing, and ModelNet's files have the counts straight after it. */
static bool read_header(reader *reader, const text_block *block)
{
    const char *at = next_row(block, block->begin);
    if (at == block->end)
        return input_fail(block->input, "it has no OFF header");
    reader->has_texcoords = take_prefix(&at, "ST");
    reader->has_normals = take_prefix(&at, "NC");
    reader->has_colors = reader->has_normals || take_prefix(&at, "C");
    reader->has_normals |= take_prefix(&at, "N");
    if (!take_prefix(&at, "OFF") && strstr(at, "OFF") && strstr(at, "OFF") < skip_word(at))
        return text_fail(block, at, "of OFF's variants, only those with ST, C and N are read");
    if (word_is(skip_blanks(at), "BINARY"))
        return text_fail(block, at, "binary OFF is not read; save it as text");
    at = next_row(block, at);
    int64_t counts[2] = {0};
    for (int i = 0; i < 2; i++, at = skip_blanks(at)) {
        if (at == block->end)
            return input_fail(block->input, "the file is truncated: it has no counts");
        const char *word = at;
        if (!read_integer(&at, &counts[i]) || counts[i] < 0 || !ends_word(*at))
            return text_fail_number(block, word, "OFF and the counts of vertices and faces");
    }
    reader->vertices = (uint64_t)counts[0];
    reader->faces = (uint64_t)counts[1];
    const uint64_t body = block->offset + (uint64_t)(next_line(block, at) - block->begin);
    return text_open(&reader->text, block->input, body, false);
}

static bool open_text(reader *reader)
{
    arena *scratch = &reader->source->task->scratch;
    const arena_mark mark = arena_save(scratch);
    text_block block;
    const bool is_open =
        text_open(&reader->text, &reader->source->input, 0, false) &&
        (text_block_count(&reader->text) || input_fail(reader->text.input, "the file is empty")) &&
        text_read_block(&reader->text, 0, scratch, &block) && read_header(reader, &block);
    arena_restore(scratch, mark);
    return is_open;
}

/* Collective. */
static bool count_rows(reader *reader)
{
    task *task = reader->source->task;
    const uint64_t count = text_block_count(&reader->text);
    uint64_t *rows = reader->first_rows = ARENA_ZEROED(&task->scratch, uint64_t, count + 1);
    text_block block;
    for (work_loop at = loop_own_share(task, count, 1, NO_PROGRESS);
         loop_next(&at) && rows && text_read_block(&reader->text, at.index, &task->scratch, &block);)
        for (const char *row = block.begin; (row = next_row(&block, row)) < block.end;
             row = next_line(&block, row))
            rows[at.index + 1]++;
    comm_sum(&task->comm, rows, count + 1);
    if (!rows || task_failed(task))
        return false;
    for (uint64_t i = 0; i < count; i++)
        rows[i + 1] += rows[i];
    reader->left_out[FURTHER_LINES] = rows[count] > reader->vertices + reader->faces;
    return rows[count] >= reader->vertices + reader->faces ||
           input_fail(reader->text.input,
                      "the file is truncated: it has %" PRIu64 " lines for %" PRIu64 " vertices and %" PRIu64
                      " faces",
                      rows[count], reader->vertices, reader->faces);
}

static void take_color(reader *reader, const double *values, size_t count, bool of_face, attribute_word *row)
{
    color_survey *colors = &reader->colors;
    const layout *layout = of_face ? &reader->source->face_layout : &reader->source->tables[0].layout;
    const attribute *color = layout_find(layout, ATTRIBUTE_COLOR, NULL);
    double *channels = of_face ? &colors->face_channels : &colors->vertex_channels;
    for (size_t i = 0; reader->is_surveying && i < count; i++) {
        colors->brightest = fmax(colors->brightest, values[i]);
        *channels = fmax(*channels, (double)count);
    }
    for (size_t i = 0; color && i < count && i < color->width; i++)
        row[color->offset + i].real = (float)(colors->brightest > 2 ? values[i] / 255 : values[i]);
}

static void take_reals(const layout *layout, attribute_kind kind, const double *values, attribute_word *row)
{
    const attribute *found = layout_find(layout, kind, NULL);
    for (uint32_t i = 0; found && i < found->width; i++)
        row[found->offset + i].real = (float)values[i];
}

static bool read_vertex(reader *reader, const text_block *block, const char *at, double position[3],
                        attribute_word *row)
{
    source *source = reader->source;
    const layout *layout = &source->tables[0].layout;
    const size_t normal = reader->has_normals ? 3 : 0, least = normal + (reader->has_texcoords ? 2 : 0);
    double values[MOST_VALUES];
    if (read_coordinates(&at, block->end, position, 3, &source->needs_doubles) < 3)
        return text_fail_number(block, at, "a coordinate");
    const size_t count = read_reals(&at, block->end, values, least + (reader->has_colors ? 4 : 0));
    if (count < least + (reader->has_colors ? 3 : 0))
        return text_fail_number(block, at, "a value that the header declares");
    reader->left_out[FURTHER_VALUES] |= !ends_row(at);
    if (!count)
        return true;
    default_row(layout, row);
    take_reals(layout, ATTRIBUTE_NORMAL, values, row);
    take_color(reader, values + normal, count - least, false, row);
    take_reals(layout, ATTRIBUTE_TEXCOORD, values + normal + (count - least), row);
    return true;
}

/* Gives the row after the last, or NULL on failure. */
static const char *read_vertices(reader *reader, const text_block *block, const char *at, uint64_t first,
                                 size_t count)
{
    source *source = reader->source;
    const size_t width = source->tables[0].layout.width;
    double *positions = ARENA_NEW(&source->task->scratch, double, 3 * count);
    attribute_word *rows = ARENA_NEW(&source->task->scratch, attribute_word, count * width);
    for (size_t i = 0; i < count; i++, at = next_row(block, next_line(block, at)))
        if (!positions || !rows || !read_vertex(reader, block, at, positions + 3 * i, rows + i * width))
            return NULL;
    if (!reader->is_surveying)
        source->sink->put_entries(
            source, 0, &(entry_batch){first, count, .doubles = positions, .rows = width ? rows : NULL});
    return at;
}

/* What follows the corners is a colour if it is three or four numbers. */
static bool read_face_color(reader *reader, const text_block *block, const char *at, attribute_word *row)
{
    source *source = reader->source;
    double values[4];
    default_row(&source->face_layout, row);
    const size_t count = ends_row(at) ? 0 : read_reals(&at, block->end, values, 4);
    const bool is_color = count >= 3 && !reader->has_colors;
    reader->left_out[FURTHER_VALUES] |= !ends_row(at) || (count && !is_color);
    source->guessed_wrong |= is_color && source->may_guess;
    if (is_color)
        take_color(reader, values, count, true, row);
    return !source->guessed_wrong || text_fail(block, at, "a face has a colour");
}

/* Gives its number of corners; -1 on failure. */
static int64_t read_face(reader *reader, const text_block *block, const char *at, uint64_t *corners,
                         attribute_word *row)
{
    int64_t size = 0;
    for (int64_t i = -1; i < size; i++, at = skip_blanks(at)) {
        const char *word = at;
        int64_t *value = i < 0 ? &size : (int64_t *)&corners[i];
        if (!read_padded_integer(&at, value) || !(ends_word(*at) || *at == '#') || size < 0) {
            text_fail_number(block, word, i < 0 ? "a number of corners" : "an index");
            return -1;
        }
    }
    return read_face_color(reader, block, at, row) ? size : -1;
}

static void read_faces(reader *reader, const text_block *block, const char *at, size_t count)
{
    source *source = reader->source;
    arena *scratch = &source->task->scratch;
    const size_t width = source->face_layout.width;
    const uint64_t key = block->offset + (uint64_t)(at - block->begin);
    uint64_t *corners = ARENA_NEW(scratch, uint64_t, (size_t)(block->end - at) / 2 + 1);
    uint32_t *sizes = ARENA_NEW(scratch, uint32_t, count);
    attribute_word *rows = ARENA_NEW(scratch, attribute_word, count * width);
    size_t kept = 0, corner_count = 0;
    for (size_t i = 0; i < count && !arena_failed(scratch); i++, at = next_row(block, next_line(block, at))) {
        const int64_t size = read_face(reader, block, at, corners + corner_count, rows + kept * width);
        reader->left_out[SHORT_FACES] |= size < 3;
        if (size >= 3)
            corner_count += sizes[kept++] = (uint32_t)size;
    }
    if (!reader->is_surveying)
        source->sink->put_faces(source,
                                &(face_run){key, kept, corner_count > 3 * kept ? sizes : NULL,
                                            .long_indices = corners, .face_rows = width ? rows : NULL});
}

static void read_blocks(reader *reader, progress_range part)
{
    task *task = reader->source->task;
    text_block block;
    for (work_loop loop = loop_own_share(task, text_block_count(&reader->text), 1, part);
         loop_next(&loop) && text_read_block(&reader->text, loop.index, &task->scratch, &block);) {
        const uint64_t first = reader->first_rows[loop.index], all = reader->vertices + reader->faces;
        const uint64_t end = MIN(reader->first_rows[loop.index + 1], all);
        const uint64_t first_face = MIN(MAX(first, reader->vertices), end);
        const char *at = next_row(&block, block.begin);
        if (first < first_face)
            at = read_vertices(reader, &block, at, first, first_face - first);
        if (at && first_face < end)
            read_faces(reader, &block, at, end - first_face);
    }
}

/* Collective. Faces seldom have colours, so the first try does not look for them. */
static void choose_layouts(reader *reader)
{
    source *source = reader->source;
    layout *layout = &source->tables[0].layout;
    color_survey *colors = &reader->colors;
    reader->is_surveying = reader->has_colors || !source->may_guess;
    if (reader->is_surveying)
        read_blocks(reader, NO_PROGRESS);
    reader->is_surveying = false;
    comm_max_real(&source->task->comm, &colors->brightest, 1);
    comm_max_real(&source->task->comm, &colors->vertex_channels, 1);
    comm_max_real(&source->task->comm, &colors->face_channels, 1);
    const double channels = fmax(colors->vertex_channels, colors->face_channels);
    if (channels > 0)
        layout_add(reader->has_colors ? layout : &source->face_layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8,
                   (uint32_t)channels);
    if (reader->has_normals)
        layout_add(layout, ATTRIBUTE_NORMAL, "normal", SCALAR_FLOAT32, 3);
    if (reader->has_texcoords)
        layout_add(layout, ATTRIBUTE_TEXCOORD, "texcoord", SCALAR_FLOAT32, 2);
}

void off_read(task *task, source *source)
{
    static const char *const names[LEFT_OUT_KINDS] = {"faces of fewer than three corners",
                                                      "further values at the ends of lines",
                                                      "lines after the last face"};
    reader reader = {.source = source};
    source->decimal = true;
    if (!open_text(&reader) || !count_rows(&reader))
        return;
    source->tables[0].count = reader.vertices;
    choose_layouts(&reader);
    if (task_failed(task) || !source->sink->admit(source, reader.vertices, reader.faces))
        return;
    read_blocks(&reader, WHOLE_STAGE);
    comm_max(&task->comm, reader.left_out, LEFT_OUT_KINDS);
    for (int kind = 0; kind < LEFT_OUT_KINDS; kind++)
        if (reader.left_out[kind])
            omit(source->omissions, "%s", names[kind]);
}
