/* Where a lattice's points lie. A position follows from the place and the seed alone. */
#pragma once
#include "load/generate/lattice.h"
#include "mesh/dispatch.h"
#include "mesh/mesh.h"

/* Each vertex comes with its place in the lattice as its position, and leaves with its real one. */
SIMD_DECLARE(void, surface_place, (const lattice *lattice, uint64_t seed, vertex *vertices, uint32_t count));
