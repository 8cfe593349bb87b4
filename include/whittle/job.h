/* What every operation shares: where it runs, what it may use, and what it reports. */
#ifndef WHITTLE_JOB_H
#define WHITTLE_JOB_H

#include "status.h"
#include <stdbool.h>
#include <stdint.h>

/* `fraction` estimates how much of the whole operation is done. Return false to cancel it. */
typedef bool whittle_progress_callback(void *context, const char *stage, double fraction);
typedef void whittle_warning_callback(void *context, const char *message);

/* All zeroes, or a NULL job, gives the defaults: threads of this process, which never touch MPI.
 *
 * A call that takes a job is collective: with a communicator, all its ranks make the call with equal
 * arguments, and get the same status and report. Without one, a single thread makes it. Callbacks run only on
 * the threads that made the call. No pointer is kept, and every report may be NULL. */
typedef struct whittle_job {
    const void *communicator;            /* points to an MPI_Comm; or NULL */
    uint64_t memory;                     /* resident bytes over all ranks; 0 for the default */
    const char *scratch;                 /* the folder for what does not fit; NULL for the default */
    whittle_progress_callback *progress; /* called in every process; may be NULL */
    whittle_warning_callback *warning;   /* called on rank 0; may be NULL */
    void *context;                       /* handed to both callbacks */
    /* A folder that all ranks share, or NULL. Simplifying files and building a hierarchy save their progress
     * there, and resume what a cancelled or failed call has left. A success removes its files. */
    const char *checkpoint;
    int threads; /* the ranks, without a communicator; 0 for one a core, or fewer for a small job */
    const void *fortran_communicator; /* in place of `communicator`: points to a Fortran handle; or NULL */
    uint64_t version, reserved[16];
} whittle_job;

WHITTLE_API whittle_job whittle_job_defaults(void);

enum { WHITTLE_MAX_STAGES = 16 };

typedef struct whittle_stage_report {
    const char *name;             /* static text; a stage that recurs is summed under one name */
    double seconds;               /* wall time on the slowest rank */
    double least_busy, most_busy; /* over the ranks, the seconds not spent waiting for others */
    double cpu, most_cpu;         /* processor seconds, waiting aside: the ranks' sum, and the largest */
} whittle_stage_report;

/* How an operation went. It is the same on every rank. */
typedef struct whittle_outcome {
    char message[WHITTLE_MESSAGE_SIZE]; /* after a failure, the file and the cause */
    int ranks;
    double seconds;
    double serial_seconds; /* of processor time, on work that every rank repeats or one does alone */
    uint64_t peak_bytes, largest_rank_peak_bytes; /* resident size: the processes' sum, and the largest */
    uint64_t exchanged_bytes, spilled_bytes;
    uint64_t scratch_bytes;     /* the sum of the scratch files' largest sizes */
    uint64_t restored_clusters; /* taken from a checkpoint, and so not made again */
    int stage_count;
    whittle_stage_report stages[WHITTLE_MAX_STAGES];
    uint64_t reserved[16];
} whittle_outcome;

#endif
