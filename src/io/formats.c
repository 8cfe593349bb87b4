#include "io/formats.h"
#include "io/gltf/gltf.h"
#include "io/hdf5/mesh_file.h"
#include "io/obj/obj.h"
#include "io/output_size.h"
#include "io/ply/ply.h"
#include "io/stl/stl.h"
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const format formats[] = {
    {".ply", ply_read, ply_write, ply_check_fit, ply_size},
    {".obj", obj_read, obj_write, NULL, obj_size},
    {".stl", stl_read, stl_write, stl_check_fit, stl_size},
    {".glb", gltf_read, glb_write, glb_check_fit, gltf_size},
    {".gltf", gltf_read, gltf_write, gltf_check_fit, gltf_size},
    {".h5", h5_mesh_read, h5_mesh_write, NULL, h5_mesh_size},
    {".hdf5", h5_mesh_read, h5_mesh_write, NULL, h5_mesh_size},
    {".xdmf", xdmf_read, xdmf_write, NULL, h5_mesh_size},
    {".xmf", xdmf_read, NULL, NULL, NULL},
};

enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

static bool ends_with(const char *path, size_t length, const char *ending)
{
    const size_t ending_length = strlen(ending);
    return length >= ending_length && !strncasecmp(path + length - ending_length, ending, ending_length);
}

bool path_has_extension(const char *path, const char *extension)
{
    return ends_with(path, strlen(path), extension);
}

static const format *find_format(const char *path, size_t length, bool writing, error_info *error)
{
    char known[256] = "";
    for (const format *at = formats; at < formats + FORMAT_COUNT; at++) {
        if (writing && !at->write)
            continue;
        if (ends_with(path, length, at->extension))
            return at;
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, " %s", at->extension);
    }
    fail(error, WHITTLE_BAD_INPUT, "%s: unknown format; the extensions that whittle %s are%s", path,
         writing ? "writes" : "reads", known);
    return NULL;
}

const format *format_of_input(const char *path, error_info *error)
{
    return find_format(path, strlen(path) - (path_has_extension(path, ".gz") ? 3 : 0), false, error);
}

const format *format_of_output(const char *path, error_info *error)
{
    return find_format(path, strlen(path), true, error);
}
