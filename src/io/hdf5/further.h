/* The datasets of a file that nothing has named. */
#pragma once
#include "io/hdf5/container.h"
#include "io/source.h"

/* Collective. Adds to a block (see blocks.h) those that lie beside its points or faces, or in a group
 * "fields" there, and have a row for each. The rest are named as omissions, unless `known`, which ends in
 * NULL, has them. */
void add_further_datasets(source *source, h5_file *file, json_t *block, const char *const *known);
