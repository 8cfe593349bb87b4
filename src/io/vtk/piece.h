/* A piece of a VTK file, as both the XML and the legacy formats describe it: points, cells and their data. */
#pragma once
#include "io/source.h"
#include "io/vtk/array.h"

/* Far more than any file holds, and small enough that sums and products of counts do not overflow. */
#define VTK_MAX_COUNT ((uint64_t)1 << 48)

typedef enum cell_kind { CELLS_POLYGONS, CELLS_STRIPS, CELLS_TYPED } cell_kind;

/* How a list tells where each cell's indices are. */
typedef enum cell_bounds {
    CELLS_END,    /* `offsets` has where each ends */
    CELLS_BEGIN,  /* it has a 0 first */
    CELLS_COUNTED /* among the indices, each cell starts with its number of them */
} cell_bounds;

typedef struct cell_list {
    cell_kind kind;
    cell_bounds bounds;
    uint64_t count, first_cell; /* the second is its first row in the cells' data */
    vtk_array offsets, indices, types;
    uint64_t next_cell, next_index; /* where reading has come to */
} cell_list;

/* What the file designates an array as. */
typedef enum data_role { ROLE_NONE, ROLE_SCALARS, ROLE_VECTORS, ROLE_NORMALS, ROLE_TEXCOORDS } data_role;

typedef struct vtk_data {
    vtk_array array;
    bool of_cells;
    data_role role;
    bool runs_to_one; /* bytes that a legacy file writes as text from 0 to 1 */
    const attribute *attribute;
} vtk_data;

typedef struct vtk_piece {
    source *source;
    json_t *wide_labels; /* the names of the file's arrays that need over 32 bits */
    bool first_time;     /* a piece is opened by all ranks to be counted, and again by those that read it */
    uint64_t point_count, cell_count;
    vtk_array points, ghosts; /* the second has no scanner where there is none */
    cell_list lists[2];
    vtk_data data[MAX_ATTRIBUTES];
    uint32_t data_count;
} vtk_piece;

static inline uint64_t piece_face_cells(const vtk_piece *piece)
{
    return piece->lists[0].count + piece->lists[1].count;
}
