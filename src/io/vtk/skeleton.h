/* The XML of a VTK file without its data, which may be gigabytes and need not be XML at all. */
#pragma once
#include "io/vtk/scanner.h"
#include "io/xml.h"

enum { VTK_MAX_ELEMENTS = 1 << 18 };

/* An element that holds data gets these XML attributes: the range of the file that it has. */
#define DATA_BEGIN "whittle-begin"
#define DATA_END "whittle-end"

/* Collective. A new document, after a failure too. `*bytes` is about how much memory it takes. */
json_t *parse_skeleton(scanner *scanner, double *bytes);
