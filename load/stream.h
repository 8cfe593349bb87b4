/* A stream is a distributed mesh that stays in its file. Each cluster is a run of faces, which is read when a
 * map comes to it, and takes the vertices that its faces close around for its own. That is checked once all
 * have been read, and the few runs that were wrong are read again.
 *
 * Until then its triangles are the header's count, and its bounds and shared vertices are estimates. A map
 * that fails with WHITTLE_BAD_INPUT may only have met what a stream cannot take; see io_read_again.
 * All calls but the last are collective. */
#pragma once
#include "io/source.h"
#include "store/driver.h"

/* Opens `mesh` as a stream, if the file's runs are compact enough to be clusters. That depends on the file
 * alone. */
bool stream_open(distributed_mesh *mesh, const source *source, const stored_rows *rows);

/* `result` comes from a map over the whole stream that kept the topology. This welds its open vertices, and
 * puts each run that was wrong in the place of its result. Gives the input's triangles. */
uint64_t stream_correct(distributed_mesh *stream, distributed_mesh *result, saved_step *step);

/* After any map over the whole stream. Gives it its samples, its true bounds and these triangles. */
whittle_status stream_finish(distributed_mesh *stream, uint64_t triangles);

/* In the place of distributed_close. */
void stream_close(distributed_mesh *stream);
