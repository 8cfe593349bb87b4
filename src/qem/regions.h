/* Labelled regions that meet at junctions, as grains and organs do: sheets between two regions, lines where
 * sheets meet, and corners where lines do. A collapse must stay within a sheet or within a line, or pull a
 * point of one onto its rim. Then every sheet, line and corner stays, and each region's surface keeps its
 * topology. Dey, Edelsbrunner, Guha and Nekhayev, "Topology preserving edge contraction", 1999. */
#pragma once
#include "qem/features.h"

/* Sets POINT_JUNCTION and POINT_CORNER, after constrain_features. */
void mark_junctions(patch *patch);

/* For an edge with a POINT_JUNCTION, given the rings of its ends. */
bool keeps_regions(const patch *patch, edge edge, const one_ring *ring_a, const one_ring *ring_b);

/* About the faces that are left when only the corners are. The patch is compact. */
uint64_t faces_held_by_corners(const patch *patch);
