#include "mesh/fault.h"
#include <stdarg.h>
#include <stdio.h>

whittle_status fail(fault *fault, whittle_status status, const char *format, ...)
{
    if (fault->status == WHITTLE_OK) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(fault->message, sizeof fault->message, format, arguments);
        va_end(arguments);
        fault->status = status;
    }
    return fault->status;
}
