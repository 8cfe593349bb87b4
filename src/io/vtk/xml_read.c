/* VTK's XML files of PolyData and of UnstructuredGrid. */
#include "io/vtk/cells.h"
#include "io/vtk/data.h"
#include "io/vtk/pieces.h"
#include "io/vtk/skeleton.h"
#include "io/vtk/vtk.h"
#include <stdlib.h>
#include <string.h>

typedef struct xml_file {
    source *source;
    scanner scanner;
    vtk_storage storage;
    const json_t *appended;
    json_t *pieces;
    bool is_grid;
} xml_file;

/* `absent` if there is no such XML attribute, and on failure. */
static uint64_t count_in(const xml_file *file, const json_t *element, const char *key, uint64_t absent)
{
    const char *text = json_text(element, key);
    char *end = NULL;
    const uint64_t count = strtoull(text, &end, 10);
    if (!*text)
        return absent;
    if (end > text && !end[strspn(end, " ")] && count < VTK_MAX_COUNT)
        return count;
    input_fail(&file->source->input, "the %s of a %.40s is no count", key, json_text(element, "#tag"));
    return absent;
}

static bool is_array(const json_t *element)
{
    return xml_is(element, "#tag", "DataArray") || xml_is(element, "#tag", "Array");
}

/* `name` is for one that has none. False on failure. */
static bool open_array(xml_file *file, const json_t *element, const char *name, vtk_array *array)
{
    *array = (vtk_array){&file->scanner, .components = count_in(file, element, "NumberOfComponents", 1),
                         .storage = file->storage};
    snprintf(array->name, sizeof array->name, "%s",
             *json_text(element, "Name") ? json_text(element, "Name") : name);
    if (!element)
        return array_fail(array, "is missing");
    if (!vtk_type_named(json_text(element, "type"), &array->type))
        return array_fail(array, "has no type of numbers");
    const bool is_appended = xml_is(element, "format", "appended");
    const json_t *holder = is_appended ? file->appended : element;
    if (!holder)
        return input_fail(&file->source->input, "it has no appended data for its arrays");
    array->begin =
        count_in(file, holder, DATA_BEGIN, 0) + (is_appended ? count_in(file, element, "offset", 0) : 0);
    array->end = count_in(file, holder, DATA_END, 0);
    array->form = is_appended && xml_is(holder, "encoding", "raw")     ? VTK_RAW
                  : is_appended || xml_is(element, "format", "binary") ? VTK_BASE64
                                                                       : VTK_TEXT;
    if (array->end > file->source->input.size)
        return array_fail(array, "lies outside the file");
    return array_open(array);
}

static const json_t *array_called(const json_t *parent, const char *name)
{
    for (size_t i = 0; json_item(parent, "#children", i); i++)
        if (xml_is(json_item(parent, "#children", i), "Name", name))
            return json_item(parent, "#children", i);
    return NULL;
}

static void open_cells(xml_file *file, const json_t *element, cell_list *list)
{
    if (!list->count)
        return;
    open_array(file, array_called(element, "connectivity"), "connectivity", &list->indices);
    open_array(file, array_called(element, "offsets"), "offsets", &list->offsets);
    if (list->kind == CELLS_TYPED)
        open_array(file, array_called(element, "types"), "types", &list->types);
    list->offsets.components = list->types.components = 1; /* some writers give any */
}

static data_role role_of(const json_t *parent, const char *name)
{
    static const struct {
        const char *key;
        data_role role;
    } roles[] = {{"Normals", ROLE_NORMALS},
                 {"TCoords", ROLE_TEXCOORDS},
                 {"Scalars", ROLE_SCALARS},
                 {"Vectors", ROLE_VECTORS},
                 {"Tensors", ROLE_VECTORS}};
    for (size_t i = 0; *name && i < sizeof roles / sizeof *roles; i++)
        if (!strcmp(json_text(parent, roles[i].key), name))
            return roles[i].role;
    return ROLE_NONE;
}

static bool has_numbers(const json_t *element)
{
    return !xml_is(element, "type", "String") &&
           vtk_type_named(json_text(element, "type"), &(number_type){0});
}

static void open_data(xml_file *file, const json_t *parent, bool of_cells, vtk_piece *piece)
{
    json_t *omissions = file->source->omissions;
    for (size_t i = 0; json_item(parent, "#children", i) && !task_failed(file->source->task); i++) {
        const json_t *element = json_item(parent, "#children", i);
        vtk_data data = {.of_cells = of_cells, .role = role_of(parent, json_text(element, "Name"))};
        if (!is_array(element))
            continue;
        if (json_object_get(element, "ComponentName0"))
            omit(omissions, VTK_COMPONENT_NAMES);
        if (strtol(json_text(element, "TimeStep"), NULL, 10) > 0)
            omit(omissions, "time steps after the first");
        else if (!has_numbers(element))
            omit(omissions, "the array %s", json_text(element, "Name"));
        else if (open_array(file, element, "", &data.array))
            piece_add_data(piece, data);
    }
}

