/* Noticing inputs that change while they are read, by their sizes and times of modification. Each rank
 * compares with what it saw itself: hosts may have copies of their own, with other times. */
#pragma once
#include "store/progress.h"

/* Local. Call it before reading the file. Of several calls for a path, the first counts. */
void watch_file(task *task, const char *path, watch_span span);

/* Collective. Fails if one of the span's files has changed. Otherwise WATCH_READING ends here. */
whittle_status watch_check(task *task, watch_span span);

/* Collective, also after a failure. A changed file is reported in place of bad input, which the change
 * may have caused. */
void watch_close(task *task);
