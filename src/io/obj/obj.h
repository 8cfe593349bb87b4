/* Wavefront OBJ, with its MTL material libraries. */
#pragma once
#include "io/format.h"

format_reader obj_read;
format_writer obj_write;
format_vertex_kinds obj_vertex_kinds;
