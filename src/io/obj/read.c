/* The second pass over an OBJ file: each block's entries and faces go to the loader. */
#include "io/numbers.h"
#include "io/obj/groups.h"
#include "io/obj/obj.h"
#include "io/obj/prescan.h"
#include "io/polygon.h"
#include <ctype.h>
#include <inttypes.h>

enum { CORNER_CAPACITY = RUN_CORNERS + POLYGON_MAX_CORNERS, FACE_CAPACITY = RUN_TRIANGLES + 1 };

static const char *const ENTRY_NAMES[SOURCE_TABLES] = {"vertex", "texture coordinate", "normal"};
static const size_t ROW_WIDTHS[SOURCE_TABLES] = {3, 2, 3};

/* What was left out. Each is a flag, but the last holds the first bytes of a keyword. */
enum { LOST_LINES, LOST_SMOOTHING, LOST_ALPHA, LOST_POLYPAINT, LOST_KEYWORD, LOSSES };

typedef struct parser {
    source *source;
    uint64_t *losses;
    const obj_prescan *prescan;
    text_block block;
    const obj_state *start, *finish; /* of the block */
    uint64_t entries[SOURCE_TABLES]; /* in the file so far */
    uint32_t material, group;

    double *positions;
    attribute_word *rows[SOURCE_TABLES];
    size_t colored; /* the block's vertices up to the last one that had a colour */

    uint64_t run_key;
    size_t face_count, corner_count;
    uint32_t *sizes;
    uint64_t *indices[SOURCE_TABLES];
    attribute_word *labels; /* for each face, those of its material and group that the file has */
} parser;

static bool ends_statement(char c)
{
    return c == '\n' || c == '#';
}

static void fill_with_white(parser *parser, size_t until)
{
    for (size_t word = 3 * parser->colored; word < 3 * until; word++)
        parser->rows[OBJ_POSITION][word].real = 1;
}

static void set_color(parser *parser, size_t index, const double color[3])
{
    const double scale = parser->prescan->has_byte_colors || is_byte_color(color) ? 255 : 1;
    fill_with_white(parser, index);
    for (size_t channel = 0; channel < 3; channel++) {
        const double value = color[channel] / scale;
        parser->rows[OBJ_POSITION][3 * index + channel].real = value > 1 ? 1 : value > 0 ? (float)value : 0;
    }
    parser->colored = index + 1;
}

/* Each parse_ function returns where it stopped on its line, or NULL after a failure. */

static const char *refuse_number(const parser *parser, const char *at, const char *wanted)
{
    text_fail_number(&parser->block, at, wanted);
    return NULL;
}

/* After x, y and z may come a weight, which only curves use, or a colour with or without alpha. */
static const char *parse_position(parser *parser, const char *at, size_t index)
{
    const char *end = parser->block.end;
    if (read_coordinates(&at, end, parser->positions + 3 * index, 3, &parser->source->needs_doubles) < 3)
        return refuse_number(parser, at, "a coordinate");
    if (ends_statement(*at))
        return at;
    double rest[4];
    const size_t count = read_reals(&at, end, rest, 4);
    if (count == 2 || !ends_statement(*at))
        return refuse_number(parser, at, count == 4 ? "the end of the line" : "a colour value");
    parser->losses[LOST_ALPHA] |= count == 4;
    if (count >= 3)
        set_color(parser, index, rest);
    return at;
}

static const char *parse_row(parser *parser, const char *at, obj_statement table, size_t index)
{
    double values[3] = {0};
    const size_t count = read_reals(&at, parser->block.end, values, 3), width = ROW_WIDTHS[table];
    if (count < 3 && (!strncmp(at, "1.#", 3) || !strncmp(at, "-1.#", 4))) /* NaN, as Windows printed it */
        values[0] = values[1] = 0;
    else if (count < (table == OBJ_NORMAL ? 3 : 1) || (count < 3 && !ends_statement(*at)))
        return refuse_number(parser, at, "a number");
    for (size_t i = 0; i < width; i++) {
        const float value = (float)values[i];
        parser->rows[table][width * index + i].real = isfinite(value) ? value : 0;
    }
    return at;
}

