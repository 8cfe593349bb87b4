#include "io/image/decode.h"
#include "io/image/codec.h"
#include "io/images.h"
#include "store/progress.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *mime;
    void (*decode)(decoding *decoding);
} DECODERS[] = {{"image/jpeg", decode_jpeg},
                {"image/png", decode_png},
                {"image/webp", decode_webp},
                {"image/tiff", decode_tiff}};

bool decoding_problem(decoding *decoding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!decoding->problem->text[0])
        vsnprintf(decoding->problem->text, sizeof decoding->problem->text, format, arguments);
    va_end(arguments);
    return false;
}

size_t decoding_read(decoding *decoding, void *to, size_t most)
{
    const uint64_t end = decoding->bytes->size,
                   left = decoding->position < end ? end - decoding->position : 0;
    const size_t size = left < most ? left : most;
    if (!size || !progress_step(decoding->task, PROGRESS_UNCHANGED, 1) ||
        !span_read(decoding->bytes, decoding->position, size, to, &decoding->task->error))
        return 0;
    decoding->position += size;
    return size;
}

bool decoding_goes_on(decoding *decoding)
{
    const image_info *info = &decoding->info;
    if (!info->width || !info->height)
        return decoding_problem(decoding, "is empty");
    if (decoding->is_probe)
        return false;
    if (!image_is_within_limits(info) || decoding->reduction > info->most_reduction)
        return decoding_problem(decoding, "is not of the size that was expected");
    return !task_failed(decoding->task);
}

bool decoding_give_row(decoding *decoding, const uint8_t *row)
{
    enum { ROWS_PER_STEP = 256 };
    if (decoding->take)
        decoding->take(decoding->context, row);
    return ++decoding->rows_done % ROWS_PER_STEP ? !task_failed(decoding->task)
                                                 : progress_step(decoding->task, PROGRESS_UNCHANGED, 1);
}

static bool run(decoding *decoding)
{
    const arena_mark mark = arena_save(&decoding->task->scratch);
    const char *mime = image_type_of(decoding->task, decoding->bytes);
    size_t format = 0;
    while (format < sizeof DECODERS / sizeof *DECODERS && strcmp(DECODERS[format].mime, mime) != 0)
        format++;
    decoding->problem->text[0] = '\0';
    if (format == sizeof DECODERS / sizeof *DECODERS)
        decoding_problem(decoding, "is of a type that whittle cannot decode (%s)",
                         mime[0] ? mime : "unknown");
    else if (!task_failed(decoding->task))
        DECODERS[format].decode(decoding);
    arena_restore(&decoding->task->scratch, mark);
    return !task_failed(decoding->task) && !decoding->problem->text[0];
}

bool image_probe(task *task, const span *bytes, image_info *info, image_problem *problem)
{
    decoding probe = {task, bytes, .is_probe = true, .problem = problem};
    const bool is_read = run(&probe);
    *info = is_read ? probe.info : (image_info){0};
    return is_read;
}

bool image_decode(task *task, const span *bytes, unsigned reduction, image_row_taker *take, void *context,
                  image_problem *problem)
{
    return run(&(decoding){task, bytes, .reduction = reduction, take, context, problem});
}

bool image_verify(task *task, const span *bytes, image_problem *problem)
{
    image_info info;
    return image_probe(task, bytes, &info, problem) &&
           image_decode(task, bytes, info.most_reduction, NULL, NULL, problem);
}
