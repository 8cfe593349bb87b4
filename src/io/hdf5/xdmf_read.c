#include "io/hdf5/xdmf.h"
#include "io/json.h"
#include "io/omissions.h"
#include "io/paths.h"
#include "io/xml.h"
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* XDMF 3 writers may shorten GeometryType and the like to Type. */
static const char *type_of(const json_t *element, const char *key)
{
    return json_text(element, json_object_get(element, key) ? key : "Type");
}

static bool is_plain_hdf(const json_t *item)
{
    const char *type = type_of(item, "ItemType");
    return xml_is(item, "Format", "HDF") && (!type[0] || !strcasecmp(type, "Uniform")) &&
           strchr(json_text(item, "#text"), ':');
}

/* A new {"file", "dataset"}; NULL on failure. */
static json_t *dataset_of(const input *input, const json_t *item, const char *role)
{
    if (!is_plain_hdf(item)) {
        input_fail(input,
                   "its %s is not a whole HDF5 dataset; inline, binary, hyperslab, function and "
                   "reference data items are not read",
                   role);
        return NULL;
    }
    const char *text = json_text(item, "#text"), *colon = strrchr(text, ':');
    char name[PATH_MAX], path[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)(colon - text), text);
    if (!path_find_named(path, input->path, name)) {
        input_fail(input, "cannot find its HDF5 file %s", name);
        return NULL;
    }
    return json_pack("{so ss}", "file", json_string_nocheck(path), "dataset", colon + 1);
}

/* 0 for cells that are not polygons of one size. */
static long corners_of(const json_t *topology)
{
    const char *type = type_of(topology, "TopologyType");
    if (!strcasecmp(type, "Polygon"))
        return strtol(json_text(topology, "NodesPerElement"), NULL, 10);
    return !strcasecmp(type, "Triangle") ? 3 : !strcasecmp(type, "Quadrilateral") ? 4 : 0;
}

typedef struct collector {
    const input *input;
    json_t *omissions, *blocks;
    json_t *bare_grids; /* grids with no topology of their own */
} collector;

/* `block` is NULL for a grid that has no mesh. */
static void add_attributes(const collector *collector, const json_t *grid, json_t *block)
{
    for (size_t i = 0; json_item(grid, "#children", i); i++) {
        const json_t *element = json_item(grid, "#children", i), *item = xml_child(element, "DataItem", 0);
        const bool of_faces = xml_is(element, "Center", "Cell");
        if (xml_is(element, "#tag", "Set"))
            omit(collector->omissions, "the set %s", json_text(element, "Name"));
        if (!xml_is(element, "#tag", "Attribute"))
            continue;
        if (!block || !is_plain_hdf(item) ||
            !(of_faces || xml_is(element, "Center", "Node") || xml_is(element, "Center", ""))) {
            omit(collector->omissions, "the attribute %s", json_text(element, "Name"));
            continue;
        }
        json_t *attribute = dataset_of(collector->input, item, "attribute");
        json_object_set_new(attribute, "name", json_string(json_text(element, "Name")));
        json_object_set_new(attribute, "of_faces", json_boolean(of_faces));
        json_array_append_new(json_list(block, "attributes"), attribute);
    }
}

static void add_block(const collector *collector, const json_t *grid)
{
    const input *input = collector->input;
    const json_t *topology = xml_child(grid, "Topology", 0), *geometry = xml_child(grid, "Geometry", 0);
    const char *form = type_of(geometry, "GeometryType");
    const size_t parts =
        !strcasecmp(form, "X_Y_Z") ? 3 : !form[0] || !strcasecmp(form, "XYZ") || !strcasecmp(form, "XY");
    if (corners_of(topology) < 3 || !parts) {
        input_fail(input,
                   "a grid has %s cells with %s geometry; whittle reads surfaces of Triangle, "
                   "Quadrilateral or Polygon cells",
                   type_of(topology, "TopologyType"), form[0] ? form : "XYZ");
        return;
    }
    json_t *block = json_pack("{so* sI sI si}", "faces",
                              dataset_of(input, xml_child(topology, "DataItem", 0), "topology"), "corners",
                              (json_int_t)corners_of(topology), "base",
                              (json_int_t)strtol(json_text(topology, "BaseOffset"), NULL, 10), "axes",
                              parts == 3                ? 1
                              : !strcasecmp(form, "XY") ? 2
                                                        : 3);
    for (size_t i = 0; i < parts; i++)
        json_array_append_new(json_list(block, "points"),
                              dataset_of(input, xml_child(geometry, "DataItem", i), "geometry"));
    json_object_set_new(block, "grid", json_string(json_text(grid, "Name")));
    add_attributes(collector, grid, block);
    json_array_append_new(collector->blocks, block);
}

