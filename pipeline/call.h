/* Running a public function on the job's ranks. */
#pragma once
#include "load/load.h"
#include "mesh/version.h"

/* Its arguments, which all threads share. Those that it lacks are 0. */
typedef struct call {
    const whittle_job *job;
    const whittle_files *files;
    const void *options;
    void *result;           /* beside the report; only the caller's rank may write to it */
    uint64_t work_bytes;    /* that the inputs do not show, as bytes of mesh to read */
    size_t report_size;     /* a report starts with its whittle_outcome */
    size_t further_reports; /* in an array with the first */
    const whittle_files *second_mesh;
    bool gives_meshes; /* the files may have `output_meshes`, one for each report */
} call;

/* The call's inputs are now all files; arrays, in or out, have ARRAYS_NAME for a path.
 * `report` is the rank's own, and all zeroes at first. */
typedef void call_body(task *task, const call *call, void *report);

/* Collective. Checks the versions of the job, the files and their meshes. `report` may be NULL. */
whittle_status run_call(call_body *body, call call, void *report);
#define RUN_CALL(body, report, ...)                                                                          \
    run_call(body, (call){__VA_ARGS__, .report_size = sizeof *(report)}, report)
