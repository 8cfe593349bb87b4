#include "io/vtk/cells.h"
#include "io/polygon.h"
#include "io/vtk/data.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* From vtkCellType.h and vtkDataSetAttributes.h. */
enum {
    POLY_LINE = 4,
    TRIANGLE,
    STRIP,
    POLYGON,
    PIXEL,
    QUAD,
    QUADRATIC_EDGE = 21,
    CUBIC_LINE = 35,
    LAGRANGE_CURVE = 68
};
enum { DUPLICATE_CELL = 1, HIDDEN_CELL = 32 };

/* Cells whose points are not in the order of their outline, as the triangles that they become. */
typedef struct cell_shape {
    uint64_t type;
    uint32_t points;
    const char *triangles; /* three digits each */
} cell_shape;

static const cell_shape SHAPES[] = {
    {PIXEL, 4, "013032"},
    {22, 6, "035314542345"},             /* quadratic triangle */
    {23, 8, "047154265376456467"},       /* quadratic quadrilateral */
    {28, 9, "048418158528268638378708"}, /* biquadratic quadrilateral */
    {34, 7, "036316146426256506"},       /* biquadratic triangle */
};

/* Gathers faces, and hands them over whenever a run is full. */
typedef struct run_builder {
    cell_reader *reader;
    uint64_t key;
    size_t face_count, corner_count, width;
    uint64_t *corners;
    uint32_t *sizes, *narrow;
    attribute_word *rows;
} run_builder;

typedef struct cell {
    const uint64_t *indices;
    size_t size;
    uint64_t key;
    const attribute_word *row;
} cell;

static void flush(run_builder *builder)
{
    const cell_reader *reader = builder->reader;
    source *source = reader->piece->source;
    const uint64_t points = reader->piece->point_count;
    const bool is_narrow = source->tables[0].count <= UINT32_MAX;
    for (size_t i = 0; i < builder->corner_count; i++) {
        if (builder->corners[i] >= points) {
            input_fail(&source->input, "a cell has the index %" PRId64 ", but there are %" PRIu64 " points",
                       (int64_t)builder->corners[i], points);
            break;
        }
        builder->narrow[i] = (uint32_t)(builder->corners[i] += reader->first_point);
    }
    source->sink->put_faces(
        source, &(face_run){builder->key, builder->face_count,
                            builder->corner_count > 3 * builder->face_count ? builder->sizes : NULL,
                            is_narrow ? builder->narrow : NULL, is_narrow ? NULL : builder->corners,
                            .face_rows = builder->width ? builder->rows : NULL});
    builder->face_count = builder->corner_count = 0;
}

/* Room for the corners of the cell's face of that number. */
static inline uint64_t *add_face(run_builder *builder, const cell *cell, size_t number, size_t size)
{
    if (builder->corner_count + size > RUN_CORNERS)
        flush(builder);
    if (!builder->face_count)
        builder->key = cell->key + number;
    if (cell->row)
        memcpy(builder->rows + builder->face_count * builder->width, cell->row,
               builder->width * sizeof *cell->row);
    builder->sizes[builder->face_count++] = (uint32_t)size;
    builder->corner_count += size;
    return builder->corners + builder->corner_count - size;
}

static void add_strip(run_builder *builder, const cell *cell)
{
    for (size_t i = 0; i + 2 < cell->size; i++) {
        uint64_t *corners = add_face(builder, cell, i, 3);
        corners[0] = cell->indices[i + i % 2];
        corners[1] = cell->indices[i + 1 - i % 2];
        corners[2] = cell->indices[i + 2];
    }
}

static bool add_shape(run_builder *builder, const cell *cell, uint64_t type)
{
    const input *input = &builder->reader->piece->source->input;
    for (const cell_shape *shape = SHAPES; shape < SHAPES + sizeof SHAPES / sizeof *SHAPES; shape++) {
        if (shape->type != type)
            continue;
        if (cell->size != shape->points)
            return input_fail(input, "a cell of type %" PRIu64 " has %zu points, not %u", type, cell->size,
                              shape->points);
        for (size_t i = 0; shape->triangles[3 * i]; i++) {
            uint64_t *corners = add_face(builder, cell, i, 3);
            for (size_t corner = 0; corner < 3; corner++)
                corners[corner] = cell->indices[shape->triangles[3 * i + corner] - '0'];
        }
        return true;
    }
    return input_fail(input,
                      "it has cells of VTK's type %" PRId64 ", which are volumes or of a high order; whittle "
                      "reads surfaces, such as ParaView's Extract Surface makes",
                      (int64_t)type);
}

