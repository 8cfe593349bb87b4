/* Labelled regions that meet at junctions, as grains and organs do: sheets between two regions, lines where
 * sheets meet, and corners where lines do. A collapse must stay within a sheet or within a line, or pull a
 * point of one onto its rim. Then every sheet, line and corner stays, and each region's surface keeps its
 * topology. Dey, Edelsbrunner, Guha and Nekhayev, "Topology preserving edge contraction", 1999. */
#pragma once
#include "qem/features.h"

/* For an unused point on a seam: POINT_JUNCTION and POINT_CORNER, and POINT_IRREGULAR where that is needed
 * for the link condition to be tested in full. */
point_flags region_flags(const patch *patch, local_index point, const one_ring *ring);

/* For an edge with a POINT_JUNCTION, given the rings of its ends. */
bool keeps_regions(const patch *patch, edge edge, const one_ring *ring_a, const one_ring *ring_b);

/* About the faces that are left when only the corners are. The patch is compact. */
uint64_t faces_held_by_corners(const patch *patch);
