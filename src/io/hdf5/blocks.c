#include "io/hdf5/blocks.h"
#include "io/hdf5/block.h"
#include "io/hdf5/checksum.h"
#include "io/json.h"
#include "io/words.h"
#include <inttypes.h>
#include <string.h>

enum { RUN_POINTS = 8192 };

typedef struct totals {
    uint64_t points, faces;
} totals;

typedef struct reader {
    source *source;
    arena *scratch;
    material_labels materials;
    block block;
    totals before, all; /* `before` counts the blocks before this one */
    uint32_t sums[MAX_COLUMNS];
} reader;

/* Rows as `type`, in the scratch arena; NULL on failure. Plain arrays bypass the library. */
static void *read_column(reader *reader, const column *column, uint64_t first, size_t count, int type)
{
    const h5_array *array = &column->array;
    const size_t row_size = column->width * h5_type_size(type), split = array->columns ? 1 : column->width;
    const bool as_stored = array->type == type;
    void *values = arena_take(reader->scratch, count, row_size);
    if (!values || !(as_stored && array->offset != H5_SCATTERED
                         ? span_read(&column->bytes, array->offset + first * row_size, count * row_size,
                                     values, column->file->error)
                         : h5_read(column->file, array, first * split, count * split, type, values)))
        return NULL;
    if (column->checksum != NOT_WHOLE && as_stored)
        checksum_add(&reader->sums[column - reader->block.columns], values, count * row_size,
                     first * row_size, h5_array_size(array));
    return values;
}

/* What a column is read as: its own type where that is one of the four that whittle writes. */
static int working_type(const column *column)
{
    return column->array.type >= SCALAR_INT32 && column->array.type <= SCALAR_FLOAT64 ? column->array.type
                                                                                      : SCALAR_FLOAT64;
}

static double value_at(const void *values, int type, size_t index)
{
    switch (type) {
    case SCALAR_INT32:
        return ((const int32_t *)values)[index];
    case SCALAR_UINT32:
        return ((const uint32_t *)values)[index];
    case SCALAR_FLOAT32:
        return ((const float *)values)[index];
    default:
        return ((const double *)values)[index];
    }
}

static bool fill_words(reader *reader, const column *column, const void *values, size_t count,
                       attribute_word *rows, size_t row_width)
{
    const attribute *first = column->attributes;
    const int type = working_type(column), stored = column->array.type;
    const bool whole_color =
        first->kind == ATTRIBUTE_COLOR && stored != SCALAR_FLOAT32 && stored != SCALAR_FLOAT64;
    const double full = !whole_color ? 1 : stored == SCALAR_UINT16 ? UINT16_MAX : UINT8_MAX;
    for (size_t k = 0; k < column->width; k++)
        for (size_t i = 0; i < count; i++) {
            const double value = value_at(values, type, i * column->width + k);
            attribute_word *row = rows + i * row_width;
            if (first->kind < ATTRIBUTE_MATERIAL)
                row[first->offset + k].real = (float)(whole_color ? value / full : value);
            else if (first->kind == ATTRIBUTE_MATERIAL)
                row[first->offset].label = value >= 0 && value < (double)reader->materials.count
                                               ? reader->materials.labels[(size_t)value]
                                               : NO_MATERIAL;
            else if (stored >= H5_INT64 && (value < INT32_MIN || value > INT32_MAX))
                return input_fail(&reader->source->input, "%s has a label past the limit of 32 bits",
                                  column->array.name);
            else
                source_words(reader->source, &first[k], value, row + first[k].offset);
        }
    return true;
}