static const char *parse_entry(parser *parser, const char *at, obj_statement table)
{
    if (parser->entries[table] == parser->finish->entries[table]) {
        input_fail(parser->block.input, "the file changed while it was read");
        return NULL;
    }
    const size_t index = parser->entries[table]++ - parser->start->entries[table];
    if (table == OBJ_POSITION)
        return parse_position(parser, at, index);
    return parser->prescan->indexed[table] ? parse_row(parser, at, table, index) : at;
}

static inline const char *parse_index(parser *parser, const char *at, obj_statement table, size_t corner)
{
    int64_t index = 0;
    if (!read_padded_integer(&at, &index))
        return refuse_number(parser, at, "an index");
    if (table != OBJ_POSITION &&
        (index == 0 || !parser->prescan->indexed[table])) /* 0 is written for "none" */
        return at;
    const uint64_t entry = (uint64_t)index + (index < 0 ? parser->entries[table] : UINT64_MAX);
    if (entry >= parser->source->tables[table].count) {
        text_fail(&parser->block, at,
                  "%s index %" PRId64 " is out of range: they count from 1, and there are %" PRIu64,
                  ENTRY_NAMES[table], index,
                  index < 0 ? parser->entries[table] : parser->source->tables[table].count);
        return NULL;
    }
    parser->indices[table][corner] = entry;
    return at;
}

static inline const char *parse_corner(parser *parser, const char *word, size_t corner)
{
    const char *at = parse_index(parser, word, OBJ_POSITION, corner);
    for (obj_statement table = OBJ_TEXCOORD; at && table <= OBJ_NORMAL; table++) {
        if (parser->indices[table])
            parser->indices[table][corner] = NO_ENTRY;
        if (*at == '/' && *++at != '/' && !ends_word(*at))
            at = parse_index(parser, at, table, corner);
    }
    return !at || ends_word(*at) || *at == '#' ? at : refuse_number(parser, word, "an index");
}

static bool flush_faces(parser *parser, const char *at)
{
    const face_run run = {.key = parser->run_key,
                          .face_count = parser->face_count,
                          .sizes = parser->corner_count == 3 * parser->face_count ? NULL : parser->sizes,
                          .long_indices = parser->indices[OBJ_POSITION],
                          .entries = {parser->indices[OBJ_TEXCOORD], parser->indices[OBJ_NORMAL]},
                          .face_rows = parser->source->face_layout.count ? parser->labels : NULL};
    parser->run_key = parser->block.offset + (uint64_t)(at - parser->block.begin);
    parser->face_count = parser->corner_count = 0;
    return parser->source->sink->put_faces(parser->source, &run);
}

static const char *parse_face(parser *parser, const char *at)
{
    if (parser->corner_count >= RUN_CORNERS && !flush_faces(parser, at))
        return NULL;
    const text_block *block = &parser->block;
    const size_t first = parser->corner_count;
    uint32_t size = 0;
    for (at = skip_blanks(at); !ends_statement(*at); at = skip_blanks(at)) {
        if (size == POLYGON_MAX_CORNERS) {
            text_fail(block, at, "the polygon has more than the limit of %d corners", POLYGON_MAX_CORNERS);
            return NULL;
        }
        at = parse_corner(parser, at, first + size++);
        if (!at)
            return NULL;
    }
    if (size >= 3) {
        const obj_names *names = &parser->prescan->names;
        attribute_word *labels = parser->labels + parser->face_count * parser->source->face_layout.width;
        if (names->has_materials)
            labels++->label = parser->material;
        if (names->has_groups)
            labels->label = parser->group;
        parser->sizes[parser->face_count++] = size;
        parser->corner_count += size;
    } else if (block->offset + (uint64_t)(at - block->begin) >= block->input->size) {
        /* Elsewhere this is a loose edge, which some exporters write as a face. */
        text_fail(block, at, "the file is truncated in the middle of a face");
        return NULL;
    } else {
        parser->losses[LOST_LINES] = 1;
    }
    return at;
}

