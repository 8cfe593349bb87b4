/* Meshes in HDF5, and the XDMF files that describe them, for the table of formats. */
#pragma once
#include "io/format.h"

enum { H5_MESH_VERSION = 2 };

format_reader h5_mesh_read, xdmf_read;
format_writer h5_mesh_write, xdmf_write; /* each writes the other's file beside its own */
