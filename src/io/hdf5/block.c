#include "io/hdf5/block.h"
#include "io/json.h"
#include "io/scalar_names.h"
#include "io/watch.h"
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum { MAX_CORNERS = 1024 };

static h5_file *open_file(block *block, const json_t *dataset)
{
    const char *path = json_text(dataset, "file"), *shown = json_text(dataset, "shown");
    for (uint32_t i = 0; i < block->file_count; i++)
        if (!strcmp(block->paths[i], path))
            return &block->files[i];
    const input *input = &block->source->input;
    if (block->file_count == MAX_COLUMNS) {
        input_fail(input, "a grid names more than the limit of %d files", MAX_COLUMNS);
        return NULL;
    }
    if (block->first_time && !shown[0])
        extras_protect(block->source->extras, path);
    watch_file(block->source->task, shown[0] ? shown : path, WATCH_READING);
    block->paths[block->file_count] = path;
    h5_file *file = &block->files[block->file_count++];
    return h5_open(file, path, shown[0] ? shown : path, input->error) ? file : NULL;
}

/* Fills the next column, but does not count it yet. NULL on failure. */
static column *open_column(block *block, const json_t *dataset)
{
    column *next = &block->columns[block->column_count];
    *next = (column){.file = open_file(block, dataset)};
    if (!next->file || !h5_find(next->file, json_text(dataset, "dataset"), &next->array))
        return NULL;
    span_of_file(&next->bytes, json_text(dataset, "file"));
    next->checksum = h5_integer(next->file, next->array.name, "crc32", NOT_WHOLE);
    return next;
}

static bool shape_as(column *column, uint64_t width)
{
    const h5_array *array = &column->array;
    column->width = (uint32_t)width;
    column->rows = array->columns ? array->rows : array->rows / width;
    return array->columns ? array->columns == width : array->rows % width == 0;
}

