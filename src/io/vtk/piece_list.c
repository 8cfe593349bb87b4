#include "io/vtk/piece_list.h"
#include "io/paths.h"
#include "io/xml.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>

bool is_piece_list(const char *path)
{
    return path_has_extension(path, ".pvtp") || path_has_extension(path, ".pvtu");
}

static void add_piece(const input *list, const char *name, json_t *paths)
{
    char path[PATH_MAX];
    if (!path_has_extension(name, ".vtp") && !path_has_extension(name, ".vtu"))
        input_fail(list, "piece %zu is not a .vtp or .vtu file", json_array_size(paths));
    else if (!path_find_named(path, list->path, name))
        input_fail(list, "its piece %.300s is missing", name);
    else
        json_array_append_new(paths, json_string_nocheck(path));
}

json_t *piece_paths(const char *path, error_info *error)
{
    json_t *paths = json_array();
    span whole = {0};
    input list = {path, error, .file = span_of_file(&whole, path) ? open(path, O_RDONLY | O_CLOEXEC) : -1};
    if (list.file < 0) {
        input_fail(&list, "cannot open: %s", strerror(errno));
        return paths;
    }
    list.size = whole.size;
    json_t *document = xml_parse(&list);
    const json_t *root = xml_child(document, "VTKFile", 0), *polygons = xml_child(root, "PPolyData", 0),
                 *dataset = polygons ? polygons : xml_child(root, "PUnstructuredGrid", 0);
    for (size_t i = 0; json_item(dataset, "#children", i) && error->status == WHITTLE_OK; i++) {
        const json_t *element = json_item(dataset, "#children", i);
        if (xml_is(element, "#tag", "Piece") && json_object_get(element, "Source"))
            add_piece(&list, json_text(element, "Source"), paths);
    }
    if (!json_array_size(paths))
        input_fail(&list, "it names no pieces of PolyData or of an UnstructuredGrid");
    json_decref(document);
    input_close(&list);
    return paths;
}
