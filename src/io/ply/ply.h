/* The Stanford polygon format, as the table of formats uses it. */
#pragma once
#include "io/format.h"

format_reader ply_read;
format_writer ply_write;
format_check ply_check_fit;
format_vertex_kinds ply_vertex_kinds;
