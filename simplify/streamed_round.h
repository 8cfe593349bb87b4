/* The first round on an input that is still in its file: each run of faces is simplified as it is read, so
 * the input is never stored, partitioned or spilled. See load/stream.h. */
#pragma once
#include "simplify/simplify.h"

/* Local. The fewest triangles of an input that may be streamed for the chain; UINT64_MAX if none may. */
uint64_t least_streamed_triangles(const whittle_simplify_options *levels, size_t count);

/* Collective. Opens `result`, from which simplify_mesh goes on, finishes the stream and resumes the
 * checkpoint. The other arguments are those of the chain's first level. False, with no error and `result`
 * closed, if the file must be read in the usual way after all. */
bool simplify_stream(distributed_mesh *stream, distributed_mesh *result, const simplify_goal *goal,
                     saved_level *saved, whittle_simplify_report *report);