static inline bool add_cell(run_builder *builder, const cell *cell, uint64_t type)
{
    const bool is_polygon = type == POLYGON || type == TRIANGLE || type == QUAD;
    if (is_polygon && cell->size == 3)
        memcpy(add_face(builder, cell, 0, 3), cell->indices, sizeof(uint64_t[3]));
    else if (type <= POLY_LINE || type == QUADRATIC_EDGE || type == CUBIC_LINE || type == LAGRANGE_CURVE)
        builder->reader->skipped[SKIPPED_LINES]++;
    else if (!is_polygon && type != STRIP)
        return add_shape(builder, cell, type);
    else if (cell->size < 3)
        builder->reader->skipped[SKIPPED_SHORT]++;
    else if (type == STRIP)
        add_strip(builder, cell);
    else if (cell->size <= POLYGON_MAX_CORNERS)
        memcpy(add_face(builder, cell, 0, cell->size), cell->indices, cell->size * sizeof *cell->indices);
    else
        return input_fail(&builder->reader->piece->source->input,
                          "a polygon has %zu corners, past the limit of %d", cell->size, POLYGON_MAX_CORNERS);
    return true;
}

/* Only the cells before it tell where a counted cell begins, so a rank walks the list up to its share. */
static bool walk_counts(task *task, cell_list *list, uint64_t first, size_t count, uint64_t *starts)
{
    const arena_mark mark = arena_save(&task->scratch);
    while (list->next_cell < first + count && progress_step(task, PROGRESS_UNCHANGED, 1)) {
        const uint64_t begin = list->next_index, total = list->indices.count;
        if (begin >= total)
            return array_fail(&list->indices, "ends before its last cell");
        const size_t size = MIN(total - begin, RUN_CORNERS / 4);
        const uint64_t *values = array_read_longs(&list->indices, begin, size);
        for (; values && list->next_index < begin + size && list->next_cell < first + count;
             list->next_cell++) {
            if (list->next_cell >= first)
                starts[list->next_cell - first] = list->next_index;
            list->next_index += 1 + MIN(values[list->next_index - begin], total);
        }
        arena_restore(&task->scratch, mark);
    }
    starts[count] = list->next_index;
    if (list->next_cell == list->count && list->next_index < list->indices.count)
        array_fail(&list->indices, "goes on after cell %" PRIu64 ", which its count says is the last",
                   list->count);
    return !task_failed(task);
}

static bool is_taken_as_uniform(const cell_reader *reader)
{
    const cell_list *list = reader->list;
    return list->bounds == CELLS_COUNTED && reader->piece->source->may_guess &&
           list->indices.count % list->count == 0 && list->indices.count >= list->count &&
           list->indices.count / list->count <= POLYGON_MAX_CORNERS;
}

static bool read_offsets(cell_list *list, uint64_t first, size_t count, uint64_t *starts)
{
    const uint64_t first_end = first + (list->bounds == CELLS_BEGIN);
    const bool knows_start = !first_end || (first && first == list->next_cell);
    const uint64_t *offsets =
        array_read_longs(&list->offsets, first_end - !knows_start, count + !knows_start);
    if (!offsets)
        return false;
    starts[0] = first ? list->next_index : 0;
    memcpy(starts + knows_start, offsets, (count + !knows_start) * sizeof *offsets);
    list->next_cell = first + count;
    list->next_index = starts[count];
    return true;
}

/* Where each cell begins among the indices, and where the last ends. NULL on failure. */
static const uint64_t *find_starts(const cell_reader *reader, uint64_t first, size_t count)
{
    task *task = reader->piece->source->task;
    cell_list *list = reader->list;
    uint64_t *starts = ARENA_ZEROED(&task->scratch, uint64_t, count + 1);
    const bool is_uniform = is_taken_as_uniform(reader);
    for (size_t i = 0; starts && is_uniform && i <= count; i++)
        starts[i] = (first + i) * (list->indices.count / list->count);
    if (!starts ||
        !(is_uniform || (list->bounds == CELLS_COUNTED ? walk_counts(task, list, first, count, starts)
                                                       : read_offsets(list, first, count, starts))))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (starts[i + 1] < starts[i] || starts[i + 1] > list->indices.count) {
            array_fail(&list->indices, "does not hold cell %" PRIu64 ", by its offset or count", first + i);
            return NULL;
        }
    return starts;
}

