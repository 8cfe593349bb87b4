#include "io/text.h"
#include "store/file_range.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    TRAILING_BLANKS = 64, /* allowed between a backslash and the end of its line */
    COMMENT_REACH = 400,  /* how far before a backslash a '#' is looked for */
    LOOK_BACK = 512,      /* over both: enough to tell whether a line starts at a block's first byte */
    USUAL_TAIL = 4096,    /* read past a block's range on the first try, for its last line */
    QUOTED_SIZE = 40
};

bool text_open(text *text, const input *input, uint64_t begin, bool continuations)
{
    *text = (struct text){input, begin, continuations};
    char mark[3];
    if (begin > 0 || input->size < sizeof mark)
        return true;
    if (!input_read(input, mark, sizeof mark, 0))
        return false;
    if (!memcmp(mark, "\xff\xfe", 2) || !memcmp(mark, "\xfe\xff", 2))
        return input_fail(input, "the text is UTF-16 or UTF-32; save it as UTF-8");
    if (!memcmp(mark, UTF8_MARK, 3))
        text->begin = 3;
    return true;
}

uint64_t text_block_count(const text *text)
{
    const uint64_t size = text->input->size;
    return size > text->begin ? (size - text->begin + TEXT_BLOCK_SIZE - 1) / TEXT_BLOCK_SIZE : 0;
}

uint32_t text_count_rows(const text_block *block)
{
    /* Counts of one byte let the compiler look at a whole vector of text in each step. */
    const size_t size = (size_t)(block->end - block->begin), step = 224;
    const char *bytes = block->begin;
    uint32_t lines = 0;
    uint8_t indented = size && ends_word(bytes[0]);
    for (size_t done = 0; done + 1 < size; done += step) {
        uint8_t ends = 0;
        for (size_t i = done, end = done + step < size ? done + step : size - 1; i < end; i++) {
            const uint8_t is_end = bytes[i] == '\n';
            ends = (uint8_t)(ends + is_end);
            indented |= (uint8_t)(is_end & ends_word(bytes[i + 1]));
        }
        lines += ends;
    }
    if (!indented)
        return lines + (size > 0);
    lines = 0;
    for (const char *at = bytes; at < block->end; at++) {
        if (!ends_word(*at)) {
            lines++;
            at = next_line(block, at) - 1;
        }
    }
    return lines;
}

/* Only a failure pays for counting lines. */
static uint64_t line_number(const input *input, uint64_t offset)
{
    char bytes[16384], previous = 0;
    uint64_t line = 1;
    offset = offset < input->size ? offset : input->size;
    for (uint64_t done = 0; done < offset; done += sizeof bytes) {
        const size_t size = offset - done < sizeof bytes ? offset - done : sizeof bytes;
        if (!read_range(input->file, bytes, size, done))
            break;
        for (size_t i = 0; i < size; previous = bytes[i++])
            line += bytes[i] == '\r' || (bytes[i] == '\n' && previous != '\r');
    }
    return line;
}

