/* ASCII STL, in stretches of several blocks. A stretch runs from the first "facet" line that starts in it
 * to the first one that starts after it, so every line is parsed once and no facet is split. */
#include "io/numbers.h"
#include "io/source.h"
#include "io/stl/stl.h"
#include "io/text.h"

enum { STRETCH_BLOCKS = 8 };

typedef enum facet_state { SEEKING, BETWEEN_FACETS, IN_FACET, DONE } facet_state;

enum { UNFINISHED, SOLIDS, COLORS, COUNTS };

typedef struct parser {
    source *source;
    uint64_t *counts;
    facet_state state;
    bool past_stretch, solid_is_open;
    double *soup;
    size_t face_count, corner_count; /* the second within the open facet */
    uint64_t run_key;
} parser;

static bool flush(parser *parser)
{
    const face_run run = {
        .key = parser->run_key, .face_count = parser->face_count, .soup_doubles = parser->soup};
    parser->face_count = 0;
    return parser->source->sink->put_faces(parser->source, &run);
}

static bool open_facet(parser *parser, const text_block *block, const char *at)
{
    if (parser->state == IN_FACET)
        return text_fail(block, at, "a facet starts before the last one has ended");
    if (parser->face_count == 0)
        parser->run_key = block->offset + (uint64_t)(at - block->begin);
    parser->state = parser->past_stretch ? DONE : IN_FACET;
    parser->solid_is_open = !parser->past_stretch;
    parser->corner_count = 0;
    return true;
}

static bool close_facet(parser *parser, const text_block *block, const char *at)
{
    if (parser->corner_count != 3)
        return text_fail(block, at, "the facet has %zu vertices, not 3", parser->corner_count);
    parser->state = BETWEEN_FACETS;
    return ++parser->face_count < RUN_TRIANGLES || flush(parser);
}

static bool parse_vertex(parser *parser, const text_block *block, const char **at)
{
    if (parser->corner_count == 3)
        return text_fail(block, *at, "the facet has more than 3 vertices");
    double *position = parser->soup + 9 * parser->face_count + 3 * parser->corner_count++;
    *at += strlen("vertex");
    if (read_coordinates(at, block->end, position, 3, &parser->source->needs_doubles) < 3)
        return text_fail_number(block, *at, "a coordinate");
    return **at == '\n' || text_fail_number(block, *at, "the end of the line");
}

/* Some exporters write "end facet" for "endfacet", and so on. */
static bool is_end_of(const char *at, const char *what)
{
    return (at[0] | 0x20) == 'e' && (at[1] | 0x20) == 'n' && (at[2] | 0x20) == 'd' &&
           word_is(skip_blanks(at + 3), what);
}

/* A facet's normal follows from its corners, and is not read. */
static bool parse_line(parser *parser, const text_block *block, const char **line)
{
    const char *at = *line = skip_blanks(*line);
    if (parser->state == IN_FACET && word_is(at, "vertex"))
        return parse_vertex(parser, block, line);
    if (word_is(at, "facet"))
        return open_facet(parser, block, at);
    if (parser->state == SEEKING || *at == '\n' || *at == '\x1a')
        return true;
    if (parser->state == IN_FACET) {
        if (is_end_of(at, "facet"))
            return close_facet(parser, block, at);
        return word_is(at, "outer") || is_end_of(at, "loop") ||
               text_fail_number(block, at, "a vertex or endfacet");
    }
    if (is_end_of(at, "solid")) {
        parser->solid_is_open = false;
        return true;
    }
    if (!word_is(at, "solid") && !word_is(at, "color"))
        return text_fail_number(block, at, "solid, facet or endsolid");
    parser->counts[word_is(at, "solid") ? SOLIDS : COLORS]++;
    return true;
}

/* True if the file ends in this stretch without its "endsolid". */
static bool read_stretch(source *source, const text *text, uint64_t first, uint64_t *counts, arena *arena)
{
    parser parser = {.source = source, .counts = counts, .state = first ? SEEKING : BETWEEN_FACETS};
    parser.soup = ARENA_NEW(arena, double, 9 * (size_t)RUN_TRIANGLES);
    const arena_mark mark = arena_save(arena);
    for (uint64_t index = first; parser.soup && index < text_block_count(text) && parser.state != DONE;
         index++) {
        parser.past_stretch = index >= first + STRETCH_BLOCKS;
        text_block block;
        arena_restore(arena, mark);
        if ((parser.past_stretch && parser.state == SEEKING) || !text_read_block(text, index, arena, &block))
            return false;
        for (const char *at = block.begin; at < block.end && parser.state != DONE; at = next_line(&block, at))
            if (!parse_line(&parser, &block, &at))
                return false;
    }
    if (parser.state == IN_FACET)
        return input_fail(text->input, "the file is truncated in the middle of a facet");
    return flush(&parser) && parser.solid_is_open;
}

void stl_read_text(task *task, source *source)
{
    source->decimal = true;
    text text;
    text_open(&text, &source->input, 0, false);
    const uint64_t facets = source->input.size / 250; /* the usual bytes of one */
    const uint64_t blocks = source->sink->admit(source, facets / 2, facets) ? text_block_count(&text) : 0;
    uint64_t counts[COUNTS] = {0};
    for (work_loop stretch = loop_own_share(task, blocks, STRETCH_BLOCKS, WHOLE_STAGE); loop_next(&stretch);)
        counts[UNFINISHED] += read_stretch(source, &text, stretch.index, counts, &task->scratch);
    comm_sum(&task->comm, counts, COUNTS);
    if (counts[SOLIDS] > 1)
        omit(source->omissions, "the division into named solids");
    if (counts[COLORS])
        omit(source->omissions, "the solids' colours");
    if (counts[UNFINISHED])
        task_warn(task, "%s: there is no endsolid; the file may be truncated", source->input.path);
}
