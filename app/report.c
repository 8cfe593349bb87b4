#include "app/report.h"
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(const session *session, char *message, const char *cause)
{
    snprintf(message, WHITTLE_MESSAGE_SIZE, "%.900s: cannot write the report: %s", session->report_path,
             cause);
    return false;
}

static bool same_file(const char *first, const char *second)
{
    struct stat a, b;
    return strcmp(first, second) == 0 ||
           (stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

static bool names_a_mesh(const session *session)
{
    const whittle_files *files = &session->files;
    for (size_t i = 0; i < files->input_count; i++)
        if (same_file(session->report_path, files->inputs[i]))
            return true;
    return files->output && same_file(session->report_path, files->output);
}

bool report_check(const session *session, char message[WHITTLE_MESSAGE_SIZE])
{
    if (names_a_mesh(session))
        return refuse(session, message, "it is also one of the meshes");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", session->report_path);
    struct stat found;
    const bool exists = stat(path, &found) == 0;
    if (exists && S_ISDIR(found.st_mode))
        return refuse(session, message, strerror(EISDIR));
    /* Meshes have side files and commands further outputs, but none of them is called .json. */
    const char *extension = strrchr(path, '.');
    if ((!exists || S_ISREG(found.st_mode)) && strncmp(path, "/dev/", 5) != 0 &&
        (!extension || strcasecmp(extension, ".json") != 0))
        return refuse(session, message, "its name must end in .json");
    return access(exists ? path : dirname(path), W_OK) == 0 || refuse(session, message, strerror(errno));
}

static json_t *stages_of(const whittle_outcome *outcome)
{
    json_t *stages = json_array();
    for (const whittle_stage_report *stage = outcome->stages; stage < outcome->stages + outcome->stage_count;
         stage++)
        json_array_append_new(stages, json_pack("{ss sf sf sf sf sf}", "name", stage->name, "seconds",
                                                stage->seconds, "least_busy_seconds", stage->least_busy,
                                                "most_busy_seconds", stage->most_busy, "cpu_seconds",
                                                stage->cpu, "most_cpu_seconds", stage->most_cpu));
    return stages;
}

json_t *report_of(const session *session, const whittle_outcome *outcome, json_t *figures)
{
    json_t *report = json_pack("{ss ss}", "version", WHITTLE_VERSION, "command", session->command->name);
    json_object_update(report, figures);
    json_object_update_new(
        report,
        json_pack("{si sf sf sI sI sI sI sI so}", "ranks", outcome->ranks, "seconds", outcome->seconds,
                  "serial_seconds", outcome->serial_seconds, "peak_bytes", (json_int_t)outcome->peak_bytes,
                  "largest_rank_peak_bytes", (json_int_t)outcome->largest_rank_peak_bytes, "exchanged_bytes",
                  (json_int_t)outcome->exchanged_bytes, "spilled_bytes", (json_int_t)outcome->spilled_bytes,
                  "scratch_bytes", (json_int_t)outcome->scratch_bytes, "stages", stages_of(outcome)));
    if (session->job.checkpoint)
        json_object_set_new(report, "restored_clusters",
                            json_integer((json_int_t)outcome->restored_clusters));
    return report;
}

bool report_write(const session *session, const json_t *report, char message[WHITTLE_MESSAGE_SIZE])
{
    if (names_a_mesh(session)) /* the output did not exist at the first check */
        return refuse(session, message, "it is also one of the meshes");
    return json_dump_file(report, session->report_path, JSON_INDENT(2)) == 0 ||
           refuse(session, message, strerror(errno));
}
