/* About how many bytes a mesh takes in each format, without its images. */
#pragma once
#include "io/format.h"

format_sizer ply_size, obj_size, stl_size, gltf_size, h5_mesh_size, vtp_size;
