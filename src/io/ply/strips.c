/* Triangle strips: lists of indices in which -1 ends a strip. The triangles' winding alternates. */
#include "io/ply/body.h"

typedef struct strip {
    uint64_t restart;     /* -1, as the file's type has it */
    uint64_t length;      /* so far */
    uint64_t previous[2]; /* the last two indices */
    uint64_t *corners;    /* of the triangles made */
    size_t face_count;
} strip;

static uint64_t restart_mark(number_type type)
{
    return type == SCALAR_UINT32 ? UINT32_MAX : UINT64_MAX;
}

static void extend(strip *strip, const uint64_t *indices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        strip->length = indices[i] == strip->restart ? 0 : strip->length + 1;
        if (strip->length >= 3) {
            uint64_t *face = strip->corners + 3 * strip->face_count++;
            face[0] = strip->previous[strip->length % 2 == 0];
            face[1] = strip->previous[strip->length % 2 == 1];
            face[2] = indices[i];
        }
        strip->previous[0] = strip->previous[1];
        strip->previous[1] = indices[i];
    }
}

static void put_triangles(source *source, const strip *strip, uint64_t key)
{
    source->sink->put_faces(source, &(face_run){key, strip->face_count, .long_indices = strip->corners});
}

void put_strip_rows(source *source, const value_column *column, size_t row_count, uint64_t key)
{
    arena *scratch = &source->task->scratch;
    const size_t count = column->count * column->length;
    uint64_t *indices = ARENA_NEW(scratch, uint64_t, count);
    strip strip = {restart_mark(column->type), .corners = ARENA_NEW(scratch, uint64_t, 3 * count)};
    if (arena_failed(scratch))
        return;
    column_to_longs(column, indices);
    for (size_t row = 0; row < row_count; row++) {
        const uint32_t length = row_length(column, row);
        strip.length = 0;
        extend(&strip, indices, length);
        indices += length;
    }
    put_triangles(source, &strip, key);
}

/* One stretch of RUN_TRIANGLES indices, or the fewer at the list's end. Returns their number. */
static size_t read_stretch(const ply_body *body, const ply_row_groups *groups, uint64_t stretch, char *bytes,
                           uint64_t *indices)
{
    const number_type type = groups->element->properties->type;
    const uint64_t first = stretch * RUN_TRIANGLES, left = groups->list_length - first;
    const value_column column = {
        bytes, left < RUN_TRIANGLES ? left : RUN_TRIANGLES, number_size(type), 1, type, NULL};
    if (!input_read(&body->source->input, bytes, column.count * column.stride,
                    groups->list_offset + first * column.stride))
        return 0;
    if (body->header->swapped)
        column_swap_bytes(&column);
    column_to_longs(&column, indices);
    return column.count;
}

void put_strip_list(const ply_body *body, const ply_row_groups *groups, uint64_t first_key)
{
    task *task = body->source->task;
    char *bytes = arena_take(&task->scratch, RUN_TRIANGLES, sizeof(uint64_t));
    uint64_t *indices = ARENA_NEW(&task->scratch, uint64_t, RUN_TRIANGLES);
    strip strip = {restart_mark(groups->element->properties->type),
                   .corners = ARENA_NEW(&task->scratch, uint64_t, RUN_CORNERS)};
    const share own = comm_share(&task->comm, (groups->list_length + RUN_TRIANGLES - 1) / RUN_TRIANGLES);

    /* The winding of the first triangle follows from where its strip began. */
    uint64_t stretch = own.begin;
    for (bool restarts = own.begin == own.end; !restarts && stretch > 0 && !task_failed(task);)
        for (size_t i = read_stretch(body, groups, --stretch, bytes, indices); i-- > 0;)
            restarts |= indices[i] == strip.restart;

    for (; stretch < own.end && progress_step(task, stretch, own.end); stretch++) {
        strip.face_count = 0;
        extend(&strip, indices, read_stretch(body, groups, stretch, bytes, indices));
        if (stretch >= own.begin)
            put_triangles(body->source, &strip, first_key + stretch);
    }
}
