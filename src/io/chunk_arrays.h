/* A chunk's share of the plain arrays that HDF5 and VTK files hold. */
#pragma once
#include "io/stitched.h"

void encode_points(const stitched_chunk *chunk, bool doubles, void *to);
/* Indices of 32 bits, or of 64 if `wide`. */
void encode_faces(const stitched_chunk *chunk, bool wide, void *to);

/* The values in a row of the array that begins with `first`. */
uint32_t array_columns(const attribute *first);
/* That array's rows for the chunk's faces, or for the vertices that it owns. A colour as an integer type runs
 * to the type's largest value. */
void encode_array(const stitched_chunk *chunk, const attribute *first, bool of_faces, scalar_type type,
                  void *to);
