#include "io/vtk/pieces.h"
#include "io/vtk/cells.h"
#include "io/vtk/data.h"
#include <sys/param.h>

enum { RUN_POINTS = 32768 };

typedef struct totals {
    uint64_t points, cells, indices, triangles;
} totals;

typedef struct reader {
    vtk_piece piece;
    piece_opener *open;
    void *context;
    totals before, all; /* `before` counts the pieces before this one */
    cell_reader cells;
} reader;

static void close_piece(vtk_piece *piece)
{
    array_close(&piece->points);
    array_close(&piece->ghosts);
    for (cell_list *list = piece->lists; list < piece->lists + 2; list++) {
        array_close(&list->offsets);
        array_close(&list->indices);
        array_close(&list->types);
    }
    for (uint32_t i = 0; i < piece->data_count; i++)
        array_close(&piece->data[i].array);
}

static void open_piece(reader *reader, size_t index, bool first_time)
{
    vtk_piece *piece = &reader->piece;
    close_piece(piece);
    *piece = (vtk_piece){piece->source, piece->wide_labels, .first_time = first_time};
    reader->open(reader->context, index, piece);
}

/* Checks it too. A piece without faces counts for nothing. */
static totals measure_piece(const vtk_piece *piece)
{
    if (task_failed(piece->source->task) || !piece_face_cells(piece))
        return (totals){0};
    if (!piece->points.scanner || piece->points.components != 3)
        input_fail(&piece->source->input, "its cells have no points with three coordinates");
    else
        check_rows(piece, &piece->points, piece->point_count);
    totals size = {piece->point_count, .cells = piece_face_cells(piece)};
    for (const cell_list *list = piece->lists; list < piece->lists + 2; list++) {
        const bool is_counted = list->bounds == CELLS_COUNTED;
        if (list->count && !is_counted)
            check_rows(piece, &list->offsets, list->count + (list->bounds == CELLS_BEGIN));
        if (list->count && list->kind == CELLS_TYPED)
            check_rows(piece, &list->types, list->count);
        size.indices += list->indices.count;
        size.triangles += list->indices.count - MIN(list->indices.count, (is_counted ? 3 : 2) * list->count);
    }
    return size;
}

/* Text has as many digits as its writer chose, so only there must the loader be told what the points need. */
static void read_points(reader *reader, uint64_t first, size_t count)
{
    vtk_piece *piece = &reader->piece;
    source *source = piece->source;
    vtk_array *points = &piece->points;
    const bool is_text = points->form == VTK_TEXT;
    entry_batch batch = {reader->before.points + first, count,
                         .rows = piece_read_rows(piece, false, first, count)};
    if (points->type == SCALAR_FLOAT32 && !is_text)
        batch.floats = (const float *)array_read(points, 3 * first, 3 * count).values;
    else
        batch.doubles = array_read_doubles(points, 3 * first, 3 * count);
    source->needs_doubles |= is_text && points->needs_doubles && points->type == SCALAR_FLOAT32;
    for (size_t i = 0; source->decimal && points->type != SCALAR_FLOAT32 && batch.doubles && i < 3 * count;
         i++)
        source->needs_doubles |= (float)batch.doubles[i] != batch.doubles[i];
    if (!task_failed(source->task))
        source->sink->put_entries(source, 0, &batch);
}

/* Of `count` rows that follow `before` others, the runs that begin in this rank's share of them all. */
static share own_runs(const comm *comm, uint64_t all, uint64_t before, uint64_t count, uint64_t step)
{
    const share own = comm_share(comm, all);
    const uint64_t begin = MAX(own.begin, before) - before, end = MAX(own.end, before) - before;
    return (share){MIN(roundup(begin, step), count), MIN(roundup(end, step), count)};
}

static bool has_share(const comm *comm, uint64_t all, uint64_t before, uint64_t count)
{
    const share own = own_runs(comm, all, before, count, 1);
    return own.begin < own.end;
}

static void read_piece(reader *reader, progress_range part)
{
    vtk_piece *piece = &reader->piece;
    task *task = piece->source->task;
    const double middle = part.from + 0.3 * (part.to - part.from);
    share own =
        own_runs(&task->comm, reader->all.points, reader->before.points, piece->point_count, RUN_POINTS);
    for (work_loop at = loop_over(task, own, RUN_POINTS, (progress_range){part.from, middle});
         loop_next(&at);)
        read_points(reader, at.index, at.count);
    reader->cells.first_point = reader->before.points;
    reader->cells.first_key = reader->before.indices;
    uint64_t before = reader->before.cells;
    for (cell_list *list = piece->lists; list < piece->lists + 2; list++) {
        reader->cells.list = list;
        own = own_runs(&task->comm, reader->all.cells, before, list->count, RUN_TRIANGLES);
        for (work_loop at = loop_over(task, own, RUN_TRIANGLES, (progress_range){middle, part.to});
             loop_next(&at);)
            read_cells(&reader->cells, at.index, at.count);
        before += list->count;
        reader->cells.first_key += list->indices.count;
    }
}

static totals add_totals(totals a, totals b)
{
    return (totals){a.points + b.points, a.cells + b.cells, a.indices + b.indices, a.triangles + b.triangles};
}

static void read_shares(reader *reader, const totals *sizes, size_t count)
{
    task *task = reader->piece.source->task;
    for (size_t i = 0; i < count && !task_failed(task); i++) {
        if (has_share(&task->comm, reader->all.points, reader->before.points, sizes[i].points) ||
            has_share(&task->comm, reader->all.cells, reader->before.cells, sizes[i].cells)) {
            if (count > 1)
                open_piece(reader, i, false);
            read_piece(reader, (progress_range){(double)i / (double)count, (double)(i + 1) / (double)count});
        }
        reader->before = add_totals(reader->before, sizes[i]);
    }
    omit_skipped_cells(reader->piece.source, &reader->cells);
}

void read_pieces(source *source, size_t count, piece_opener *open, void *context)
{
    task *task = source->task;
    reader reader = {{source, .wide_labels = json_object()}, open, context, .cells.piece = &reader.piece};
    totals *sizes = ARENA_ZEROED(&task->scratch, totals, count);
    for (size_t i = 0; i < count && !task_failed(task); i++) {
        open_piece(&reader, i, true);
        sizes[i] = measure_piece(&reader.piece);
        reader.all = add_totals(reader.all, sizes[i]);
        source->may_be_empty |= !reader.piece.point_count || reader.piece.ghosts.scanner;
        source->decimal |= sizes[i].cells && reader.piece.points.form == VTK_TEXT;
    }
    source->tables[0].count = reader.all.points;
    if (!task_failed(task) && source->sink->admit(source, reader.all.points, reader.all.triangles))
        read_shares(&reader, sizes, count);
    close_piece(&reader.piece);
    json_decref(reader.piece.wide_labels);
}