bool text_fail(const text_block *block, const char *at, const char *format, ...)
{
    if (block->input->error->status != WHITTLE_OK)
        return false;
    char cause[WHITTLE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    while (at > block->begin && at[-1] != '\n') /* `at` may be inside a CR LF */
        at--;
    const uint64_t line = line_number(block->input, block->offset + (uint64_t)(at - block->begin));
    return input_fail(block->input, "line %" PRIu64 ": %s", line, cause);
}

static bool has_decimal_comma(const char *word)
{
    const char *comma = word + strspn(word, "+-0123456789");
    return *comma == ',' && comma[1] >= '0' && comma[1] <= '9' && !strpbrk(comma + 1, ",.");
}

bool text_fail_number(const text_block *block, const char *at, const char *wanted)
{
    at = skip_blanks(at);
    if (*at == '\n')
        return text_fail(block, at, "the line ends before %s", wanted);
    char word[QUOTED_SIZE + 1] = "";
    for (size_t i = 0; i < QUOTED_SIZE && at[i] != '\n' && !is_blank(at[i]); i++)
        word[i] = (char)(at[i] > ' ' && at[i] <= '~' ? at[i] : '?');
    if (has_decimal_comma(word))
        return text_fail(block, at, "'%s' has a decimal comma; export the file with decimal points", word);
    return text_fail(block, at, "expected %s, found '%s'", wanted, word);
}

/* `*end` is readable, and is no '\n'. */
static void unify_line_ends(char *at, const char *end)
{
    for (; (at = memchr(at, '\r', (size_t)(end - at))); at++)
        *at = at[1] == '\n' ? ' ' : '\n';
}

/* Exporters write Windows folders in comments, and the backslash that ends one continues nothing. */
static bool is_in_comment(const char *begin, const char *backslash)
{
    for (const char *at = backslash; at > begin && backslash - at < COMMENT_REACH; at--)
        if (at[-1] == '#' || at[-1] == '\n')
            return at[-1] == '#';
    return false;
}

/* Works from the back, so that each decision sees the lines before it as the file has them. */
static void join_continued_lines(char *begin, char *end)
{
    for (char *at = end; (at = memrchr(begin, '\\', (size_t)(at - begin)));) {
        char *after = at + 1;
        while (is_blank(*after) && after - at < TRAILING_BLANKS)
            after++;
        if (*after == '\n' && !is_in_comment(begin, at))
            *at = *after = ' ';
    }
}

/* The first line that starts at or after `at`; NULL if none starts up to `end`. */
static const char *line_from(const char *at, const char *end)
{
    const char *line_end = memchr(at - 1, '\n', (size_t)(end - at) + 1);
    return line_end ? line_end + 1 : NULL;
}

/* Leaves `block->end` NULL when the last line runs on for more than `tail` bytes. */
static bool read_lines(const text *text, uint64_t first, size_t tail, arena *arena, text_block *block)
{
    const uint64_t file_size = text->input->size;
    const size_t back = first > text->begin ? LOOK_BACK : 0;
    const bool to_file_end = file_size - first <= TEXT_BLOCK_SIZE + tail;
    const size_t size = to_file_end ? file_size - first : TEXT_BLOCK_SIZE + tail;
    char *bytes = ARENA_NEW(arena, char, back + size + 2 + TEXT_PADDING);
    if (!bytes || !input_read(text->input, bytes, back + size, first - back))
        return false;

    char *range = bytes + back, *end = range + size;
    *end = '\0';
    unify_line_ends(bytes, end);
    if (text->continuations)
        join_continued_lines(bytes, end);
    if (!to_file_end)
        end--; /* a CR there may be half of a CR LF */
    else if (end[-1] != '\n')
        *end++ = '\n';
    *end = '\0';

    const char *range_end = size > TEXT_BLOCK_SIZE ? range + TEXT_BLOCK_SIZE : end;
    const char *begin = back ? line_from(range, range_end) : range;
    if (!begin || begin >= range_end)
        *block = (text_block){text->input, range, range, first};
    else
        *block =
            (text_block){text->input, begin, line_from(range_end, end), first + (uint64_t)(begin - range)};
    return true;
}

bool text_read_block(const text *text, uint64_t index, arena *arena, text_block *block)
{
    const uint64_t first = text->begin + index * TEXT_BLOCK_SIZE;
    const arena_mark mark = arena_save(arena);
    if (!read_lines(text, first, USUAL_TAIL, arena, block))
        return false;
    if (block->end)
        return true;
    arena_restore(arena, mark);
    if (!read_lines(text, first, TEXT_MAX_LINE + 2, arena, block))
        return false;
    const size_t in_range = first + TEXT_BLOCK_SIZE - block->offset;
    const char *line_end = memrchr(block->begin, '\n', in_range);
    const char *last = line_end ? line_end + 1 : block->begin;
    return (block->end && block->end - last <= TEXT_MAX_LINE + 1) ||
           text_fail(block, last, "the line is longer than the limit of %d bytes", TEXT_MAX_LINE);
}
