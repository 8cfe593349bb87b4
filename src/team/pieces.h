/* A whole mesh, held as pieces in the store: what readers give, stages pass on, and writers take.
 *
 * Each face is in one piece. A point that has vertices in several pieces, or several in one, carries
 * VERTEX_SHARED on all of them. A piece's `order` is unique, and neither it nor the piece's contents
 * depend on the number of ranks; only which rank holds the piece does. */
#pragma once
#include "mesh/mesh.h"
#include "team/store.h"

/* One face in FACES_PER_SAMPLE is noted as pieces are added, so partitioning needs no pass of its own. */
enum { FACES_PER_SAMPLE = 32 };

typedef struct piece_set {
    team *team;
    layout layout;
    store *meshes, *samples; /* one bin for each piece, numbered by its order; both hold packed meshes */
    uint64_t triangles;      /* these four are over all ranks, once sealed */
    uint64_t shared_vertices;
    box bounds;
    double error;
} piece_set;

/* A set can be closed after any failure, twice, and when it is all zeroes. */
void pieces_open(piece_set *set, team *team, const layout *layout);
void pieces_close(piece_set *set);

/* Keeps a copy on this rank; an empty piece is ignored. Face i is sampled by its number `order + i`, so
 * where orders are face numbers the sample does not depend on where pieces end. False on failure. */
bool pieces_add(piece_set *set, uint64_t order, const mesh *piece);

/* Collective; agrees inside. Ends the adding and sums the totals. */
whittle_status pieces_seal(piece_set *set);

/* This rank's pieces, in rising order. */
size_t pieces_count(const piece_set *set);
uint64_t pieces_order(const piece_set *set, size_t index);

/* Both are false on failure. The sample has only faces, with three vertices each and no attributes. */
bool pieces_read(piece_set *set, size_t index, store_access access, arena *arena, mesh *piece);
bool pieces_read_sample(piece_set *set, size_t index, arena *arena, mesh *sample);

/* Collective; agrees inside. Opens `copy`, which the caller closes. */
whittle_status pieces_copy(piece_set *copy, piece_set *original);
