/* Mesh files to a distributed mesh. Everything here is collective. */
#pragma once
#include "io/formats.h"
#include "io/gltf/kept.h"
#include "store/budget.h"
#include <whittle/files.h>

/* Opens `mesh` and fills it from all the inputs, or from the `input_mesh`; the caller closes it and `extras`,
 * after a failure too.
 *
 * Vertices on open edges are welded by position. Faces that name one point twice, and vertices that no
 * face uses, are dropped. A chunk's order is the number of its first face, and its vertices are in order
 * of first use. Faces that come in random order may be regrouped, and are then numbered after the others. */
whittle_status io_read(task *task, const whittle_files *files, distributed_mesh *mesh, extras *extras);

/* The same, but one large file in good order becomes a stream, and `mesh` then has a `source`; see stream.h.
 * If it turns out to be none, the second call reads it, without repeating its warnings. */
whittle_status io_read_or_stream(task *task, const whittle_files *files, uint64_t least_triangles,
                                 distributed_mesh *mesh, extras *extras);
whittle_status io_read_again(task *task, const whittle_files *files, distributed_mesh *mesh, extras *extras);

/* The same as io_read, with all faces in the files' order. */
whittle_status io_read_in_order(task *task, const whittle_files *files, distributed_mesh *mesh,
                                extras *extras);

/* Local. Whether the one input is glTF, and stays a scene in the output. */
bool keeps_scene(const whittle_files *files);

/* The same as io_read_in_order, for such files. Fills `scene`, which the caller closes after a failure too,
 * and which `extras` then points to. Recentring only sets the offset. */
whittle_status io_read_scene(task *task, const whittle_files *files, kept_scene *scene,
                             distributed_mesh *mesh, extras *extras);

/* Likewise, from a reader that needs no file. Messages call it `name`. */
whittle_status io_read_from(task *task, const char *name, format_reader *reader, void *context,
                            distributed_mesh *mesh, extras *extras);

typedef struct input_size {
    mesh_size mesh;
    layout layout;
    double bytes, text_bytes, inflated_bytes; /* of the files: all, those of text, and those of gzip */
    double image_bytes;
    bool has_face_fields; /* a plan clears it unless they get averaged */
    bool is_authored;     /* it is a kept scene that is baked only on demand */
} input_size;

/* Reads only as much of each input as gives its size. `materials` may be NULL; the caller closes them. */
whittle_status io_size(task *task, const whittle_files *files, input_size *size, extras *materials);

/* A refusal for lack of memory or scratch space rests on the files that were read so far. If that is how the
 * task has failed, this checks the budget against all files of the largest of `meshes`. True if they fit
 * after all. It uses comm_recover, so every rank must call it. */
bool io_judge_again(task *task, const whittle_files *const *meshes, size_t count);

/* Local. For messages about all the inputs: "a.ply and 40 more". */
typedef struct input_name {
    char text[WHITTLE_MESSAGE_SIZE / 2];
} input_name;

input_name io_name(const whittle_files *files);
