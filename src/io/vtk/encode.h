/* Writing an array as text, as base64 or compressed.
 *
 * Those forms do not break where chunks do. So an array's bytes first go to slabs of one size, each on one
 * rank, which holds whole values, whole groups of base64 and whole compressed blocks. */
#pragma once
#include "io/columns.h"
#include "io/output.h"

/* Adds to one of the streams of bytes that a store holds as slabs. */
void slabs_put(task *task, store *slabs, uint32_t stream, uint64_t offset, const void *bytes, size_t size);

typedef struct slab_array {
    store *slabs; /* exchanged */
    uint32_t stream;
    uint64_t size;
    number_type type;
    uint32_t per_line; /* of text */
} slab_array;

/* Collective. Writes it as the output's options say, at `*offset`, and moves that past it. Plain binary
 * data must have its header in the stream. */
void write_slabs(output *output, slab_array array, uint64_t *offset);
