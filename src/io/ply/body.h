/* The rows of a PLY file, cut into groups that any rank can read alone, as columns of values. */
#pragma once
#include "io/ply/header.h"
#include "io/source.h"
#include "io/text.h"

/* Where groups begin and end follows from the file alone. */
typedef struct ply_row_group {
    uint64_t first_row;
    uint64_t offset;    /* binary: in bytes; text: the number of a block */
    uint32_t size;      /* binary: in bytes; text: the block's rows before the first */
    uint32_t row_count; /* never 0 */
} ply_row_group;

typedef struct ply_row_groups {
    const ply_element *element;
    ply_row_group *items;
    size_t count;
    uint32_t *lengths; /* where all rows are taken to be alike, the values of each property; else NULL */
    uint64_t list_offset, list_length; /* a binary element that is one list of any length has these instead */
} ply_row_groups;

typedef struct ply_body {
    source *source;
    const ply_header *header;
    text text;
    uint64_t long_rows[PLY_MAX_ELEMENTS]; /* of text, with more values than the header gives; this rank's */
} ply_body;

/* Collective. Fills `groups[i]` for element i, in the task's scratch arena. */
whittle_status ply_find_groups(ply_body *body, ply_row_groups *groups);

static inline uint32_t row_length(const value_column *column, size_t row)
{
    return column->lengths ? column->lengths[row] : column->length;
}

/* A column for each property, of which only the wanted ones are filled. NULL on failure. */
value_column *ply_read_group(ply_body *body, const ply_row_groups *groups, size_t index, arena *arena);

/* The end of the binary row at `at`, and the length of each property unless `lengths` is NULL.
 * NULL if it passes `end`, or a length is negative. */
const char *ply_skip_row(const ply_element *element, bool swapped, const char *at, const char *end,
                         uint32_t *lengths);

/* A group's rows, each of which starts a new strip. */
void put_strip_rows(source *source, const value_column *column, size_t row_count, uint64_t key);

/* This rank's share of an element that is one binary list. Keys rise from `first_key`. */
void put_strip_list(const ply_body *body, const ply_row_groups *groups, uint64_t first_key);