static void note_loss(const parser *parser, const char *keyword, const char *end)
{
    const char *value = skip_blanks(end);
    uint64_t *losses = parser->losses, bytes = 0;
    if (word_is(keyword, "l") || word_is(keyword, "p")) {
        losses[LOST_LINES] = 1;
    } else if (word_is(keyword, "s")) { /* normals, where there are any, say the same */
        losses[LOST_SMOOTHING] |=
            !parser->prescan->indexed[OBJ_NORMAL] && !word_is(value, "off") && !word_is(value, "0");
    } else {
        memcpy(&bytes, keyword,
               (size_t)(end - keyword) < sizeof bytes ? (size_t)(end - keyword) : sizeof bytes);
        losses[LOST_KEYWORD] = bytes > losses[LOST_KEYWORD] ? bytes : losses[LOST_KEYWORD];
    }
}

/* Collective. */
static void omit_losses(const source *source, uint64_t losses[LOSSES])
{
    static const char *const names[] = {[LOST_LINES] = "points and lines",
                                        [LOST_SMOOTHING] = "smoothing groups",
                                        [LOST_ALPHA] = "the colours' alpha",
                                        [LOST_POLYPAINT] = "ZBrush's #MRGB colours"};
    comm_max(&source->task->comm, losses, LOSSES);
    for (int i = 0; i < LOST_KEYWORD; i++)
        if (losses[i])
            omit(source->omissions, "%s", names[i]);
    if (losses[LOST_KEYWORD])
        omit(source->omissions, "statements such as '%.8s'", (const char *)&losses[LOST_KEYWORD]);
}

/* Unknown keywords are passed over, but not what may be a damaged vertex or face: indices would shift. */
static const char *parse_other(parser *parser, const char *at)
{
    parser->losses[LOST_POLYPAINT] |= word_is(at, "#MRGB");
    if (ends_statement(*at) || *at == '\x1a') /* DOS ends a file with Ctrl-Z */
        return at;
    const char *end = at;
    while (((*end | 0x20) >= 'a' && (*end | 0x20) <= 'z') || *end == '_' ||
           (end > at + 2 && isdigit((unsigned char)*end)))
        end++;
    if (end == at || !(is_blank(*end) || ends_statement(*end)))
        return refuse_number(parser, at, "an OBJ statement");
    uint64_t key = 0;
    const obj_name_kind kind = obj_read_name(&parser->block, at, &key);
    if (kind == OBJ_MATERIAL)
        parser->material = obj_label(&parser->prescan->names, key, NO_MATERIAL);
    else if (kind == OBJ_GROUP)
        parser->group = obj_label(&parser->prescan->names, key, 0);
    else if (kind == OBJ_NO_NAME)
        note_loss(parser, at, end);
    return end;
}

