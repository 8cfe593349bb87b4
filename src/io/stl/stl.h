/* STL: binary or ASCII when read, binary when written. */
#pragma once
#include "io/format.h"

/* A binary file is a title, a 32-bit count, and for each facet a normal, three corners and two spare bytes.
 */
enum {
    STL_TITLE_SIZE = 80,
    STL_HEADER_SIZE = 84,
    STL_CORNERS_OFFSET = 12,
    STL_CORNERS_SIZE = 36,
    STL_FACET_SIZE = 50
};

format_reader stl_read, stl_read_text;
format_writer stl_write;
format_check stl_check_fit;
