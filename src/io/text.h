/* Text in blocks of whole lines, which any rank can read without knowing the rest of the file.
 *
 * Blocks follow from the file alone. A line belongs to the block in whose byte range it starts, so
 * `comm_share(&task->comm, text_block_count(text))` assigns every line to one rank, in order. */
#pragma once
#include "io/input.h"
#include <string.h>

enum { TEXT_BLOCK_SIZE = 512 << 10, TEXT_MAX_LINE = 1 << 20, TEXT_PADDING = 8 };

#define UTF8_MARK "\xef\xbb\xbf"

typedef struct text {
    const input *input; /* borrowed */
    uint64_t begin;     /* where the first line starts */
    bool continuations; /* a backslash that ends a line joins the next one to it */
} text;

/* Every line ends in '\n', the last too. Bytes keep their places: CR becomes '\n', CR LF becomes " \n",
 * and a continuation becomes spaces. A block inside a long line is empty. TEXT_PADDING bytes past the end
 * may be read. */
typedef struct text_block {
    const input *input;
    const char *begin, *end;
    uint64_t offset; /* of `begin` in the file */
} text_block;

/* The text from `begin` to the end of the file. At 0, skips a UTF-8 byte-order mark and refuses UTF-16. */
bool text_open(text *text, const input *input, uint64_t begin, bool continuations);
uint64_t text_block_count(const text *text);
/* False on failure, which a line of more than TEXT_MAX_LINE bytes is too. */
bool text_read_block(const text *text, uint64_t index, arena *arena, text_block *block);

/* The lines that hold a word. */
uint32_t text_count_rows(const text_block *block);

/* Both record "PATH: line N: message" as bad input for the line that holds `at`, and return false.
 * The second says why the word at `at` is not the number that was `wanted`, and knows decimal commas. */
bool text_fail(const text_block *block, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool text_fail_number(const text_block *block, const char *at, const char *wanted);

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Control characters end a word too, so that no scan passes a line's end. */
static inline bool ends_word(char c)
{
    return (unsigned char)c <= ' ';
}

static inline const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

static inline const char *skip_word(const char *at)
{
    while (!ends_word(*at))
        at++;
    return at;
}

/* The start of the line after the one that holds `at`. */
static inline const char *next_line(const text_block *block, const char *at)
{
    return *at == '\n' ? at + 1 : (const char *)memchr(at, '\n', (size_t)(block->end - at)) + 1;
}

static inline int lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Whether the word at `at` is `keyword`, in any case and any locale. */
static inline bool word_is(const char *at, const char *keyword)
{
    for (; *keyword; at++, keyword++)
        if (lower_case(*at) != lower_case(*keyword))
            return false;
    return ends_word(*at);
}

/* The size of the rest of the line from `at`, less the blanks at its end. */
static inline size_t rest_of_line(const text_block *block, const char *at)
{
    const char *end = next_line(block, at);
    while (end > at && ends_word(end[-1]))
        end--;
    return (size_t)(end - at);
}
