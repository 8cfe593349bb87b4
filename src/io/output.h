/* Outputs that are whole or absent. Ranks write their shares to a temporary file, which takes the output's
 * name only once it is on the disk and all agree. io_write opens and closes the main output; a writer adds
 * its side files. */
#pragma once
#include "store/store.h"
#include <jansson.h>
#include <limits.h>
#include <whittle/files.h>

typedef struct output {
    task *task;
    char path[PATH_MAX];      /* the final name */
    char temporary[PATH_MAX]; /* for a library that opens files itself; it must not unlink or rename it */
    int file;                 /* open for reading and writing on every rank */
    bool nameless;
    const json_t *inputs; /* borrowed; paths that side files may not replace */
    /* These are for the writer of a mesh. */
    const whittle_files *options;    /* borrowed */
    bool keeps_order;                /* of the faces, even where another would draw faster */
    double grid_step;                /* of the grid that the positions lie on, or 0 */
    double rounded_by;               /* the farthest that this has moved a point */
    const double *mesh_steps;        /* the grid's step for each mesh of a kept scene, or NULL */
    const struct affine *scene_move; /* of a kept scene as a whole, or NULL */
    struct output *next;             /* side files */
} output;

/* Local. Fails if `path` is one of `inputs`, an array of paths, under any name. */
void output_spare_inputs(task *task, const char *path, const json_t *inputs);

/* Collective. NULL after a failure. */
output *output_open(task *task, const char *path);

/* Collective. Opens a side file in the folder of `main`, to be closed with it. `name` is a
 * plain file name: one with a slash is refused. NULL after a failure. */
output *output_beside(output *main, const char *name);

/* Collective. Gives the files their names, the main one last, or after any failure on any
 * rank removes them. Accepts NULL. */
whittle_status output_close(task *task, output *main);

/* Removes the files, as after a failure. Every rank calls it, but none waits. Accepts NULL. */
void output_abandon(output *main);

/* Local. False once the task has failed. No byte may be written by two ranks, even in turn: each host's cache
 * reaches the server in its own time. */
bool output_write(output *output, const void *bytes, size_t size, uint64_t offset);

/* Local, once this rank has written all that it will. After the next collective, ranks on other hosts can
 * read that through `temporary`. */
void output_show_writes(output *output);

/* Local, for a side file of many, once this rank has written all that it will. Only rank 0 keeps it open. */
void output_release(output *output);

/* For one rank, before the others write. What nothing writes is then zero. False once the task has failed. */
bool output_set_size(output *output, uint64_t size);

/* Collective. For text, whose sizes are known only once it is made: each rank has put its
 * chunks in `chunks`, to itself, one record a bin, with bin numbers that are unique over all ranks (a chunk's
 * order). Exchanges them, writes them in bin order from `*offset`, and moves that past them on every rank.
 * The caller still destroys the store. */
whittle_status output_write_chunks(output *output, store *chunks, uint64_t *offset);