static void describe_colors(source *source)
{
    if (!source->tables[OBJ_POSITION].layout.count)
        layout_add(&source->tables[OBJ_POSITION].layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
}

static bool put_entries(parser *parser)
{
    for (obj_statement table = OBJ_POSITION; table <= OBJ_NORMAL; table++) {
        entry_batch batch = {.first = parser->start->entries[table],
                             .count = parser->entries[table] - parser->start->entries[table],
                             .rows = parser->rows[table]};
        if (table == OBJ_POSITION) {
            batch.doubles = parser->positions;
            if (parser->colored) {
                fill_with_white(parser, batch.count);
                describe_colors(parser->source);
            } else {
                batch.rows = NULL;
            }
        }
        if (batch.count && parser->prescan->indexed[table] &&
            !parser->source->sink->put_entries(parser->source, (int)table, &batch))
            return false;
    }
    return true;
}

static bool allocate(parser *parser, arena *arena)
{
    for (int table = 0; table < SOURCE_TABLES; table++) {
        const size_t count = parser->finish->entries[table] - parser->start->entries[table];
        parser->entries[table] = parser->start->entries[table];
        if (table == OBJ_POSITION)
            parser->positions = ARENA_NEW(arena, double, 3 * count);
        if (parser->prescan->indexed[table]) {
            parser->rows[table] = ARENA_NEW(arena, attribute_word, ROW_WIDTHS[table] * count);
            parser->indices[table] = ARENA_NEW(arena, uint64_t, CORNER_CAPACITY);
        }
    }
    parser->sizes = ARENA_NEW(arena, uint32_t, FACE_CAPACITY);
    parser->labels =
        ARENA_NEW(arena, attribute_word, (size_t)FACE_CAPACITY * parser->source->face_layout.width);
    return !arena_failed(arena);
}

static void parse_block(source *source, const obj_prescan *prescan, uint64_t index, uint64_t *losses,
                        arena *arena)
{
    parser parser = {.source = source,
                     .losses = losses,
                     .prescan = prescan,
                     .start = &prescan->starts[index],
                     .finish = &prescan->starts[index + 1]};
    if (!text_read_block(&prescan->text, index, arena, &parser.block) || !allocate(&parser, arena))
        return;
    parser.material = obj_label(&prescan->names, parser.start->material, NO_MATERIAL);
    parser.group = obj_label(&prescan->names, parser.start->group, 0);
    parser.run_key = parser.block.offset;
    for (const char *at = parser.block.begin; at < parser.block.end; at = next_line(&parser.block, at)) {
        const obj_statement statement = obj_classify(&at);
        at = statement == OBJ_FACE    ? parse_face(&parser, at)
             : statement == OBJ_OTHER ? parse_other(&parser, at)
                                      : parse_entry(&parser, at, statement);
        if (!at)
            return;
    }
    if (put_entries(&parser))
        flush_faces(&parser, parser.block.end);
}

static void describe(source *source, const obj_prescan *prescan, const obj_state *totals)
{
    source->decimal = true;
    for (int table = 0; table < SOURCE_TABLES; table++)
        source->tables[table].count = prescan->indexed[table] ? totals->entries[table] : 0;
    if (prescan->has_colors)
        describe_colors(source);
    if (prescan->indexed[OBJ_TEXCOORD])
        layout_add(&source->tables[OBJ_TEXCOORD].layout, ATTRIBUTE_TEXCOORD, "texcoord", SCALAR_FLOAT32, 2);
    if (prescan->indexed[OBJ_NORMAL])
        layout_add(&source->tables[OBJ_NORMAL].layout, ATTRIBUTE_NORMAL, "normal", SCALAR_FLOAT32, 3);
    if (prescan->names.has_materials)
        layout_add(&source->face_layout, ATTRIBUTE_MATERIAL, "material", SCALAR_UINT32, 1);
    if (prescan->names.has_groups &&
        layout_add(&source->face_layout, ATTRIBUTE_LABEL, GROUP_ATTRIBUTE, SCALAR_INT32, 1))
        source->face_layout.attributes[source->face_layout.count - 1].per_face = true;
}

void obj_read(task *task, source *source)
{
    obj_prescan prescan;
    if (obj_prescan_file(task, source, &prescan) != WHITTLE_OK)
        return;
    const uint64_t blocks = text_block_count(&prescan.text);
    describe(source, &prescan, &prescan.starts[blocks]);
    const uint64_t vertices = source->tables[OBJ_POSITION].count;
    if (!source->sink->admit(source, vertices, 2 * vertices))
        return;
    uint64_t losses[LOSSES] = {0};
    const share own = {(uint64_t)task->comm.rank, blocks};
    for (work_loop at = loop_over(task, own, (uint64_t)task->comm.size, WHOLE_STAGE); loop_next(&at);)
        parse_block(source, &prescan, at.index, losses, &task->scratch);
    omit_losses(source, losses);
    /* The prescan only samples for colours. */
    if (comm_max_of(&task->comm, source->tables[OBJ_POSITION].layout.count))
        describe_colors(source);
}