/* The data of PolyData's cells is in the order vertices, lines, polygons, strips. */
static void count_cells(const xml_file *file, const json_t *element, vtk_piece *piece)
{
    cell_list *lists = piece->lists;
    if (file->is_grid) {
        *lists = (cell_list){CELLS_TYPED, .count = count_in(file, element, "NumberOfCells", 0)};
    } else {
        lists[0].first_cell =
            count_in(file, element, "NumberOfVerts", 0) + count_in(file, element, "NumberOfLines", 0);
        lists[0].count = count_in(file, element, "NumberOfPolys", 0);
        lists[1] = (cell_list){CELLS_STRIPS, .count = count_in(file, element, "NumberOfStrips", 0),
                               .first_cell = lists[0].first_cell + lists[0].count};
    }
    piece->cell_count = lists->first_cell + piece_face_cells(piece);
    if (lists->first_cell)
        omit(file->source->omissions, VTK_LINES);
}

static void open_piece(void *context, size_t index, vtk_piece *piece)
{
    xml_file *file = context;
    const json_t *element = json_array_get(file->pieces, index);
    piece->point_count = count_in(file, element, "NumberOfPoints", 0);
    count_cells(file, element, piece);
    if (!piece_face_cells(piece))
        return;
    open_array(file, xml_child(xml_child(element, "Points", 0), "DataArray", 0), "Points", &piece->points);
    open_cells(file, xml_child(element, file->is_grid ? "Cells" : "Polys", 0), &piece->lists[0]);
    open_cells(file, xml_child(element, "Strips", 0), &piece->lists[1]);
    open_data(file, xml_child(element, "PointData", 0), false, piece);
    open_data(file, xml_child(element, "CellData", 0), true, piece);
}

static void keep_strings(source *source, vtk_array *array)
{
    const size_t size = array->count <= VTK_MAX_FIELD_BYTES ? array->count : 0;
    char *text = ARENA_NEW(&source->task->scratch, char, size);
    const uint64_t *codes = array_read_longs(array, 0, size);
    for (size_t i = 0; text && codes && i < size; i++)
        text[i] = (char)codes[i];
    if (text && codes)
        keep_field_strings(source, array->name, text, size);
}

static void keep_field_data(xml_file *file, const json_t *parent)
{
    source *source = file->source;
    const share all = {0, json_array_size(json_object_get(parent, "#children"))};
    for (work_loop at = loop_over(source->task, all, 1, NO_PROGRESS); loop_next(&at);) {
        const json_t *element = json_item(parent, "#children", at.index);
        vtk_array array = {0};
        if (!has_numbers(element) && !xml_is(element, "type", "String"))
            omit(source->omissions, "the field data %s", json_text(element, "Name"));
        else if (open_array(file, element, "", &array))
            (has_numbers(element) ? keep_field_numbers : keep_strings)(source, &array);
        array_close(&array);
    }
}

static bool read_storage(xml_file *file, const json_t *root)
{
    const bool is_zlib = xml_is(root, "compressor", "vtkZLibDataCompressor"),
               is_lz4 = xml_is(root, "compressor", "vtkLZ4DataCompressor");
    file->storage =
        (vtk_storage){xml_is(root, "byte_order", "BigEndian"), xml_is(root, "header_type", "UInt64") ? 8 : 4,
                      is_zlib  ? VTK_ZLIB
                      : is_lz4 ? VTK_LZ4
                               : VTK_PLAIN};
    file->appended = xml_child(root, "AppendedData", 0);
    return is_zlib || is_lz4 || xml_is(root, "compressor", "") ||
           input_fail(&file->source->input, "it is compressed with %s; save it with zlib or LZ4",
                      xml_is(root, "compressor", "vtkLZMADataCompressor") ? "LZMA" : "an unknown method");
}

/* The element that has the pieces; NULL on failure. */
static const json_t *find_dataset(xml_file *file, const json_t *root)
{
    const json_t *grid = xml_child(root, "UnstructuredGrid", 0), *polygons = xml_child(root, "PolyData", 0);
    file->is_grid = grid != NULL;
    if (xml_child(root, "PPolyData", 0) || xml_child(root, "PUnstructuredGrid", 0))
        input_fail(&file->source->input,
                   "a list of pieces must end in .pvtp or .pvtu, and cannot be gzipped");
    else if (!grid && !polygons)
        input_fail(&file->source->input, "it is not a VTK file of PolyData or of an UnstructuredGrid");
    return grid ? grid : polygons;
}

void vtk_xml_read(task *task, source *source)
{
    xml_file file = {.source = source};
    if (!scanner_open(&file.scanner, task, &source->input))
        return;
    json_t *document = parse_skeleton(&file.scanner, &source->held_bytes);
    const json_t *root = xml_child(document, "VTKFile", 0), *dataset = find_dataset(&file, root);
    file.pieces = json_array();
    for (size_t i = 0; json_item(dataset, "#children", i); i++)
        if (xml_is(json_item(dataset, "#children", i), "#tag", "Piece"))
            json_array_append(file.pieces, json_item(dataset, "#children", i));
    if (read_storage(&file, root))
        keep_field_data(&file, xml_child(dataset, "FieldData", 0));
    read_pieces(source, json_array_size(file.pieces), open_piece, &file);
    json_decref(file.pieces);
    json_decref(document);
}
