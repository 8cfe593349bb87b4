/* A PLY header. */
#pragma once
#include "io/columns.h"
#include "io/input.h"

enum { PLY_MAX_HEADER = 1 << 20, PLY_MAX_ELEMENTS = 64, PLY_MAX_PROPERTIES = 1024, PLY_MAX_ROW = 1 << 20 };

/* The name of texture coordinates that a PLY file gave to its vertices. They are written that way again,
 * since Blender reads no others. */
#define PLY_VERTEX_TEXCOORDS "st"
/* Starts a comment that joins properties into a vector. */
#define PLY_ARRAY_KEYWORD "array"

typedef struct ply_property {
    const char *name;
    number_type type, length_type;
    bool is_list;
    bool is_plain;            /* a comment says that its name has no meaning */
    bool wanted, is_position; /* set by the reader: others are skipped */
} ply_property;

typedef struct ply_element {
    const char *name;
    uint64_t count;
    ply_property *properties;
    uint32_t property_count;
} ply_element;

typedef struct ply_header {
    bool ascii, swapped; /* swapped: in the other byte order than this machine's */
    uint64_t size;
    ply_element elements[PLY_MAX_ELEMENTS];
    uint32_t element_count;
    const char **comments; /* without the word "comment", but with "obj_info" */
    size_t comment_count;
    const char *unknown_word; /* that starts the first line without a keyword; or NULL */
    uint32_t unknown_count;
} ply_header;

/* Also refuses a header that promises more than the file can hold. Its parts lie in `arena`. */
bool ply_read_header(const input *input, arena *arena, ply_header *header);

const char *ply_type_name(number_type type);

/* Records that the file ends within `element`, and returns false. */
bool ply_fail_truncated(const input *input, const ply_element *element);
