#include "app/dry_run.h"
#include "app/values.h"
#include <whittle/estimate.h>

static void print_estimate(const whittle_estimate *estimate)
{
    printf("triangles       %s\n", show_count(estimate->triangles).text);
    printf("least memory    %s on %d rank%s, and %s for each further rank\n",
           show_size(estimate->least_memory).text, estimate->ranks, estimate->ranks == 1 ? "" : "s",
           show_size(estimate->memory_per_rank).text);
    printf("ample memory    %s, with which an orderly file needs no scratch\n",
           show_size(estimate->ample_memory).text);
    printf("budget          %s%s\n", show_size(estimate->budget).text,
           estimate->budget < estimate->least_memory ? ", which may be refused" : "");
    printf("scratch         %s, or up to %s for a file in random order\n", show_size(estimate->scratch).text,
           show_size(estimate->most_scratch).text);
}

int dry_run(session *session)
{
    whittle_estimate estimate;
    whittle_outcome outcome;
    const whittle_status status = whittle_estimate_files(&session->job, &session->files, &estimate, &outcome);
    if (status == WHITTLE_OK)
        print_estimate(&estimate);
    return session_finish(
        session, status, &outcome,
        json_pack("{s{sI sI sI sI sI sI sI}}", "estimate", "triangles", (json_int_t)estimate.triangles,
                  "budget_bytes", (json_int_t)estimate.budget, "least_memory_bytes",
                  (json_int_t)estimate.least_memory, "memory_bytes_per_rank",
                  (json_int_t)estimate.memory_per_rank, "ample_memory_bytes",
                  (json_int_t)estimate.ample_memory, "scratch_bytes", (json_int_t)estimate.scratch,
                  "most_scratch_bytes", (json_int_t)estimate.most_scratch));
}
