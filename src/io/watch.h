/* Noticing inputs that change while they are read, by their sizes and times of modification. */
#pragma once
#include <whittle/status.h>

struct task;

typedef enum watch_span {
    WATCH_READING, /* until the mesh is in the store, after which a change does no harm */
    WATCH_WRITING, /* for what is copied from the input into the output, such as images */
    WATCH_SPAN_COUNT
} watch_span;

/* Local. Call it before reading the file. Of several calls for a path, the first counts. */
void watch_file(struct task *task, const char *path, watch_span span);

/* Collective. Fails if one of the span's files has changed. That replaces a complaint of bad
 * input, which the change may have caused. */
whittle_status watch_check(struct task *task, watch_span span);

void watch_forget(struct task *task, watch_span span);
