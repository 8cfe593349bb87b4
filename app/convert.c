#include "app/session.h"
#include "app/values.h"
#include <whittle/convert.h>

static int run(session *session)
{
    session_parse(session, NULL);
    whittle_convert_report report = {0};
    const whittle_status status = whittle_convert_files(&session->job, &session->files, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: %s triangles", session->files.output,
                          show_count(report.triangles).text);
    return session_finish(session, status, &report.outcome,
                          json_pack("{sI}", "triangles", (json_int_t)report.triangles));
}

const command convert_command = {
    .name = "convert",
    .summary = "Write a mesh in another format",
    .parser = {.args_doc = "IN... OUT",
               .doc = "Writes a mesh in the format of the output's extension. Several inputs are one mesh. "
                      "Polygons become triangles, and open edges that coincide are welded.\v"
                      "Examples:\n"
                      "  whittle convert scan.obj scan.ply\n"
                      "  mpirun -n 16 whittle convert tiles/*.ply.gz site.h5\n"
                      "  whittle convert survey.ply print.stl --recenter"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS | OPTIONS_RECENTER | OPTIONS_WRITING |
                      OPTIONS_FLATTEN,
    .least_inputs = 1,
    .writes = true,
    .operation = WHITTLE_OPERATION_CONVERT,
    .run = run,
};
