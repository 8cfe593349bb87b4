/* VTK's files, for the table of formats. */
#pragma once
#include "io/format.h"

format_reader vtk_xml_read, vtk_legacy_read;
format_writer vtp_write, pvtp_write;
format_vertex_kinds vtp_vertex_kinds;

/* Into how many pieces a .pvtp output is cut. */
uint32_t pvtp_piece_count(uint64_t triangles);
