/* Finding where the rows of each element lie, with every rank searching a part of the file. */
#include "io/ply/body.h"
#include <inttypes.h>
#include <strings.h>

enum {
    GROUP_SIZE = 512 << 10,
    TRAILING_BYTES = 2, /* some writers end a binary file with a line end */
    TRIAL_STARTS = 1024,
    TRIAL_ROWS = 32
};

static bool has_lists(const ply_element *element)
{
    for (uint32_t i = 0; i < element->property_count; i++)
        if (element->properties[i].is_list)
            return true;
    return false;
}

static bool is_wanted(const ply_element *element)
{
    for (uint32_t i = 0; i < element->property_count; i++)
        if (element->properties[i].wanted)
            return true;
    return false;
}

static uint64_t row_size(const ply_element *element, const uint32_t *lengths)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < element->property_count; i++) {
        const ply_property *property = &element->properties[i];
        size += (property->is_list ? number_size(property->length_type) : 0) +
                (lengths ? lengths[i] : 1) * number_size(property->type);
    }
    return size;
}

/* The rows that start in one stretch of GROUP_SIZE bytes. */
typedef struct row_span {
    uint64_t begin, end, row_count;
} row_span;

#define UNKNOWN UINT64_MAX

typedef struct indexer {
    const input *input;
    const ply_element *element;
    bool swapped;
    char *bytes; /* GROUP_SIZE + PLY_MAX_ROW */
} indexer;

/* Reads what fits of `size` bytes, and gives their end. */
static const char *load(const indexer *indexer, uint64_t offset, uint64_t size)
{
    size = size < indexer->input->size - offset ? size : indexer->input->size - offset;
    return indexer->bytes + (input_read(indexer->input, indexer->bytes, size, offset) ? size : 0);
}

/* Up to `most` rows from `begin` that start before `limit`. It stops early at a damaged row. */
static row_span walk_rows(const indexer *indexer, uint64_t begin, uint64_t limit, uint64_t most)
{
    row_span walked = {begin, begin, 0};
    for (uint64_t tail = 4096; walked.end < limit && walked.row_count < most && tail <= PLY_MAX_ROW;
         tail *= 256) {
        const char *at = indexer->bytes, *end = load(indexer, walked.end, limit - walked.end + tail);
        for (const char *next; walked.end < limit && walked.row_count < most &&
                               (next = ply_skip_row(indexer->element, indexer->swapped, at, end, NULL));
             at = next, walked.row_count++)
            walked.end += (uint64_t)(next - at);
    }
    return walked;
}

/* The first place from which a number of rows have lists that faces usually have. */
static uint64_t guess_row_start(const indexer *indexer, uint64_t offset)
{
    const ply_element *element = indexer->element;
    const char *end = load(indexer, offset, GROUP_SIZE / 8);
    uint32_t lengths[PLY_MAX_PROPERTIES];
    for (const char *start = indexer->bytes; start < indexer->bytes + TRIAL_STARTS && start < end; start++) {
        const char *at = start;
        for (int row = 0; at && row < TRIAL_ROWS; row++) {
            at = ply_skip_row(element, indexer->swapped, at, end, lengths);
            for (uint32_t i = 0; at && i < element->property_count; i++)
                if (element->properties[i].is_list &&
                    (lengths[i] > 64 || (element->properties[i].wanted && lengths[i] < 3)))
                    at = NULL;
        }
        if (at)
            return offset + (uint64_t)(start - indexer->bytes);
    }
    return UNKNOWN;
}

/* Collective. Each rank walks its share of the stretches from a guessed start. NULL after a failure. */
static const row_span *guess_spans(task *task, const indexer *indexer, uint64_t offset, uint64_t stretches)
{
    const share own = comm_share(&task->comm, stretches);
    row_span *spans = ARENA_NEW(&task->scratch, row_span, own.end - own.begin);
    uint64_t begin = own.begin ? UNKNOWN : offset;
    for (uint64_t i = own.begin; i < own.end && !task_failed(task); i++) {
        const uint64_t limit = offset + (i + 1) * GROUP_SIZE;
        begin = begin == UNKNOWN ? guess_row_start(indexer, limit - GROUP_SIZE) : begin;
        const row_span found =
            begin == UNKNOWN ? (row_span){.begin = UNKNOWN} : walk_rows(indexer, begin, limit, UINT64_MAX);
        spans[i - own.begin] = found;
        begin = found.end >= limit ? found.end : UNKNOWN;
    }
    size_t count = 0;
    return comm_gather(&task->comm, spans, spans ? own.end - own.begin : 0, sizeof *spans, &task->scratch,
                       &count);
}

