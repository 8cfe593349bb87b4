#include "io/vtk/scanner.h"
#include <string.h>
#include <sys/param.h>

enum { BLOCK = 256 << 10, SKIP_STEP = 1024 };

bool scanner_open(scanner *scanner, task *task, const input *input)
{
    *scanner = (struct scanner){task, input, .window = ARENA_NEW(&task->scratch, char, SCANNER_WINDOW + 1)};
    return !task_failed(task);
}

const char *scanner_view(scanner *scanner, uint64_t offset, size_t least, size_t *size)
{
    const uint64_t end = scanner->input->size;
    *size = 0;
    if (offset >= end || task_failed(scanner->task))
        return "";
    if (offset < scanner->begin || MIN(offset + least, end) > scanner->begin + scanner->size) {
        scanner->begin = offset;
        scanner->size = MIN(end - offset, SCANNER_WINDOW);
        scanner->window[scanner->size] = '\0';
        if (!input_read(scanner->input, scanner->window, scanner->size, offset))
            return "";
    }
    *size = scanner->begin + scanner->size - offset;
    return scanner->window + (offset - scanner->begin);
}

/* The byte before `text` is read too. */
static uint32_t count_starts(const char *text, size_t size)
{
    uint32_t count = 0;
    for (const char *at = text; at < text + size; at++)
        count += is_separator(at[-1]) > is_separator(*at);
    return count;
}

/* A word at the file's first byte is never one of an array, and is not counted. */
static uint64_t count_directly(scanner *scanner, uint64_t from, uint64_t to, bool *has_tag)
{
    uint64_t count = 0;
    for (uint64_t at = MAX(from, 1), step = 0; at < to; at += step) {
        size_t size = 0;
        const char *text = scanner_view(scanner, at - 1, 2, &size);
        if (size < 2)
            break;
        step = MIN(size - 1, to - at);
        count += count_starts(text + 1, step);
        if (has_tag && memchr(text + 1, '<', step))
            *has_tag = true;
    }
    return count;
}

static uint64_t block_count(const scanner *scanner)
{
    return scanner->input->size / BLOCK + 1;
}

static void make_index(scanner *scanner)
{
    task *task = scanner->task;
    const uint64_t count = block_count(scanner);
    uint64_t *index = ARENA_ZEROED(&task->scratch, uint64_t, count);
    for (work_loop at = loop_own_share(task, index ? count : 0, 1, NO_PROGRESS); loop_next(&at) && index;) {
        bool has_tag = false;
        const uint64_t words = count_directly(scanner, at.index * BLOCK, (at.index + 1) * BLOCK, &has_tag);
        index[at.index] = 2 * words + has_tag;
    }
    comm_sum(&task->comm, index, count);
    for (uint64_t block = 0, before = 0; index && block < count; block++) {
        const uint64_t own = index[block];
        index[block] = 2 * before + own % 2;
        before += own / 2;
    }
    scanner->index = index;
}

static uint64_t words_before(scanner *scanner, uint64_t offset)
{
    return scanner->index[offset / BLOCK] / 2 + count_directly(scanner, offset / BLOCK * BLOCK, offset, NULL);
}

uint64_t scanner_count(scanner *scanner, uint64_t from, uint64_t to)
{
    if (!scanner->index || to - from <= BLOCK)
        return count_directly(scanner, from, to, NULL);
    const uint64_t before = words_before(scanner, from);
    return words_before(scanner, to) - before;
}

uint64_t scanner_find_tag(scanner *scanner, uint64_t from)
{
    for (uint64_t at = from; at < scanner->input->size && !task_failed(scanner->task);) {
        if (!scanner->index && at - from > BLOCK)
            make_index(scanner);
        if (scanner->index && scanner->index[at / BLOCK] % 2 == 0) {
            at = (at / BLOCK + 1) * BLOCK;
            continue;
        }
        size_t size = 0;
        const char *text = scanner_view(scanner, at, 1, &size), *tag = memchr(text, '<', size);
        if (tag)
            return at + (uint64_t)(tag - text);
        at += size;
    }
    return scanner->input->size;
}

/* Goes to the block that has the word, if that is a later one. */
static void jump(scanner *scanner, uint64_t *from, uint64_t *words)
{
    const uint64_t wanted = words_before(scanner, *from) + *words;
    uint64_t block = *from / BLOCK;
    for (uint64_t end = block_count(scanner); end - block > 1;) {
        const uint64_t middle = (block + end) / 2;
        *(scanner->index[middle] / 2 <= wanted ? &block : &end) = middle;
    }
    if (block * BLOCK > *from) {
        *from = block * BLOCK;
        *words = wanted - scanner->index[block] / 2;
    }
}

static bool is_far(uint64_t words)
{
    return words > BLOCK / 8;
}

uint64_t scanner_skip(scanner *scanner, uint64_t from, uint64_t words)
{
    if (scanner->index && is_far(words) && from < scanner->input->size)
        jump(scanner, &from, &words);
    for (size_t step = SKIP_STEP; from < scanner->input->size && !task_failed(scanner->task);) {
        const uint64_t count = count_directly(scanner, from, from + step, NULL);
        if (count > words && step == 1)
            return from;
        if (count > words) {
            step = 1;
        } else {
            words -= count;
            from += step;
        }
    }
    return scanner->input->size;
}

uint64_t scanner_skip_together(scanner *scanner, uint64_t from, uint64_t words)
{
    if (!scanner->index && is_far(words))
        make_index(scanner);
    return scanner_skip(scanner, from, words);
}
