/* The first thing that went wrong, in words for the user. */
#pragma once
#include <whittle/status.h>

typedef struct fault {
    whittle_status status;
    char message[WHITTLE_MESSAGE_SIZE];
} fault;

/* Records a failure unless one is recorded already, since later ones are its echoes.
 * Returns the recorded status. */
whittle_status fail(fault *fault, whittle_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
