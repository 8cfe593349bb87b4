/* The first thing that went wrong, in words for the user. */
#pragma once
#include <whittle/status.h>

typedef struct error_info {
    whittle_status status;
    char message[WHITTLE_MESSAGE_SIZE];
} error_info;

/* Records a failure unless one is recorded already, since later ones usually follow from it.
 * Returns the recorded status. */
whittle_status fail(error_info *error, whittle_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
