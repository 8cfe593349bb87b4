/* An array of a VTK file, in any encoding, of which any rank can read any range. Reading on from the last
 * range is fastest. */
#pragma once
#include "io/columns.h"
#include "io/span.h"
#include "io/vtk/scanner.h"

/* A zlib block may be longer, and is then inflated as a stream. */
enum { VTK_MAX_BLOCK = 2 << 20 };

typedef enum vtk_form { VTK_TEXT, VTK_RAW, VTK_BASE64 } vtk_form;
typedef enum vtk_codec { VTK_PLAIN, VTK_ZLIB, VTK_LZ4 } vtk_codec;

/* What the binary arrays of a file have in common. */
typedef struct vtk_storage {
    bool is_swapped;
    uint32_t header_size; /* of the numbers before an array's bytes; a legacy file has none */
    vtk_codec codec;
} vtk_storage;

typedef struct vtk_array {
    /* Set before opening. */
    scanner *scanner;
    char name[2 * ATTRIBUTE_NAME_SIZE]; /* perhaps cut short */
    number_type type;
    uint64_t components;
    vtk_form form;
    vtk_storage storage;
    uint64_t begin, end; /* in the file; binary data may end sooner */

    uint64_t count;     /* of its values */
    bool needs_doubles; /* of the text that was read; see read_coordinates */

    span sizes, bytes; /* of compressed blocks, and the data */
    uint64_t block_size, byte_count;
    uint64_t next, next_offset; /* where reading has come to: a value of text, or a compressed block */
    struct inflater *inflater;
} vtk_array;

/* Finds the `count`. False on failure. */
bool array_open(vtk_array *array);
/* Accepts one that is all zeroes. */
void array_close(vtk_array *array);

/* Values, in the task's scratch arena; text comes as doubles. Its `values` are NULL on failure. */
value_column array_read(vtk_array *array, uint64_t first, size_t count);
/* The same as whole numbers, or NULL. One that is negative or not whole is past any count. */
uint64_t *array_read_longs(vtk_array *array, uint64_t first, size_t count);
double *array_read_doubles(vtk_array *array, uint64_t first, size_t count);

/* Records "PATH: the array 'NAME' message" as bad input, and returns false. */
bool array_fail(const vtk_array *array, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* As XML files spell them, and as legacy files do. False for a name of no type of numbers. */
const char *vtk_type_name(number_type type);
bool vtk_type_named(const char *name, number_type *type);