/* Neighbouring cells of a list, with what is known of each. */
typedef struct cell_group {
    const uint64_t *starts, *types, *ghosts; /* the last two may be NULL */
    const attribute_word *rows;
    bool has_ghost_levels; /* as files before VTK 6.3 have, in place of bits */
} cell_group;

static bool is_ghost(cell_reader *reader, const cell_group *group, size_t index)
{
    const uint64_t bits = group->has_ghost_levels ? group->ghosts[index] > 0 : group->ghosts[index];
    if (bits & (DUPLICATE_CELL | HIDDEN_CELL))
        reader->skipped[bits & DUPLICATE_CELL ? SKIPPED_GHOSTS : SKIPPED_HIDDEN]++;
    return bits & (DUPLICATE_CELL | HIDDEN_CELL);
}

static bool add_cells(run_builder *builder, const cell_group *group, size_t begin, size_t end)
{
    cell_reader *reader = builder->reader;
    source *source = reader->piece->source;
    cell_list *list = reader->list;
    const uint64_t *starts = group->starts;
    const uint64_t *indices = array_read_longs(&list->indices, starts[begin], starts[end] - starts[begin]);
    const size_t counted = list->bounds == CELLS_COUNTED;
    for (size_t i = begin; indices && counted && i < end; i++)
        if (indices[starts[i] - starts[begin]] != starts[i + 1] - starts[i] - 1) {
            source->guessed_wrong = source->may_guess;
            return array_fail(&list->indices, "has cells of several sizes");
        }
    for (size_t i = begin; indices && i < end; i++) {
        const cell cell = {indices + (starts[i] - starts[begin]) + counted,
                           starts[i + 1] - starts[i] - counted, reader->first_key + starts[i],
                           group->rows ? group->rows + i * builder->width : NULL};
        const uint64_t type = group->types ? group->types[i] : list->kind == CELLS_STRIPS ? STRIP : POLYGON;
        if (!(group->ghosts && is_ghost(reader, group, i)) && !add_cell(builder, &cell, type))
            return false;
    }
    return !task_failed(source->task);
}

void read_cells(cell_reader *reader, uint64_t first, size_t count)
{
    vtk_piece *piece = reader->piece;
    cell_list *list = reader->list;
    arena *scratch = &piece->source->task->scratch;
    const size_t width = piece->source->face_layout.width;
    cell_group group = {.starts = find_starts(reader, first, count),
                        .has_ghost_levels = !strcasecmp(piece->ghosts.name, "vtkGhostLevels")};
    group.types = list->kind == CELLS_TYPED ? array_read_longs(&list->types, first, count) : NULL;
    group.ghosts =
        piece->ghosts.scanner ? array_read_longs(&piece->ghosts, list->first_cell + first, count) : NULL;
    group.rows = piece_read_rows(piece, true, list->first_cell + first, count);
    run_builder builder = {reader, .width = width, .corners = ARENA_NEW(scratch, uint64_t, RUN_CORNERS)};
    builder.sizes = ARENA_NEW(scratch, uint32_t, RUN_TRIANGLES);
    builder.narrow = ARENA_NEW(scratch, uint32_t, RUN_CORNERS);
    builder.rows = ARENA_NEW(scratch, attribute_word, RUN_TRIANGLES * width);
    const arena_mark mark = arena_save(scratch);
    for (size_t begin = 0, end = 0; group.starts && begin < count && !arena_failed(scratch); begin = end) {
        while (end < count && group.starts[end + 1] - group.starts[begin] <= VTK_MAX_CELL)
            end++;
        if (end == begin)
            input_fail(&piece->source->input, "a cell has more points than the limit of %d", VTK_MAX_CELL);
        else
            add_cells(&builder, &group, begin, end);
        arena_restore(scratch, mark);
    }
    if (!arena_failed(scratch))
        flush(&builder);
}

void omit_skipped_cells(source *source, cell_reader *reader)
{
    static const char *const names[SKIPPED_KINDS] = {VTK_LINES, "faces of fewer than three corners",
                                                     "ghost cells", "hidden cells"};
    comm_max(&source->task->comm, reader->skipped, SKIPPED_KINDS);
    for (int kind = 0; kind < SKIPPED_KINDS; kind++) /* among several inputs, another has the ghosts' faces */
        if (reader->skipped[kind] && (kind != SKIPPED_GHOSTS || source->files->input_count == 1))
            omit(source->omissions, "%s", names[kind]);
}
