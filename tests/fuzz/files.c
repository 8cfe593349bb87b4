/* Fuzzes the readers of mesh files, through the loader and on to a writer. The bytes become the file that
 * --file=PATH names; --open=PATH is the mesh that is then read, for files that a mesh refers to. */
#include "load/inputs.h"
#include "load/load.h"
#include "merge/write.h"
#include "mesh/rounding.h"
#include "store/file_range.h"
#include "store/lifetime.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *mesh_path, *output_path;
static int file = -1;
static task alone; /* kept between runs, since mapping its memory costs more than a small file does */

static void require(bool holds, const char *promise)
{
    if (!holds) {
        fprintf(stderr, "broken: %s (%s)\n", promise, alone.error.message);
        abort();
    }
}

static const char *option(int argc, char **argv, const char *name, const char *otherwise)
{
    for (int i = 1; i < argc; i++)
        if (!strncmp(argv[i], name, strlen(name)))
            return argv[i] + strlen(name);
    return otherwise;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *path = option(*argc, *argv, "--file=", "");
    mesh_path = option(*argc, *argv, "--open=", path);
    output_path = option(*argc, *argv, "--write=", NULL);
    file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    require(file >= 0, "--file=PATH can be written");
    task_open(&alone, &(whittle_job){.scratch = "."}, NULL);
    arena_take(&alone.scratch, 1, 1); /* only a mark inside a block lets the sanitizer see what is freed */
    return 0;
}

static void check_chunks(distributed_mesh *set)
{
    for (size_t index = 0; index < chunk_count(set); index++) {
        mesh chunk;
        require(chunk_read(set, chunk_order(set, index), CHUNK_KEEP, &chunk), "a chunk can be read");
        for (size_t corner = 0; corner < 3 * (size_t)chunk.face_count; corner++) {
            require(chunk.corners[corner] < chunk.vertex_count, "corners are in range");
            for (int axis = 0; axis < 3; axis++) {
                const double value = chunk.vertices[chunk.corners[corner]].position[axis];
                require(isfinite(value), "positions are finite");
                require(set->layout.doubles || value == round_to_float(value), "positions fit their type");
            }
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    require(write_range(file, data, size, 0) && ftruncate(file, (off_t)size) == 0, "the input is saved");
    const arena_mark mark = arena_save(&alone.scratch);
    distributed_mesh set = {0};
    extras extras = {0};
    input_list lists[2] = {0};
    alone.input_lists = lists;
    const whittle_files *files =
        inputs_share(&alone, lists, &(whittle_files){.inputs = &mesh_path, .input_count = 1});
    if (!task_failed(&alone) && io_read(&alone, files, &set, &extras) == WHITTLE_OK) {
        check_chunks(&set);
        if (output_path)
            io_write(&alone, output_path, &set, &extras);
    }
    require(alone.error.status != WHITTLE_NO_MEMORY, "a small file asks for little memory");
    distributed_close(&set);
    extras_close(&extras);
    inputs_close(lists);
    arena_restore(&alone.scratch, mark);
    alone.error.status = WHITTLE_OK;
    return 0;
}
