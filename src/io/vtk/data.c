#include "io/vtk/data.h"
#include "io/numbers.h"
#include "io/words.h"
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

bool check_rows(const vtk_piece *piece, const vtk_array *array, uint64_t rows)
{
    if (!array->components || array->count / array->components < rows)
        return array_fail(array, "has %" PRIu64 " values, too few for %" PRIu64 " rows of %" PRIu64,
                          array->count, rows, array->components);
    if (array->count / array->components > rows)
        omit(piece->source->omissions, "values of the array %s past those that are declared", array->name);
    return true;
}

static bool is_called(const vtk_data *data, const char *name)
{
    return !strcasecmp(data->array.name, name);
}

static attribute_kind kind_of(const vtk_data *data)
{
    const uint64_t components = data->array.components;
    const bool is_real = number_is_real(data->array.type);
    if (data->array.type == SCALAR_UINT8 && (components == 3 || components == 4) &&
        (data->role == ROLE_SCALARS || is_called(data, "RGB") || is_called(data, "RGBA") ||
         is_called(data, "Colors")))
        return ATTRIBUTE_COLOR;
    if (is_real && !data->of_cells && components == 3 && data->role == ROLE_NORMALS)
        return ATTRIBUTE_NORMAL;
    if (is_real && !data->of_cells && components == 2 && data->role == ROLE_TEXCOORDS)
        return ATTRIBUTE_TEXCOORD;
    return is_real ? ATTRIBUTE_FIELD : ATTRIBUTE_LABEL;
}

static scalar_type kept_type(number_type type)
{
    return type == NUMBER_INT64 ? SCALAR_INT32 : type == NUMBER_UINT64 ? SCALAR_UINT32 : (scalar_type)type;
}

/* Pieces share what has the same name. NULL if it has another shape there, or there is no room. */
static const attribute *attribute_for(source *source, const vtk_data *data)
{
    layout *layout = data->of_cells ? &source->face_layout : &source->tables[0].layout;
    const char *name = data->array.name[0] ? data->array.name : "field";
    const uint32_t components = (uint32_t)data->array.components;
    const scalar_type stored = kept_type(data->array.type);
    attribute_kind kind = kind_of(data);
    const attribute *found = kind < ATTRIBUTE_MATERIAL ? layout_find(layout, kind, name) : NULL;
    if (found)
        return found->width == components ? found : NULL;
    if (kind == ATTRIBUTE_COLOR &&
        (layout_find(&source->face_layout, kind, NULL) || layout_find(&source->tables[0].layout, kind, NULL)))
        kind = ATTRIBUTE_LABEL; /* a mesh has one colour */
    const bool is_array = kind > ATTRIBUTE_MATERIAL;
    if (is_array && (found = layout_find_array(layout, name)))
        return found->stored == stored && array_components(found) == components ? found : NULL;
    if (source_attribute_count(source) + (is_array ? components : 1) > MAX_ATTRIBUTES)
        return NULL;
    found = is_array ? layout_add_array(layout, kind, name, stored, components, data->of_cells)
                     : layout_add(layout, kind, name, kind == ATTRIBUTE_COLOR ? stored : SCALAR_FLOAT32,
                                  components);
    if (found) {
        layout->attributes[found - layout->attributes].per_face = data->of_cells;
        layout->attributes[found - layout->attributes].is_active =
            !is_array || data->role == ROLE_SCALARS || data->role == ROLE_VECTORS;
    }
    return found;
}

static bool fits_label(double value, scalar_type type)
{
    const double values = ldexp(1, 8 * (int)number_size(type));
    const double least = label_is_signed(&(attribute){.stored = type}) ? -values / 2 : 0;
    return value >= least && value < least + values;
}

/* Collective. */
static bool has_wide_values(task *task, vtk_array *array)
{
    enum { STEP = 1 << 15 };
    bool is_wide = false;
    for (work_loop run = loop_own_share(task, array->count, STEP, NO_PROGRESS);
         loop_next(&run) && !is_wide;) {
        const double *values = array_read_doubles(array, run.index, run.count);
        for (size_t i = 0; values && i < run.count; i++)
            is_wide |= !fits_label(values[i], kept_type(array->type));
    }
    array_close(array);
    return comm_max_of(&task->comm, is_wide);
}

static bool is_taken(const vtk_piece *piece, const attribute *attribute)
{
    for (uint32_t i = 0; i < piece->data_count; i++)
        if (piece->data[i].attribute == attribute)
            return true;
    return false;
}

void piece_add_data(vtk_piece *piece, vtk_data data)
{
    source *source = piece->source;
    const char *name = data.array.name;
    if (!check_rows(piece, &data.array, data.of_cells ? piece->cell_count : piece->point_count))
        return;
    if (is_called(&data, "vtkGhostType") || is_called(&data, "vtkGhostLevels")) {
        if (data.of_cells && data.array.components == 1)
            piece->ghosts = data.array;
        return;
    }
    /* Labels of 64 bits nearly always fit in 32, so they are looked at only after one has not. */
    if (piece->first_time && !source->may_guess && data.array.type >= NUMBER_INT64 &&
        has_wide_values(source->task, &data.array))
        json_object_set_new_nocheck(piece->wide_labels, name, json_true());
    if (json_object_get(piece->wide_labels, name)) {
        omit(source->omissions, "the array %s, whose integers need over 32 bits", name);
        return;
    }
    data.attribute = data.array.components <= MAX_ATTRIBUTES ? attribute_for(source, &data) : NULL;
    data.array.needs_doubles = true; /* which spares the test for it */
    if (data.attribute && !is_taken(piece, data.attribute))
        piece->data[piece->data_count++] = data;
    else
        omit(source->omissions, "the array %s", name);
}

