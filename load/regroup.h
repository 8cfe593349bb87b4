/* Putting the faces of a shuffled file back beside their neighbours.
 *
 * A run of such faces shares no vertices, so it would ask for, get and keep three for each face: six times as
 * many as an orderly run. Instead each face visits the block of one corner to learn that corner's cell of
 * space, and the faces of a cell become a run. Only plain triangles take this way. */
#pragma once
#include "load/loader.h"

bool run_is_shuffled(const source *source, const face_run *run);
void put_strays(const source *source, const face_run *run);

/* Collective, once the entries are exchanged. Gives the strays to the loader again, as runs whose faces are
 * numbered from `first_face`. */
void regroup_strays(loader *loader, uint64_t first_face);
void drop_strays(loader *loader);
