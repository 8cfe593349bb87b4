/* One block of blocks.h, with its datasets open and their shapes checked. */
#pragma once
#include "io/hdf5/container.h"
#include "io/source.h"
#include "io/span.h"

typedef struct column {
    h5_file *file;
    h5_array array;
    span bytes;                  /* of the whole file */
    uint64_t rows;               /* a flat array has fewer of these than of its own */
    uint32_t width;              /* values in each */
    uint64_t checksum;           /* NOT_WHOLE where it has none */
    const attribute *attributes; /* one, or one scalar for each value; NULL for points and faces */
    bool of_faces;
} column;

/* A block has one or three columns of points. */
enum { FACE_COLUMN, FIRST_POINT_COLUMN, MAX_COLUMNS = 4 + MAX_ATTRIBUTES };

typedef struct block {
    source *source;
    column columns[MAX_COLUMNS];
    h5_file files[MAX_COLUMNS];
    const char *paths[MAX_COLUMNS];
    uint32_t column_count, first_attribute, file_count;
    uint64_t base;
    bool first_time; /* a block is opened once to be counted, and again to be read */
} block;

/* Adds to the source's layouts what they lack. False on failure; close it then too. */
bool block_open(block *block, source *source, const json_t *described, bool first_time);
void block_close(block *block);
