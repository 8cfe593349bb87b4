/* XDMF: XML that says which HDF5 datasets make a mesh. */
#pragma once
#include "io/hdf5/container.h"
#include "io/input.h"
#include "io/output.h"

/* Local. `arrays` are the points, the faces, and then the attributes. */
void xdmf_describe(output *output, const char *heavy_name, const h5_array *arrays, size_t count);

/* A new array of blocks, as blocks.h describes them; NULL on failure. Adds to `omissions`. */
json_t *xdmf_blocks(task *task, const input *input, json_t *omissions);
