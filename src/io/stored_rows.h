/* A binary file whose vertices and triangles are rows of fixed size, so that any rank can read any of them.
 */
#pragma once
#include "io/columns.h"

typedef struct stored_table {
    uint64_t offset, count;
    uint32_t row_size;
} stored_table;

typedef struct stored_value {
    uint32_t offset; /* in its row */
    number_type type;
    float divisor; /* of an attribute's word */
} stored_value;

/* A colour with alpha, and a normal. */
enum { MOST_STORED_WORDS = 7 };
/* So that a run's rows are small beside its working memory. */
enum { MOST_STORED_ROW_BYTES = 64 };

typedef struct stored_rows {
    stored_table vertices, faces;
    stored_value axes[3], words[MOST_STORED_WORDS]; /* the second has those of the vertices' layout */
    stored_value corner_count, indices; /* the count is only likely to be 3; an index has at most 32 bits */
    bool swapped;                       /* in the other byte order than this machine's */
} stored_rows;
