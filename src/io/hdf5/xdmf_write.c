#include "io/hdf5/xdmf.h"
#include "io/paths.h"
#include "io/xml.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* VTK warns of a Vector of four, and reads a Matrix as one tuple unless it is given as N x 1 x 4. */
static bool is_matrix(const h5_array *array)
{
    return array->columns > 3 && array->columns != 9;
}

static void print_item(FILE *to, const char *heavy_name, const h5_array *array)
{
    const bool real = array->type == SCALAR_FLOAT32 || array->type == SCALAR_FLOAT64;
    fprintf(to, "        <DataItem Format=\"HDF\" NumberType=\"%s\" Precision=\"%zu\" Dimensions=\"%" PRIu64,
            real                           ? "Float"
            : array->type == SCALAR_UINT32 ? "UInt"
                                           : "Int",
            h5_type_size(array->type), array->rows);
    if (array->columns)
        fprintf(to, "%s %" PRIu64, is_matrix(array) ? " 1" : "", array->columns);
    fputs("\">", to);
    char path[PATH_MAX];
    path_for_text(path, heavy_name);
    xml_print(to, path);
    fprintf(to, ":%s</DataItem>\n", array->name);
}

static void print_grid(FILE *to, const char *heavy_name, const h5_array *arrays, size_t count)
{
    fputs("<?xml version=\"1.0\"?>\n<Xdmf Version=\"3.0\">\n  <Domain>\n"
          "    <Grid Name=\"mesh\" GridType=\"Uniform\">\n      <Geometry GeometryType=\"XYZ\">\n",
          to);
    print_item(to, heavy_name, &arrays[0]);
    fprintf(to,
            "      </Geometry>\n      <Topology TopologyType=\"Triangle\" NumberOfElements=\"%" PRIu64
            "\">\n",
            arrays[1].rows);
    print_item(to, heavy_name, &arrays[1]);
    fputs("      </Topology>\n", to);
    for (const h5_array *array = arrays + 2; array < arrays + count; array++) {
        fprintf(to, "      <Attribute Name=\"%s\" AttributeType=\"%s\" Center=\"%s\">\n",
                path_base_name(array->name),
                is_matrix(array)     ? "Matrix"
                : array->columns > 3 ? "Tensor"
                : array->columns     ? "Vector"
                                     : "Scalar",
                strncmp(array->name, H5_FACE_GROUP, strlen(H5_FACE_GROUP)) ? "Node" : "Cell");
        print_item(to, heavy_name, array);
        fputs("      </Attribute>\n", to);
    }
    fputs("    </Grid>\n  </Domain>\n</Xdmf>\n", to);
}

void xdmf_describe(output *output, const char *heavy_name, const h5_array *arrays, size_t count)
{
    char *text = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&text, &size);
    if (to)
        print_grid(to, heavy_name, arrays, count);
    if (to && fclose(to) == 0)
        output_write(output, text, size, 0);
    else
        fail(&output->task->error, WHITTLE_NO_MEMORY, "%s: out of memory", output->path);
    free(text);
}
