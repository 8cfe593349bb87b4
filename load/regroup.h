/* Putting the faces of a shuffled file back beside their neighbours.
 *
 * A run of such faces shares no vertices, so it would request three for each face: six times as
 * many as an orderly run. Instead each face goes to the block of one corner to learn that corner's cell of
 * space, and the faces of a cell become a run. Only plain triangles are regrouped. */
#pragma once
#include "load/loader.h"

bool run_is_shuffled(const source *source, const face_run *run);
void put_shuffled(const source *source, const face_run *run);
void flush_shuffled(loader *loader);

/* Collective, once the entries are exchanged. Gives the faces to the loader again, as runs that are numbered
 * after all files. */
void regroup_shuffled(loader *loader);
void drop_shuffled(loader *loader);
