#include "io/output_size.h"

enum { POSITION_BYTES = 3 * sizeof(float), INDEX_BYTES = 3 * sizeof(uint32_t) };

/* The words of all attributes of one kind. */
static double words_of(const layout *layout, attribute_kind kind)
{
    double words = 0;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        words += at->kind == kind ? at->width : 0;
    return words;
}

/* Colours are bytes. Each face lists its corners' texture coordinates, so their seams add no vertices. */
double ply_size(const layout *layout, double vertices, double triangles)
{
    const double colors = words_of(layout, ATTRIBUTE_COLOR), texcoords = words_of(layout, ATTRIBUTE_TEXCOORD);
    const double materials = words_of(layout, ATTRIBUTE_MATERIAL);
    return (texcoords > 0 ? triangles / 2 : vertices) *
               (POSITION_BYTES + colors + 4 * (layout->width - colors - texcoords - materials)) +
           triangles * (1 + INDEX_BYTES + 12 * texcoords + 4 * materials);
}

double obj_size(const layout *layout, double vertices, double triangles)
{
    const double number = 11, index = ceil(log10(vertices + 1)) + 1; /* characters, with a separator */
    const double normals = words_of(layout, ATTRIBUTE_NORMAL),
                 texcoords = words_of(layout, ATTRIBUTE_TEXCOORD);
    return vertices * (2 + number * (3 + words_of(layout, ATTRIBUTE_COLOR) + normals + texcoords)) +
           triangles * (2 + 3 * index * (1 + (normals > 0) + (texcoords > 0)));
}

double stl_size(const layout *layout, double vertices, double triangles)
{
    (void)layout, (void)vertices;
    return 50 * triangles;
}

double gltf_size(const layout *layout, double vertices, double triangles)
{
    return vertices * (POSITION_BYTES + 4 * (layout->width - words_of(layout, ATTRIBUTE_MATERIAL))) +
           triangles * sizeof(uint16_t[3]);
}

double h5_mesh_size(const layout *layout, double vertices, double triangles)
{
    return vertices * (POSITION_BYTES + 4 * layout->width) +
           triangles * (vertices > INT32_MAX ? 2 * INDEX_BYTES : INDEX_BYTES);
}

/* As raw bytes. Each face has an offset beside its indices. */
double vtp_size(const layout *layout, double vertices, double triangles)
{
    const double bytes = 4 * layout->width - 3 * words_of(layout, ATTRIBUTE_COLOR);
    return vertices * (POSITION_BYTES + bytes) + triangles * (3 * triangles > INT32_MAX ? 32 : 16);
}