/* Rows of varying size. A guess counts only if it starts where the rows before it end; else it is redone. */
static void index_rows(task *task, const indexer *indexer, uint64_t *offset, ply_row_groups *groups)
{
    const ply_element *element = indexer->element;
    const uint64_t start = *offset, stretches = (indexer->input->size - start) / GROUP_SIZE + 1;
    const bool together = task->comm.size > 1 && element->count > RUN_TRIANGLES;
    const row_span *guesses = together ? guess_spans(task, indexer, start, stretches) : NULL;
    groups->items = ARENA_NEW(&task->scratch, ply_row_group, stretches);
    for (uint64_t row = 0; row < element->count && !task_failed(task);) {
        const uint64_t i = (*offset - start) / GROUP_SIZE, limit = start + (i + 1) * GROUP_SIZE;
        const uint64_t left = element->count - row;
        const row_span found = guesses && guesses[i].begin == *offset && guesses[i].row_count <= left
                                   ? guesses[i]
                                   : walk_rows(indexer, *offset, limit, left);
        if (found.end < limit && found.row_count < left) {
            if (indexer->input->size - found.end <= PLY_MAX_ROW)
                ply_fail_truncated(indexer->input, element);
            input_fail(indexer->input,
                       "row %" PRIu64 " of '%.40s' is damaged, or longer than the limit of %d bytes",
                       row + found.row_count, element->name, PLY_MAX_ROW);
            return;
        }
        groups->items[groups->count++] =
            (ply_row_group){row, *offset, (uint32_t)(found.end - *offset), (uint32_t)found.row_count};
        row += found.row_count;
        *offset = found.end;
    }
}

static void cut_alike_rows(task *task, const input *input, uint64_t *offset, ply_row_groups *groups)
{
    const ply_element *element = groups->element;
    const uint64_t size = row_size(element, groups->lengths), begin = *offset;
    if (element->count > (input->size - begin) / size) {
        ply_fail_truncated(input, element);
        return;
    }
    *offset += element->count * size;
    uint64_t step = has_lists(element) ? RUN_TRIANGLES : 32768;
    while (step > 1 && step * size > 2 * (uint64_t)GROUP_SIZE)
        step /= 2;
    if (is_wanted(element))
        groups->items = ARENA_NEW(&task->scratch, ply_row_group, element->count / step + 1);
    for (uint64_t row = 0; groups->items && row < element->count; row += step) {
        const uint64_t rows = element->count - row < step ? element->count - row : step;
        groups->items[groups->count++] =
            (ply_row_group){row, begin + row * size, (uint32_t)(rows * size), (uint32_t)rows};
    }
}

/* Whether the file's size is what it would be if every row were like the first. Reading checks each row. */
static bool seem_alike(const ply_body *body, const indexer *indexer, uint64_t offset, uint32_t *lengths)
{
    const ply_element *element = indexer->element;
    if (!body->source->may_guess || !is_wanted(element) ||
        !ply_skip_row(element, indexer->swapped, indexer->bytes, load(indexer, offset, 4096), lengths))
        return false;
    uint64_t left = indexer->input->size - offset;
    for (const ply_element *at = element; at < body->header->elements + body->header->element_count; at++) {
        const uint64_t size = row_size(at, at == element ? lengths : NULL);
        if ((at != element && at->count && has_lists(at)) || (size && at->count > left / size))
            return false;
        left -= at->count * size;
    }
    return left <= TRAILING_BYTES;
}

/* Strips are usually written as one row, which is most of the file. */
static void find_one_list(const indexer *indexer, uint64_t *offset, ply_row_groups *groups)
{
    const ply_property *list = indexer->element->properties;
    const size_t length_size = number_size(list->length_type), size = number_size(list->type);
    const bool has_length = load(indexer, *offset, length_size) == indexer->bytes + length_size;
    const double length = has_length ? number_at(indexer->bytes, list->length_type, indexer->swapped) : -1;
    groups->list_offset = *offset + length_size;
    if (!(length >= 0 && length * (double)size <= (double)(indexer->input->size - groups->list_offset))) {
        ply_fail_truncated(indexer->input, indexer->element);
        return;
    }
    groups->list_length = (uint64_t)length;
    *offset = groups->list_offset + groups->list_length * size;
}

