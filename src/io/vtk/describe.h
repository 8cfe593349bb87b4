/* The arrays of a .vtp output, and the XML around them. */
#pragma once
#include "io/columns.h"
#include "io/extras.h"
#include "io/output.h"
#include "io/stitched.h"
#include <stdio.h>

/* In the file's order. */
typedef enum vtp_section { VTP_POINT_DATA, VTP_CELL_DATA, VTP_POINTS, VTP_POLYS } vtp_section;

typedef struct vtp_array {
    vtp_section section;
    const attribute *attribute; /* the first of its array; NULL for the points and polygons */
    number_type type;
    uint32_t components;
    const char *role; /* that its section gives it, such as "Normals"; or NULL */
    char name[ATTRIBUTE_NAME_SIZE + 8];
    uint64_t offset; /* within the appended data of the piece in hand */
} vtp_array;

/* The last three arrays are the points, the connectivity and the offsets. */
typedef struct vtp_plan {
    const whittle_files *options;
    const extras *extras;
    vtp_array arrays[MAX_ATTRIBUTES + 3];
    uint32_t count;
    uint64_t points, faces; /* of the piece in hand */
} vtp_plan;

static inline bool is_appended(const vtp_plan *plan)
{
    return plan->options->encoding <= WHITTLE_ENCODING_BASE64;
}

/* It warns of what the file cannot hold. */
void vtp_plan_arrays(vtp_plan *plan, const output *output, const stitched_mesh *mesh, const extras *extras);

/* The XML between the data of array `index` and that of the one before. With `count`, the XML after the last,
 * up to any appended data. Its length does not depend on the offsets. */
void vtp_print_before(FILE *to, const vtp_plan *plan, uint32_t index);

#define VTP_AFTER_APPENDED "\n  </AppendedData>\n</VTKFile>\n"

/* A whole .pvtp file, for an array of the pieces' names. */
void pvtp_print(FILE *to, const vtp_plan *plan, const json_t *names);
