#include "app/dry_run.h"
#include "app/values.h"

whittle_status plan_make(const session *session, whittle_plan *plan)
{
    whittle_plan_options options = session->plan;
    options.ranks_per_node = session->job.threads;
    return whittle_plan_files(&session->job, &session->files, &options, plan);
}

static void print_row(const char *name, uint64_t all, uint64_t on_node, const whittle_plan *plan,
                      const char *remark)
{
    printf("%-16s%s", name, show_size(all).text);
    if (plan->nodes > 1 && all)
        printf(", or %s a node", show_size(on_node).text);
    printf("%s\n", remark);
}

void plan_print(const whittle_plan *plan)
{
    const whittle_estimate *estimate = &plan->estimate;
    const uint64_t nodes = (uint64_t)plan->nodes;
    printf("triangles       %s\n", show_count(estimate->triangles).text);
    printf("machine         %s with %s", show_counted(nodes, "node").text,
           show_counted((uint64_t)plan->ranks_per_node, "rank").text);
    printf(nodes == 1 ? "\n" : " each, %d in all\n", estimate->ranks);
    print_row("budget", estimate->budget, estimate->budget / nodes, plan, "");
    print_row("least memory", estimate->least_memory, plan->least_node_memory, plan, "");
    print_row("ample memory", estimate->ample_memory,
              plan->least_node_memory + (estimate->ample_memory - estimate->least_memory) / nodes, plan,
              "; an orderly file then needs no scratch");
    print_row("scratch", estimate->scratch, estimate->scratch / nodes, plan, "");
    print_row("most scratch", estimate->most_scratch, estimate->most_scratch / nodes, plan,
              "; for a file in random order");
    if (plan->output_bytes)
        printf("output          %s %s, with %s triangles\n", plan->output_is_bound ? "at most" : "about",
               show_size(plan->output_bytes).text, show_count(plan->output_triangles).text);
    printf("time            roughly %s%s\n", show_seconds(plan->seconds).text,
           estimate->ranks > 1 ? ", with a core for each rank" : "");
    printf("\n%s%s\n", *plan->obstacle ? "The job does not fit. " : "The job fits.", plan->obstacle);
}

json_t *plan_json(const whittle_plan *plan)
{
    const whittle_estimate *estimate = &plan->estimate;
    return json_pack(
        "{s{sI sI sI sI sI sI sI sb ss? si si sI sI sI sI sb sf}}", "estimate", "triangles",
        (json_int_t)estimate->triangles, "budget_bytes", (json_int_t)estimate->budget, "least_memory_bytes",
        (json_int_t)estimate->least_memory, "memory_bytes_per_rank", (json_int_t)estimate->memory_per_rank,
        "ample_memory_bytes", (json_int_t)estimate->ample_memory, "scratch_bytes",
        (json_int_t)estimate->scratch, "most_scratch_bytes", (json_int_t)estimate->most_scratch, "fits",
        !*plan->obstacle, "obstacle", *plan->obstacle ? plan->obstacle : NULL, "nodes", plan->nodes, "ranks",
        estimate->ranks, "least_memory_bytes_per_node", (json_int_t)plan->least_node_memory,
        "scratch_bytes_per_node", (json_int_t)(estimate->scratch / (uint64_t)plan->nodes), "output_triangles",
        (json_int_t)plan->output_triangles, "output_bytes", (json_int_t)plan->output_bytes, "output_is_bound",
        plan->output_is_bound, "seconds", plan->seconds);
}
