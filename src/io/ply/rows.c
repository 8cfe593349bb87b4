/* One group's rows as columns: views of its bytes where all rows are alike, and copies otherwise. */
#include "io/numbers.h"
#include "io/ply/body.h"

/* Past any row's limit where the file's is negative or absurd. */
static inline uint32_t list_length(const char *at, number_type type, bool swapped)
{
    if (type == SCALAR_UINT8)
        return (uint8_t)*at;
    const double length = number_at(at, type, swapped);
    return length >= 0 && length < UINT32_MAX ? (uint32_t)length : UINT32_MAX;
}

const char *ply_skip_row(const ply_element *element, bool swapped, const char *at, const char *end,
                         uint32_t *lengths)
{
    for (uint32_t i = 0; i < element->property_count; i++) {
        const ply_property *property = &element->properties[i];
        uint32_t length = 1;
        if (property->is_list) {
            if ((size_t)(end - at) < number_size(property->length_type))
                return NULL;
            length = list_length(at, property->length_type, swapped);
            at += number_size(property->length_type);
        }
        if ((size_t)(end - at) < length * number_size(property->type))
            return NULL;
        at += length * number_size(property->type);
        if (lengths)
            lengths[i] = length;
    }
    return at;
}

static bool view_alike_rows(const ply_body *body, const ply_row_groups *groups, const ply_row_group *group,
                            char *bytes, value_column *columns)
{
    const size_t stride = group->size / group->row_count;
    for (uint32_t i = 0; i < groups->element->property_count; i++) {
        const ply_property *property = &groups->element->properties[i];
        uint32_t differences = 0;
        for (size_t row = 0; property->is_list && row < group->row_count; row++)
            differences |= groups->lengths[i] ^
                           list_length(bytes + row * stride, property->length_type, body->header->swapped);
        if (differences) {
            body->source->guessed_wrong = true;
            return input_fail(&body->source->input, "the lists differ in length");
        }
        bytes += property->is_list ? number_size(property->length_type) : 0;
        columns[i] =
            (value_column){bytes, group->row_count, stride, groups->lengths[i], property->type, NULL};
        bytes += groups->lengths[i] * number_size(property->type);
    }
    return true;
}

/* Empty columns with room for all that `size` bytes of the file can hold. */
static bool start_columns(const ply_body *body, const ply_element *element, size_t rows, size_t size,
                          arena *arena, value_column *columns)
{
    for (uint32_t i = 0; i < element->property_count; i++) {
        const ply_property *property = &element->properties[i];
        const number_type type = body->header->ascii ? SCALAR_FLOAT64 : property->type;
        const size_t most = !property->is_list ? rows : size / (body->header->ascii ? 2 : number_size(type));
        if (property->wanted)
            columns[i] = (value_column){arena_take(arena, most, number_size(type)),
                                        0,
                                        number_size(type),
                                        1,
                                        type,
                                        property->is_list ? ARENA_NEW(arena, uint32_t, rows) : NULL};
    }
    return !arena_failed(arena);
}

static bool copy_varying_rows(const ply_body *body, const ply_element *element, const ply_row_group *group,
                              const char *at, value_column *columns)
{
    const char *end = at + group->size;
    uint32_t lengths[PLY_MAX_PROPERTIES];
    for (size_t row = 0; row < group->row_count; row++) {
        if (!ply_skip_row(element, body->header->swapped, at, end, lengths))
            return input_fail(&body->source->input, "the file changed while it was read");
        for (uint32_t i = 0; i < element->property_count; i++) {
            const ply_property *property = &element->properties[i];
            const size_t size = lengths[i] * number_size(property->type);
            value_column *column = &columns[i];
            at += property->is_list ? number_size(property->length_type) : 0;
            if (column->lengths)
                column->lengths[row] = lengths[i];
            if (property->wanted)
                memcpy(column->values + column->count * column->stride, at, size);
            column->count += property->wanted ? lengths[i] : 0;
            at += size;
        }
    }
    return true;
}

static bool read_binary(const ply_body *body, const ply_row_groups *groups, const ply_row_group *group,
                        arena *arena, value_column *columns)
{
    const ply_element *element = groups->element;
    char *bytes = ARENA_NEW(arena, char, group->size);
    if (!bytes || !input_read(&body->source->input, bytes, group->size, group->offset))
        return false;
    if (groups->lengths ? !view_alike_rows(body, groups, group, bytes, columns)
                        : !start_columns(body, element, group->row_count, group->size, arena, columns) ||
                              !copy_varying_rows(body, element, group, bytes, columns))
        return false;
    for (uint32_t i = 0; body->header->swapped && i < element->property_count; i++)
        if (element->properties[i].wanted)
            column_swap_bytes(&columns[i]);
    return true;
}

typedef struct scanner {
    text_block block;
    const char *at; /* on a word, or the line's end */
    bool *needs_doubles;
} scanner;

/* Whole numbers are tried first where they are declared, but some writers print them as reals. */
static inline bool scan_value(scanner *scanner, number_type type, bool is_position, double *value)
{
    const char *at = scanner->at;
    int64_t whole = 0;
    if (!is_position && !number_is_real(type) && read_padded_integer(&at, &whole) && ends_word(*at)) {
        *value = (double)whole;
        scanner->at = skip_blanks(at);
        return true;
    }
    at = scanner->at;
    if (!(is_position ? read_coordinates(&at, scanner->block.end, value, 1, scanner->needs_doubles)
                      : read_reals(&at, scanner->block.end, value, 1)) ||
        (!is_position && !number_is_real(type) && *value != floor(*value)))
        return text_fail_number(&scanner->block, scanner->at,
                                number_is_real(type) ? "a number" : "a whole number");
    scanner->at = at;
    return true;
}

