/* The loop over one rank's share of the tiles. */
#pragma once
#include "store/progress.h"

typedef void share_work(const void *context, uint64_t index, arena *scratch);

/* Shows progress, stops after a failure, and gives back what each call has taken from `scratch`. */
static inline void for_own_share(task *task, uint64_t count, share_work *work, const void *context)
{
    const share own = comm_share(&task->comm, count);
    const arena_mark mark = arena_save(&task->scratch);
    for (uint64_t done = 0; own.begin + done < own.end && progress_step(task, done, own.end - own.begin);
         done++) {
        work(context, own.begin + done, &task->scratch);
        arena_restore(&task->scratch, mark);
    }
}