static void find_binary_groups(const ply_body *body, ply_row_groups *all)
{
    task *task = body->source->task;
    indexer indexer = {&body->source->input, .swapped = body->header->swapped,
                       .bytes = ARENA_NEW(&task->scratch, char, GROUP_SIZE + PLY_MAX_ROW)};
    uint64_t offset = body->header->size;
    for (ply_row_groups *groups = all; groups < all + body->header->element_count; groups++) {
        const ply_element *element = indexer.element = groups->element;
        if (!element->count || !element->property_count)
            continue;
        uint32_t *lengths = ARENA_NEW(&task->scratch, uint32_t, element->property_count);
        if (task_failed(task))
            return;
        for (uint32_t i = 0; i < element->property_count; i++)
            lengths[i] = 1;
        if (element->count == 1 && element->property_count == 1 && has_lists(element) &&
            strcasecmp(element->name, "face") != 0) {
            find_one_list(&indexer, &offset, groups);
            continue;
        }
        const bool alike = !has_lists(element) || seem_alike(body, &indexer, offset, lengths);
        if (task_failed(task))
            return;
        groups->lengths = alike ? lengths : NULL;
        if (alike)
            cut_alike_rows(task, indexer.input, &offset, groups);
        else
            index_rows(task, &indexer, &offset, groups);
    }
    if (!task_failed(task) && indexer.input->size - offset > TRAILING_BYTES)
        task_warn(task, "%s: %" PRIu64 " bytes follow the last row that the header counts",
                  indexer.input->path, indexer.input->size - offset);
}

/* Collective. The number of lines that hold a word, in each block. NULL after a failure. */
static const uint32_t *count_text_rows(const ply_body *body, size_t *block_count)
{
    task *task = body->source->task;
    const share own = comm_share(&task->comm, text_block_count(&body->text));
    uint32_t *counts = ARENA_ZEROED(&task->scratch, uint32_t, own.end - own.begin);
    text_block block;
    for (work_loop at = loop_over(task, own, 1, NO_PROGRESS); loop_next(&at);)
        if (text_read_block(&body->text, at.index, &task->scratch, &block))
            counts[at.index - own.begin] = text_count_rows(&block);
    return comm_gather(&task->comm, counts, counts ? own.end - own.begin : 0, sizeof *counts, &task->scratch,
                       block_count);
}

static void find_text_groups(const ply_body *body, ply_row_groups *all)
{
    task *task = body->source->task;
    size_t block_count = 0, block = 0;
    const uint32_t *counts = count_text_rows(body, &block_count);
    ply_row_group *next = ARENA_NEW(&task->scratch, ply_row_group, block_count + PLY_MAX_ELEMENTS);
    if (task_failed(task))
        return;
    uint32_t taken = 0; /* of the block's rows */
    for (ply_row_groups *groups = all; groups < all + body->header->element_count; groups++) {
        const uint64_t count = groups->element->property_count ? groups->element->count : 0;
        groups->items = next;
        for (uint64_t row = 0; row < count;) {
            for (; block < block_count && taken == counts[block]; taken = 0)
                block++;
            if (block == block_count) {
                ply_fail_truncated(body->text.input, groups->element);
                return;
            }
            const uint32_t rows =
                count - row < counts[block] - taken ? (uint32_t)(count - row) : counts[block] - taken;
            *next++ = (ply_row_group){row, block, taken, rows};
            groups->count++;
            row += rows;
            taken += rows;
        }
    }
    uint64_t left = 0;
    for (; block < block_count; block++, taken = 0)
        left += counts[block] - taken;
    if (left)
        task_warn(task, "%s: %" PRIu64 " lines follow the last row that the header counts",
                  body->text.input->path, left);
}

whittle_status ply_find_groups(ply_body *body, ply_row_groups *groups)
{
    for (uint32_t i = 0; i < body->header->element_count; i++)
        groups[i] = (ply_row_groups){.element = &body->header->elements[i]};
    if (body->header->ascii) {
        text_open(&body->text, &body->source->input, body->header->size, false);
        find_text_groups(body, groups);
    } else {
        find_binary_groups(body, groups);
    }
    return body->source->task->error.status;
}
