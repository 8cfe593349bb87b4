#include "mesh/error.h"
#include <stdarg.h>
#include <stdio.h>

whittle_status fail(error_info *error, whittle_status status, const char *format, ...)
{
    if (error->status == WHITTLE_OK) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
        error->status = status;
    }
    return error->status;
}
