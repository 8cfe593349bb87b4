/* The table of formats. */
#pragma once
#include "io/format.h"
#include "io/paths.h"

typedef struct format {
    const char *extension; /* in lower case, with its dot */
    format_reader *read;
    format_writer *write;              /* NULL where the format is only read */
    format_check *check_fit;           /* NULL where anything fits */
    format_sizer *size;                /* NULL where the format is only read */
    format_vertex_kinds *vertex_kinds; /* NULL where chunks share no vertices */
    bool is_gltf;                      /* which alone has tangents, an up axis and unlit materials */
} format;

/* By extension, in any case; an input may end in ".gz" as well. NULL, with the error set, if unknown. */
const format *format_of_input(const char *path, error_info *error);
const format *format_of_output(const char *path, error_info *error);

/* These are for outputs. */

static inline bool format_is_vtk(const char *path)
{
    return path_has_extension(path, ".vtp") || path_has_extension(path, ".pvtp");
}

/* STL has positions alone. VTK has texture coordinates, but no images. */
static inline bool format_holds_textures(const char *path)
{
    return !path_has_extension(path, ".stl") && !format_is_vtk(path);
}

static inline bool format_holds_face_fields(const char *path)
{
    return !path_has_extension(path, ".stl") && !path_has_extension(path, ".obj") &&
           !path_has_extension(path, ".glb") && !path_has_extension(path, ".gltf");
}

static inline bool names_its_images(const char *output)
{
    return path_has_extension(output, ".ply") || path_has_extension(output, ".obj") ||
           path_has_extension(output, ".gltf");
}
