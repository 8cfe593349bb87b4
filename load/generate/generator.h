/* Making a generated mesh tile by tile, into the store or straight into a PLY file. */
#pragma once
#include "io/output.h"
#include "load/generate/atlas.h"
#include "load/generate/lattice.h"
#include "store/distributed_mesh.h"

typedef struct generator {
    task *task;
    lattice lattice;
    const scan *scan;   /* if set, it stands in for the lattice */
    const atlas *atlas; /* of the scan, or NULL */
    uint64_t vertex_count, face_count, tile_count;
    uint64_t seed;
    layout layout;
    distributed_mesh *chunks; /* tiles go either here, */
    output *ply;              /* or straight to the file */
    uint64_t header_bytes;
} generator;

/* Local. Makes this rank's tiles, while the progress rises to `until`. */
void make_tiles(const generator *generator, double until);

/* Collective. Every number is known beforehand, so PLY needs neither the store nor stitching. */
void stream_ply(generator *generator, const char *path);
