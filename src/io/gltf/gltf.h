/* glTF 2.0 and GLB, for the table of formats. */
#pragma once
#include "io/format.h"

format_reader
    gltf_read; /* tells the two apart by their first bytes. The source's context is a kept_scene, or NULL */
format_writer gltf_write, glb_write; /* each chunk has one material, and they come in that order */
format_check gltf_check_fit, glb_check_fit;
