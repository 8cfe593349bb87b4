/* Stitching parts of a mesh together by vertex id. */
#pragma once
#include "mesh/mesh.h"
#include "mesh/record.h"

/* Joins packed meshes in the order given. Vertices of one point with equal rows become one vertex.
 *
 * With `keep_locks`, a point is locked if any part locks it or has a notice for it; without, none is.
 * The result takes the largest of the parts' errors. Its VERTEX_SHARED flags are exact, on the premise
 * that no unlocked point has faces elsewhere. False when `arena` has failed. */
bool mesh_join(mesh *joined, const layout *layout, record_list parts, bool keep_locks, arena *arena);