static void fill_floats(vtk_data *data, uint64_t first, size_t count, attribute_word *rows, size_t width)
{
    const size_t components = data->array.components;
    value_column column = array_read(&data->array, first * components, count * components);
    const float full = data->attribute->kind == ATTRIBUTE_COLOR && !data->runs_to_one ? UINT8_MAX : 1;
    column.count = count;
    column.stride *= components;
    for (size_t k = 0; column.values && k < components; k++, column.values += number_size(column.type))
        column_to_floats(&column, full, &rows[k].real, width);
}

static void fill_numbers(source *source, vtk_data *data, uint64_t first, size_t count, attribute_word *rows,
                         size_t width)
{
    const attribute *attribute = data->attribute;
    const size_t components = data->array.components;
    const bool may_not_fit = attribute->kind == ATTRIBUTE_LABEL &&
                             (data->array.form == VTK_TEXT || data->array.type >= NUMBER_INT64);
    const double *values = array_read_doubles(&data->array, first * components, count * components);
    for (size_t row = 0; values && row < count; row++)
        for (size_t k = 0; k < components; k++, values++) {
            const double value = data->runs_to_one ? round(UINT8_MAX * *values) : *values;
            if (may_not_fit && (!fits_label(value, attribute->stored) || value != floor(value))) {
                source->guessed_wrong = source->may_guess && data->array.type >= NUMBER_INT64;
                array_fail(&data->array, "has the value %g, which its type cannot hold", value);
                return;
            }
            source_words(source, attribute, value, rows + row * width + k * attribute->width);
        }
}

attribute_word *piece_read_rows(vtk_piece *piece, bool of_cells, uint64_t first, size_t count)
{
    enum { STEP_VALUES = 1 << 17 };
    source *source = piece->source;
    arena *scratch = &source->task->scratch;
    const layout *layout = of_cells ? &source->face_layout : &source->tables[0].layout;
    attribute_word *rows = layout->width ? ARENA_NEW(scratch, attribute_word, count * layout->width) : NULL;
    if (!rows)
        return NULL;
    default_row(layout, rows);
    repeat_row(layout, rows, count);
    for (vtk_data *data = piece->data; data < piece->data + piece->data_count; data++) {
        const share all = {0, data->of_cells == of_cells ? count : 0};
        for (work_loop at = loop_over(source->task, all, STEP_VALUES / data->array.components, NO_PROGRESS);
             loop_next(&at);) {
            attribute_word *to = rows + at.index * layout->width + data->attribute->offset;
            if (data->attribute->kind < ATTRIBUTE_MATERIAL || data->attribute->stored == SCALAR_FLOAT32)
                fill_floats(data, first + at.index, at.count, to, layout->width);
            else
                fill_numbers(source, data, first + at.index, at.count, to, layout->width);
        }
    }
    return arena_failed(scratch) ? NULL : rows;
}

static void add_comments(source *source, json_t *lines)
{
    extras_add_comments(source->extras, lines);
    json_decref(lines);
}

static bool can_be_comment(const char *text)
{
    return !strpbrk(text, "\r\n");
}

void keep_field_numbers(source *source, vtk_array *array)
{
    char line[sizeof array->name + (size_t)(VTK_MAX_FIELD_VALUES + 4) * NUMBER_TEXT_SIZE];
    if (!array->count || array->count > VTK_MAX_FIELD_VALUES || !can_be_comment(array->name)) {
        omit(source->omissions, "the field data %s", array->name);
        return;
    }
    const double *values = array_read_doubles(array, 0, array->count);
    char *end = line + snprintf(line, sizeof line,
                                VTK_FIELD_KEYWORD " %s %" PRIu64 " %s =", vtk_type_name(array->type),
                                array->components, array->name);
    for (size_t i = 0; values && i < array->count; i++)
        end = number_is_real(array->type) || !(fabs(values[i]) < 1e20)
                  ? write_coordinates(end, values + i, 1, array->type != SCALAR_FLOAT32)
                  : end + snprintf(end, NUMBER_TEXT_SIZE, " %.0f", values[i]);
    add_comments(source, json_pack("[o]", extras_text(line, (size_t)(end - line))));
}

void keep_field_strings(source *source, const char *name, const char *text, size_t size)
{
    char line[4096];
    if (!strcmp(name, VTK_COMMENTS)) {
        json_t *lines = json_array();
        for (size_t at = 0; at < size; at += strnlen(text + at, size - at) + 1)
            json_array_append_new(lines, extras_text(text + at, size - at));
        add_comments(source, lines);
    } else if (size && strnlen(text, size) == size - 1 &&
               snprintf(line, sizeof line, VTK_FIELD_KEYWORD " String 1 %s = %s", name, text) <
                   (int)sizeof line &&
               can_be_comment(line)) {
        add_comments(source, json_pack("[o]", extras_text(line, sizeof line)));
    } else {
        omit(source->omissions, "the field data %s", name);
    }
}