static bool add_table(block *block, const json_t *dataset, uint64_t width, const char *advice)
{
    column *column = open_column(block, dataset);
    if (!column)
        return false;
    block->column_count++;
    return shape_as(column, width) ||
           input_fail(&block->source->input,
                      "%s has the shape (%" PRIu64 ", %" PRIu64 "), not rows of %" PRIu64 "%s",
                      column->array.name, column->array.rows,
                      column->array.columns ? column->array.columns : 1, width, advice);
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static attribute_kind kind_of(const json_t *described, const column *column)
{
    static const char *const colors[] = {"color", "colors", "colour", "colours", "rgb", "rgba", NULL};
    static const char *const normals[] = {"normal", "normals", NULL};
    static const char *const texcoords[] = {"texcoord", "texcoords", "tcoords", "uv", NULL};
    const char *kind = json_text(described, "kind"), *name = kind[0] ? kind : json_text(described, "name");
    if (is_one_of(name, colors) && (column->width == 3 || column->width == 4))
        return ATTRIBUTE_COLOR;
    if (is_one_of(name, normals) && column->width == 3 && !column->of_faces)
        return ATTRIBUTE_NORMAL;
    if (is_one_of(name, texcoords) && column->width == 2 && !column->of_faces)
        return ATTRIBUTE_TEXCOORD;
    if (!strcmp(kind, attribute_kind_name(ATTRIBUTE_MATERIAL)) && column->width == 1)
        return ATTRIBUTE_MATERIAL;
    return column->array.type == SCALAR_FLOAT32 || column->array.type == SCALAR_FLOAT64 ? ATTRIBUTE_FIELD
                                                                                        : ATTRIBUTE_LABEL;
}

/* Blocks share what has the same name. NULL if it has another shape there, or there is no room. */
static const attribute *attributes_for(source *source, const json_t *described, const column *column)
{
    layout *layout = column->of_faces ? &source->face_layout : &source->tables[0].layout;
    const attribute_kind kind = kind_of(described, column);
    const bool scalars = kind >= ATTRIBUTE_FIELD, own = json_object_get(described, "kind") != NULL;
    const bool doubles = column->array.type == SCALAR_FLOAT64;
    const uint32_t components = scalars ? column->width : 1, width = !scalars  ? column->width
                                                                     : doubles ? 2
                                                                               : 1;
    scalar_type stored = column->array.type >= H5_INT64 ? SCALAR_INT32 : (scalar_type)column->array.type;
    if (kind != ATTRIBUTE_FIELD)
        scalar_type_named(json_text(described, "type"), &stored);
    char name[ATTRIBUTE_NAME_SIZE];
    snprintf(name,
             sizeof name - (components > 10  ? 3
                            : components > 1 ? 2
                                             : 0),
             "%s", scalars || own ? json_text(described, "name") : attribute_kind_name(kind));
    const attribute *found = own       ? NULL
                             : scalars ? layout_find_array(layout, name)
                                       : layout_find(layout, kind, name);
    if (found)
        return found->kind == kind && found->width == width && array_components(found) == components ? found
                                                                                                     : NULL;
    if (source_attribute_count(source) + components > MAX_ATTRIBUTES)
        return NULL;
    /* Version 1 has the labels of faces at their points. */
    const bool per_face =
        column->of_faces || (kind == ATTRIBUTE_LABEL && json_is_true(json_object_get(described, "per_face")));
    return scalars ? layout_add_array(layout, kind, name, stored, components, per_face)
                   : layout_add(layout, kind, name, stored, width);
}

static bool add_attribute(block *block, const json_t *described)
{
    source *source = block->source;
    column *column = block->column_count < MAX_COLUMNS ? open_column(block, described) : NULL;
    if (task_failed(source->task))
        return false;
    if (column) {
        column->of_faces = json_is_true(json_object_get(described, "of_faces"));
        const uint64_t rows = block->columns[column->of_faces ? FACE_COLUMN : FIRST_POINT_COLUMN].rows;
        const uint64_t width = column->array.columns ? column->array.columns
                               : rows                ? column->array.rows / rows
                                                     : 1;
        if (!width || !shape_as(column, width) || column->rows != rows)
            return input_fail(&source->input, "%s does not have a row for each %s", column->array.name,
                              column->of_faces ? "face" : "point");
        if (width <= MAX_ATTRIBUTES)
            column->attributes = attributes_for(source, described, column);
    }
    if (column && column->attributes)
        block->column_count++;
    else if (block->first_time)
        omit(source->omissions, "the attribute %s", json_text(described, "name"));
    return true;
}

bool block_open(block *block, source *source, const json_t *described, bool first_time)
{
    *block = (struct block){source, .base = json_whole(described, "base", 0), .first_time = first_time};
    const uint64_t corners = json_whole(described, "corners", 3);
    if (corners > MAX_CORNERS)
        return input_fail(&source->input, "its polygons have more than the limit of %d corners", MAX_CORNERS);
    bool opened = add_table(block, json_object_get(described, "faces"), corners,
                            json_object_get(described, "corners")
                                ? ""
                                : "; quadrilaterals need an XDMF file, as they could be tetrahedra");
    for (size_t i = 0; opened && json_item(described, "points", i); i++)
        opened = add_table(block, json_item(described, "points", i), json_whole(described, "axes", 3), "") &&
                 (block->columns[FIRST_POINT_COLUMN + i].rows == block->columns[FIRST_POINT_COLUMN].rows ||
                  input_fail(&source->input, "the axes of its points differ in length"));
    block->first_attribute = block->column_count;
    for (size_t i = 0; opened && json_item(described, "attributes", i); i++)
        opened = add_attribute(block, json_item(described, "attributes", i));
    return opened;
}

void block_close(block *block)
{
    for (uint32_t i = 0; i < block->file_count; i++)
        h5_close(&block->files[i]);
    block->file_count = 0;
}
