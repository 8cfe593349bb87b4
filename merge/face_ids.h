/* Labels that number the faces, such as VTK's vtkOriginalCellIds, and do not mark regions. As seams they
 * would hold every edge, so they go with the face fields while a mesh is simplified, or are left out with
 * them. Both calls are collective. */
#pragma once
#include "store/distributed_mesh.h"

/* Moves them from the vertices' rows to the `face_layout`, which only face_fields.h then accepts. */
whittle_status face_ids_detach(distributed_mesh *mesh);
/* Moves them back. Every corner gets a vertex of its own. */
whittle_status face_ids_attach(distributed_mesh *mesh);
