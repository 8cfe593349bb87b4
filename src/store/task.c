#include "store/task.h"
#include <stdarg.h>
#include <stdio.h>

void task_warn(task *task, const char *format, ...)
{
    if (task->comm.rank != 0 || !task->job.warning)
        return;
    char message[WHITTLE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    task->job.warning(task->job.context, message);
}
