/* Reading blocks of a mesh from HDF5 datasets. whittle's own layout, foreign files and XDMF all use it.
 *
 * A dataset is {"file", "dataset"}, and may have "shown", the file's name for messages. A block is
 *   "points":     one dataset, or one for each axis        "axes":    the coordinates in each of them
 *   "faces":      a dataset                                "corners": of a face; "base": the first index
 *   "attributes": datasets with "name", and perhaps "of_faces", "kind", "type" and "per_face" */
#pragma once
#include "io/hdf5/container.h"
#include "io/source.h"

typedef struct material_labels {
    const uint32_t *labels;
    size_t count;
} material_labels;

/* Collective. Gives this rank's share of the blocks to the loader. Where there is one block, the datasets
 * that have a "crc32" attribute are checked against it. */
void blocks_read(source *source, const json_t *blocks, material_labels materials);

/* Records that a dataset's checksum is wrong. Always false. */
bool blocks_fail_checksum(const input *input, const char *dataset);

/* Collective. Adds to a block the datasets that lie beside its points or faces, or in a group "fields" there,
 * and have a row for each. The rest are named as omissions, unless `known`, which ends in NULL, has them. */
void add_further_datasets(source *source, h5_file *file, json_t *block, const char *const *known);