/* XInclude's prefix is the writer's choice. */
static bool is_include(const json_t *element)
{
    const char *colon = strchr(json_text(element, "#tag"), ':');
    return colon && !strcmp(colon, ":include");
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_XML_DEPTH bounds it */
static void add_grids(const collector *collector, json_t *element)
{
    const bool is_grid = xml_is(element, "#tag", "Grid");
    if (is_grid && xml_child(element, "Topology", 0)) {
        add_block(collector, element);
        return;
    }
    if (is_grid)
        json_array_append(collector->bare_grids, element);
    const bool in_time = xml_is(element, "CollectionType", "Temporal");
    if (in_time && xml_child(element, "Grid", 1))
        omit(collector->omissions, "time steps after the first");
    for (size_t i = 0; json_item(element, "#children", i) && collector->input->error->status == WHITTLE_OK;
         i++) {
        json_t *inner = json_item(element, "#children", i);
        if (is_include(inner) && json_object_get(inner, "href"))
            input_fail(collector->input, "it includes other XML files; give those as the inputs");
        add_grids(collector, inner);
        if (in_time && xml_is(inner, "#tag", "Grid"))
            break;
    }
}

static bool points_at(const char *xpointer, const char *name)
{
    static const char start[] = "@Name=";
    for (const char *at = xpointer; (at = strstr(at, start));) {
        at += strlen(start);
        if (*at && !strncmp(at + 1, name, strlen(name)) && at[1 + strlen(name)] == *at)
            return true;
    }
    return false;
}

/* meshio writes the mesh once, and each step of a series includes it by an XPointer. That is taken
 * for the only block, or else for the only one whose grid it names. NULL if there is no such block. */
static json_t *included_block(const collector *collector, const json_t *grid)
{
    const char *xpointer = "";
    for (size_t i = 0; json_item(grid, "#children", i) && !xpointer[0]; i++)
        if (is_include(json_item(grid, "#children", i)))
            xpointer = json_text(json_item(grid, "#children", i), "xpointer");
    const size_t count = xpointer[0] ? json_array_size(collector->blocks) : 0;
    json_t *found = NULL;
    for (size_t i = 0; i < count; i++) {
        json_t *block = json_array_get(collector->blocks, i);
        if (count > 1 && !points_at(xpointer, json_text(block, "grid")))
            continue;
        if (found)
            return NULL;
        found = block;
    }
    return found;
}

json_t *xdmf_blocks(task *task, const input *input, json_t *omissions)
{
    json_t *tree = xml_parse(input), *blocks = json_array();
    const collector collector = {input, omissions, blocks, json_array()};
    add_grids(&collector, tree);
    for (size_t i = 0; i < json_array_size(collector.bare_grids) && !task_failed(task); i++) {
        const json_t *grid = json_array_get(collector.bare_grids, i);
        add_attributes(&collector, grid, included_block(&collector, grid));
        if (xml_child(grid, "Geometry", 0))
            omit(omissions, "the geometry of the grid %s", json_text(grid, "Name"));
    }
    json_decref(collector.bare_grids);
    json_decref(tree);
    if (!json_array_size(blocks))
        input_fail(input, "it has no grid with a topology");
    if (!task_failed(task))
        return blocks;
    json_decref(blocks);
    return NULL;
}