/* NULL where the layout is empty, and on failure. */
static attribute_word *read_rows(reader *reader, bool of_faces, uint64_t first, size_t count)
{
    const block *block = &reader->block;
    const layout *layout = of_faces ? &reader->source->face_layout : &reader->source->tables[0].layout;
    attribute_word *rows =
        layout->width ? ARENA_NEW(reader->scratch, attribute_word, count * layout->width) : NULL;
    if (!rows)
        return NULL;
    default_row(layout, rows);
    repeat_row(layout, rows, count);
    const arena_mark mark = arena_save(reader->scratch);
    for (const column *column = block->columns + block->first_attribute;
         column < block->columns + block->column_count; column++) {
        if (column->of_faces != of_faces)
            continue;
        const void *values = read_column(reader, column, first, count, working_type(column));
        if (!values || !fill_words(reader, column, values, count, rows, layout->width))
            return NULL;
        arena_restore(reader->scratch, mark);
    }
    return rows;
}

/* For points in the plane, or with a dataset for each axis. */
static double *interleave_points(reader *reader, uint64_t first, size_t count)
{
    double *points = ARENA_ZEROED(reader->scratch, double, 3 * count);
    for (uint32_t i = FIRST_POINT_COLUMN; points && i < reader->block.first_attribute; i++) {
        const column *column = &reader->block.columns[i];
        const void *values = read_column(reader, column, first, count, working_type(column));
        for (size_t k = 0; values && k < count * column->width; k++)
            points[k / column->width * 3 + k % column->width + i - FIRST_POINT_COLUMN] =
                value_at(values, working_type(column), k);
    }
    return points;
}

static void read_points(reader *reader, uint64_t first, size_t count)
{
    const column *points = &reader->block.columns[FIRST_POINT_COLUMN];
    entry_batch batch = {reader->before.points + first, count,
                         .rows = read_rows(reader, false, first, count)};
    if (points->width != 3)
        batch.doubles = interleave_points(reader, first, count);
    else if (points->array.type == SCALAR_FLOAT32)
        batch.floats = read_column(reader, points, first, count, SCALAR_FLOAT32);
    else
        batch.doubles = read_column(reader, points, first, count, SCALAR_FLOAT64);
    if (!arena_failed(reader->scratch))
        reader->source->sink->put_entries(reader->source, 0, &batch);
}

/* Checks the indices against their own block, and numbers them over all blocks. */
static void renumber(reader *reader, const void *stored, int type, size_t count, face_run *run)
{
    const uint64_t points = reader->block.columns[FIRST_POINT_COLUMN].rows, base = reader->block.base;
    uint64_t *wide = reader->all.points > UINT32_MAX ? ARENA_NEW(reader->scratch, uint64_t, count) : NULL;
    uint32_t *narrow = wide ? NULL : ARENA_NEW(reader->scratch, uint32_t, count);
    if (!wide && !narrow)
        return;
    for (size_t i = 0; i < count; i++) {
        const int64_t given = type >= H5_INT64       ? ((const int64_t *)stored)[i]
                              : type == SCALAR_INT32 ? ((const int32_t *)stored)[i]
                                                     : (int64_t)((const uint32_t *)stored)[i];
        const uint64_t index = (uint64_t)given - base;
        if (index >= points) {
            input_fail(&reader->source->input,
                       "a face has the index %" PRId64 ", but there are %" PRIu64
                       " points, numbered from %" PRIu64,
                       given, points, base);
            return;
        }
        if (wide)
            wide[i] = reader->before.points + index;
        else
            narrow[i] = (uint32_t)(reader->before.points + index);
    }
    run->indices = narrow;
    run->long_indices = wide;
}

static void read_faces(reader *reader, uint64_t first, size_t count)
{
    const column *faces = &reader->block.columns[FACE_COLUMN];
    const int own = faces->array.type;
    const int type = own == SCALAR_INT32 || own == SCALAR_UINT32 || own == H5_UINT64 ? own : H5_INT64;
    const void *stored = read_column(reader, faces, first, count, type);
    uint32_t *sizes = faces->width > 3 ? ARENA_NEW(reader->scratch, uint32_t, count) : NULL;
    for (size_t i = 0; sizes && i < count; i++)
        sizes[i] = faces->width;
    face_run run = {reader->before.faces + first, count, sizes, stored,
                    .face_rows = read_rows(reader, true, first, count)};
    const bool as_numbered = type < H5_INT64 && !reader->block.base && reader->all.points <= INT32_MAX &&
                             reader->all.points == reader->block.columns[FIRST_POINT_COLUMN].rows;
    if (stored && !as_numbered)
        renumber(reader, stored, type, count * faces->width, &run);
    reader->source->sink->put_faces(reader->source, &run);
}

