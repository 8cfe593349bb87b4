#include "io/formats.h"
#include "io/gltf/gltf.h"
#include "io/hdf5/mesh_file.h"
#include "io/obj/obj.h"
#include "io/off/off.h"
#include "io/output_size.h"
#include "io/ply/ply.h"
#include "io/stl/stl.h"
#include "io/vtk/vtk.h"
#include <stdio.h>
#include <string.h>
#include <strings.h>

static unsigned all_kinds(const layout *layout, const extras *extras)
{
    (void)layout, (void)extras;
    return ~0u;
}

static const format formats[] = {
    {".ply", ply_read, ply_write, ply_check_fit, ply_size, ply_vertex_kinds, false},
    {".obj", obj_read, obj_write, NULL, obj_size, obj_vertex_kinds, false},
    {".stl", stl_read, stl_write, stl_check_fit, stl_size, NULL, false},
    {".glb", gltf_read, glb_write, glb_check_fit, gltf_size, NULL, true},
    {".gltf", gltf_read, gltf_write, gltf_check_fit, gltf_size, NULL, true},
    {".h5", h5_mesh_read, h5_mesh_write, NULL, h5_mesh_size, all_kinds, false},
    {".hdf5", h5_mesh_read, h5_mesh_write, NULL, h5_mesh_size, all_kinds, false},
    {".xdmf", xdmf_read, xdmf_write, NULL, h5_mesh_size, all_kinds, false},
    {".xmf", xdmf_read, NULL, NULL, NULL, NULL, false},
    {".vtp", vtk_xml_read, vtp_write, NULL, vtp_size, vtp_vertex_kinds, false},
    {".pvtp", vtk_xml_read, pvtp_write, NULL, vtp_size, vtp_vertex_kinds, false},
    {".vtu", vtk_xml_read, NULL, NULL, NULL, NULL, false},
    {".pvtu", vtk_xml_read, NULL, NULL, NULL, NULL, false},
    {".vtk", vtk_legacy_read, NULL, NULL, NULL, NULL, false},
    {".off", off_read, NULL, NULL, NULL, NULL, false},
};

enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

static const format *find_format(const char *path, size_t length, bool writing, error_info *error)
{
    char known[256] = "";
    for (const format *at = formats; at < formats + FORMAT_COUNT; at++) {
        if (writing && !at->write)
            continue;
        if (length >= strlen(at->extension) &&
            !strncasecmp(path + length - strlen(at->extension), at->extension, strlen(at->extension)))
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
