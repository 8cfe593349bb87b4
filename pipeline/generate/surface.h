/* Where a lattice's points lie. A position follows from the place and the seed alone. */
#pragma once
#include "mesh/dispatch.h"
#include "mesh/mesh.h"
#include "pipeline/generate/lattice.h"

/* Each vertex comes with its place in the lattice as its position, and leaves with its real one. */
LANES_DECLARE(void, surface_place, (const lattice *lattice, uint64_t seed, vertex *vertices, uint32_t count));