static bool overlaps(share own, uint64_t first, uint64_t count)
{
    return own.begin < first + count && first < own.end;
}

/* A run belongs to the rank whose share of all the blocks has its first row. */
static void read_share(reader *reader, bool of_faces)
{
    const column *column = &reader->block.columns[of_faces ? FACE_COLUMN : FIRST_POINT_COLUMN];
    const share own =
        comm_share(&reader->source->task->comm, of_faces ? reader->all.faces : reader->all.points);
    const uint64_t before = of_faces ? reader->before.faces : reader->before.points,
                   size = own.end - own.begin;
    const size_t step = of_faces ? RUN_CORNERS / column->width : RUN_POINTS;
    const arena_mark mark = arena_save(reader->scratch);
    for (uint64_t first = own.begin > before ? (own.begin - before + step - 1) / step * step : 0;
         first < column->rows && before + first < own.end &&
         progress_step(reader->source->task, of_faces * size + before + first - own.begin, 2 * size);
         first += step) {
        (of_faces ? read_faces : read_points)(reader, first,
                                              column->rows - first < step ? column->rows - first : step);
        arena_restore(reader->scratch, mark);
    }
}

bool blocks_fail_checksum(const input *input, const char *dataset)
{
    return input_fail(input,
                      "the file is damaged: %s does not match its checksum (after an edit, delete its "
                      "crc32 attribute)",
                      dataset);
}

static void verify(reader *reader)
{
    if (checksums_join(reader->source->task, reader->sums, MAX_COLUMNS) != WHITTLE_OK)
        return;
    for (uint32_t i = 0; i < reader->block.column_count; i++) {
        const column *column = &reader->block.columns[i];
        if (column->checksum != NOT_WHOLE && column->checksum != reader->sums[i])
            blocks_fail_checksum(&reader->source->input, column->array.name);
    }
}

void blocks_read(source *source, const json_t *blocks, material_labels materials)
{
    task *task = source->task;
    const size_t count = json_array_size(blocks);
    reader reader = {source, &task->scratch, materials, .block = {0}};
    totals *sizes = ARENA_ZEROED(&task->scratch, totals, count);
    for (size_t i = 0; i < count && !task_failed(task); i++) {
        block_close(&reader.block);
        if (block_open(&reader.block, source, json_array_get(blocks, i), true))
            sizes[i] = (totals){reader.block.columns[FIRST_POINT_COLUMN].rows,
                                reader.block.columns[FACE_COLUMN].rows};
        reader.all = (totals){reader.all.points + sizes[i].points, reader.all.faces + sizes[i].faces};
    }
    source->tables[0].count = reader.all.points;
    const bool admitted =
        !task_failed(task) && source->sink->admit(source, reader.all.points, reader.all.faces);
    for (size_t i = 0; admitted && i < count && !task_failed(task); i++) {
        const bool needed =
            overlaps(comm_share(&task->comm, reader.all.points), reader.before.points, sizes[i].points) ||
            overlaps(comm_share(&task->comm, reader.all.faces), reader.before.faces, sizes[i].faces);
        if (needed && count > 1) {
            block_close(&reader.block);
            block_open(&reader.block, source, json_array_get(blocks, i), false);
        }
        for (int of_faces = 0; needed && of_faces < 2 && !task_failed(task); of_faces++)
            read_share(&reader, of_faces);
        reader.before =
            (totals){reader.before.points + sizes[i].points, reader.before.faces + sizes[i].faces};
    }
    if (!task_failed(task) && admitted && count == 1)
        verify(&reader);
    block_close(&reader.block);
}
