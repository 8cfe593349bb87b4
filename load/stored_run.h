/* Reading one run of faces, and the vertices that it uses, straight from a file of stored rows.
 *
 * Whatever this cannot take is WHITTLE_BAD_INPUT. The loader must then read the file in its usual way, which
 * either can, or gives the exact cause. */
#pragma once
#include "io/source.h"
#include "load/neighbours.h"
#include "store/store.h"

/* Vertices are read in pages of this many. */
enum { PAGE_BITS = 8, PAGE_VERTICES = 1 << PAGE_BITS };

typedef struct stored_file {
    input input;
    stored_rows rows;
    layout layout;
    uint64_t next_run;                          /* of a reader that goes on in order */
    uint64_t faces_expected, vertices_expected; /* the offsets at which reading ahead has stopped */
} stored_file;

typedef struct stored_run {
    uint64_t number;
    /* A vertex's id is its index in the file. One whose faces do not close around it here is locked. */
    mesh mesh;
    uint32_t left_out; /* faces that name one vertex twice */
    uint32_t locked_count, page_count;
    const neighbourhood *around;
    const keyed *pages;      /* rising: each one's number, and where its vertices end in `by_page` */
    const uint16_t *by_page; /* all vertices */
} stored_run;

uint64_t stored_run_count(const stored_file *file);

/* Both are false on failure. The first leaves out the positions and attributes. */
bool stored_run_read_faces(stored_file *file, uint64_t number, arena *arena, stored_run *run);
bool stored_run_read_vertices(stored_file *file, stored_run *run, arena *scratch);
