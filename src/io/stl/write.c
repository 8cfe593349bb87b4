#include "io/chunk_starts.h"
#include "io/omissions.h"
#include "io/output.h"
#include "io/stl/stl.h"
#include "measure/geometry.h"
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { FACETS_A_WRITE = 8192 };

/* Rounding to float may move a vertex by this part of the diagonal. Past a millimetre, in the usual unit,
 * it is also refused wherever recentring would gain much. */
#define LARGEST_RELATIVE_ROUNDING 1e-5
#define LARGEST_AVOIDABLE_ROUNDING 1e-3

void stl_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    if (triangles > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: STL cannot count %" PRIu64 " triangles; write .ply or .h5",
             path, triangles);
    if (!mesh->layout.doubles || mesh->triangles == 0)
        return;
    double farthest = 0;
    for (int axis = 0; axis < 3; axis++)
        farthest = fmax(farthest, fmax(-mesh->bounds.lower[axis], mesh->bounds.upper[axis]));
    const double rounding = ldexp(FLT_EPSILON / 2, ilogb(fmax(farthest, FLT_MIN))),
                 diagonal = box_diagonal(&mesh->bounds);
    if (farthest > FLT_MAX || (farthest <= diagonal && diagonal < FLT_MIN / FLT_EPSILON))
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: coordinates of %g are outside the range of STL's floats; write .ply or .h5", path,
             farthest);
    else if (rounding > LARGEST_RELATIVE_ROUNDING * diagonal ||
             (rounding > LARGEST_AVOIDABLE_ROUNDING && farthest > 2 * diagonal))
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: STL holds floats, which would move vertices by up to %.2g at coordinates of %.7g; "
             "add --recenter, or write .ply, .obj, .glb or .h5",
             path, rounding, farthest);
}

static void encode_facet(const mesh *chunk, size_t face, char *to)
{
    double normal[3];
    face_normal(chunk, face, normal);
    const double length = sqrt(dot3(normal, normal)), scale = length > 0 ? 1 / length : 0;
    float values[4][3];
    for (int axis = 0; axis < 3; axis++) {
        values[0][axis] = (float)(normal[axis] * scale);
        for (size_t corner = 0; corner < 3; corner++)
            values[1 + corner][axis] = (float)corner_position(chunk, face, corner)[axis];
    }
    memcpy(to, values, sizeof values);
    memset(to + sizeof values, 0, STL_FACET_SIZE - sizeof values);
}

typedef struct stl_writer {
    output *output;
    const keyed *starts;
} stl_writer;

static void write_chunk(work_unit *unit, void *context)
{
    const stl_writer *writer = context;
    const mesh *chunk = &unit->mesh;
    arena *arena = unit->scratch;
    char *bytes = ARENA_NEW(arena, char, (size_t)FACETS_A_WRITE *STL_FACET_SIZE);
    for (size_t done = 0; done < chunk->face_count && !arena_failed(arena); done += FACETS_A_WRITE) {
        const size_t step =
            chunk->face_count - done < FACETS_A_WRITE ? chunk->face_count - done : FACETS_A_WRITE;
        for (size_t i = 0; i < step; i++)
            encode_facet(chunk, done + i, bytes + i * STL_FACET_SIZE);
        output_write(writer->output, bytes, step * STL_FACET_SIZE,
                     STL_HEADER_SIZE + (writer->starts[unit->index].value + done) * STL_FACET_SIZE);
    }
}

static void warn_of_losses(task *task, const char *path, const layout *layout, const extras *extras)
{
    json_t *omissions = json_object();
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        omit(omissions, "the attribute %s", at->name);
    if (json_array_size(extras->comments))
        omit(omissions, "comments");
    warn_of_omissions(task, path, omissions);
    json_decref(omissions);
}

void stl_write(task *task, output *output, const stitched_mesh *mesh, const extras *extras)
{
    distributed_mesh *set = mesh->set;
    warn_of_losses(task, output->path, &set->layout, extras);
    stl_writer writer = {output, chunk_starts(set, COUNT_FACES)};
    map_clusters(set, &(cluster_map){write_chunk, &writer, CHUNK_CONSUME, .shows_progress = true});
    /* A title that began with "solid" would make readers take the file for text. */
    char header[STL_HEADER_SIZE] = "Binary STL from whittle";
    const double *moved = extras->offset;
    char note[STL_TITLE_SIZE];
    const int size =
        snprintf(note, sizeof note, "recentred by subtracting %.0f %.0f %.0f", moved[0], moved[1], moved[2]);
    if ((moved[0] != 0 || moved[1] != 0 || moved[2] != 0) && size < STL_TITLE_SIZE)
        memcpy(header, note, (size_t)size + 1);
    const uint32_t count = (uint32_t)set->triangles;
    memcpy(header + STL_TITLE_SIZE, &count, sizeof count);
    if (task->comm.rank == 0)
        output_write(output, header, sizeof header, 0);
}
