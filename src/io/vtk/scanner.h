/* Finding words and tags in a file that may be far too large for each rank to read.
 *
 * The numbers of a text array are words, with lines of any length. Once an array proves to be long, the ranks
 * count the words in a share of the file each, and any rank can then go straight to any word. */
#pragma once
#include "io/input.h"

enum { SCANNER_WINDOW = 64 << 10 };

typedef struct scanner {
    task *task;
    const input *input;
    char *window;
    uint64_t begin; /* of the window, in the file */
    size_t size;
    uint64_t *index; /* for each block, twice the words before it, and 1 if it has a '<'; NULL until needed */
} scanner;

static inline bool is_separator(char c)
{
    return (unsigned char)c <= ' ' || c == '<' || c == '>';
}

/* The window and the index are in the task's scratch arena. False on failure. */
bool scanner_open(scanner *scanner, task *task, const input *input);

/* The file from `offset` on: at least `least` bytes unless it ends sooner, and then a zero. They last until
 * the next call. There are none after a failure. */
const char *scanner_view(scanner *scanner, uint64_t offset, size_t least, size_t *size);

/* These two are collective, and make the index if they have far to go. They give the file's size where it
 * ends first. */

/* The next '<'. */
uint64_t scanner_find_tag(scanner *scanner, uint64_t from);
/* Like scanner_skip. */
uint64_t scanner_skip_together(scanner *scanner, uint64_t from, uint64_t words);

/* The start of the word that follows so many others. */
uint64_t scanner_skip(scanner *scanner, uint64_t from, uint64_t words);
/* The words that start in a range. */
uint64_t scanner_count(scanner *scanner, uint64_t from, uint64_t to);