static bool scan_property(scanner *scanner, const ply_property *property, size_t row, value_column *column)
{
    double length = 1;
    if (property->is_list && !scan_value(scanner, SCALAR_UINT32, false, &length))
        return false;
    if (length < 0 || length > PLY_MAX_ROW)
        return text_fail(&scanner->block, scanner->at, "a list has the impossible length %.0f", length);
    if (column->lengths)
        column->lengths[row] = (uint32_t)length;
    for (uint32_t left = (uint32_t)length; left; left--) {
        double value = 0;
        if (!scan_value(scanner, property->type, property->is_position, &value))
            return false;
        if (property->wanted)
            ((double *)column->values)[column->count++] = value;
    }
    return true;
}

/* A triangle's indices mostly have equally many digits. Then all three are read at once, where otherwise
 * each would wait to learn where the one before it ends. */
static inline bool scan_even_triangle(scanner *scanner, double *values)
{
    const char *at = scanner->at + 2;
    uint64_t indices[3];
    if (scanner->block.end - at < 32)
        return false;
    const size_t digits = read_short_digits(at, &indices[0]);
    const char *second = at + digits + 1, *third = second + digits + 1, *end = third + digits;
    if (digits == 0 || second[-1] != ' ' || third[-1] != ' ' || !ends_word(*end) ||
        read_short_digits(second, &indices[1]) != digits || read_short_digits(third, &indices[2]) != digits)
        return false;
    for (size_t i = 0; i < 3; i++)
        values[i] = (double)(int64_t)indices[i];
    scanner->at = skip_blanks(end);
    return true;
}

/* The usual list: plain whole numbers. Anything else is left untouched, for scan_property. */
static inline bool scan_plain_list(scanner *scanner, size_t row, value_column *column)
{
    const char *at = scanner->at;
    double *values = (double *)column->values + column->count;
    int64_t length = 0, value = 0;
    if (at[0] == '3' && at[1] == ' ' && scan_even_triangle(scanner, values)) {
        column->lengths[row] = 3;
        column->count += 3;
        return true;
    }
    if (!read_padded_integer(&at, &length) || length < 0)
        return false;
    for (int64_t i = 0; i < length; i++) {
        if (*at++ != ' ' || !read_padded_integer(&at, &value))
            return false;
        values[i] = (double)value;
    }
    if (!ends_word(*at))
        return false;
    column->lengths[row] = (uint32_t)length;
    column->count += (size_t)length;
    scanner->at = skip_blanks(at);
    return true;
}

static inline bool scan_position(scanner *scanner, value_column *columns)
{
    double position[3];
    if (read_coordinates(&scanner->at, scanner->block.end, position, 3, scanner->needs_doubles) < 3)
        return text_fail_number(&scanner->block, scanner->at, "a number");
    for (size_t axis = 0; axis < 3; axis++)
        ((double *)columns[axis].values)[columns[axis].count++] = position[axis];
    return true;
}

static inline bool scan_row(scanner *scanner, const ply_element *element, size_t row, value_column *columns)
{
    for (uint32_t i = 0; i < element->property_count; i++) {
        const ply_property *at = &element->properties[i];
        if (at->is_position && i + 2 < element->property_count && at[1].is_position && at[2].is_position) {
            if (!scan_position(scanner, &columns[i]))
                return false;
            i += 2;
        } else if (!(columns[i].lengths && !number_is_real(at->type) &&
                     scan_plain_list(scanner, row, &columns[i])) &&
                   !scan_property(scanner, at, row, &columns[i])) {
            return false;
        }
    }
    return true;
}

/* The start of the first line from `at` on that holds a word; the block's end if none does. */
static const char *next_row(const text_block *block, const char *at)
{
    while (at < block->end && ends_word(*at))
        at++;
    return at;
}

static bool read_text(ply_body *body, const ply_element *element, const ply_row_group *group, arena *arena,
                      value_column *columns)
{
    scanner scanner = {.needs_doubles = &body->source->needs_doubles};
    const text_block *block = &scanner.block;
    if (!text_read_block(&body->text, group->offset, arena, &scanner.block) ||
        !start_columns(body, element, group->row_count, (size_t)(block->end - block->begin), arena, columns))
        return false;
    scanner.at = next_row(block, block->begin);
    for (uint32_t skipped = 0; skipped < group->size && scanner.at < block->end; skipped++)
        scanner.at = next_row(block, next_line(block, scanner.at));
    for (size_t row = 0; row < group->row_count; row++) {
        if (scanner.at == block->end)
            return input_fail(block->input, "the file changed while it was read");
        if (!scan_row(&scanner, element, row, columns))
            return false;
        body->long_rows[element - body->header->elements] += !ends_word(*scanner.at);
        scanner.at = next_row(block, next_line(block, scanner.at));
    }
    return true;
}

value_column *ply_read_group(ply_body *body, const ply_row_groups *groups, size_t index, arena *arena)
{
    value_column *columns = ARENA_ZEROED(arena, value_column, groups->element->property_count);
    const ply_row_group *group = &groups->items[index];
    return columns && (body->header->ascii ? read_text(body, groups->element, group, arena, columns)
                                           : read_binary(body, groups, group, arena, columns))
               ? columns
               : NULL;
}
