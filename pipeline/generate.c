#include "io/formats.h"
#include "io/output.h"
#include "load/generate/atlas_images.h"
#include "load/generate/surface.h"
#include "load/load.h"
#include "mesh/hash.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <whittle/generate.h>

/* Beyond this, neighbours come too close for float positions. */
#define MOST_TRIANGLES UINT64_C(100000000000)

enum { VERTEX_BYTES = 3 * sizeof(float), FACE_BYTES = 1 + 3 * sizeof(uint32_t) };

typedef struct generator {
    task *task;
    lattice lattice;
    const scan *scan;   /* if set, it stands in for the lattice */
    const atlas *atlas; /* of the scan, or NULL */
    uint64_t vertex_count, face_count, tile_count;
    uint64_t seed;
    layout layout;
    distributed_mesh *chunks; /* tiles go either here, */
    output *ply;              /* or straight to the file */
    uint64_t header_bytes;
} generator;

static bool make_tile(const generator *generator, const tile *tile, arena *arena, mesh *chunk)
{
    const uint32_t row = (uint32_t)tile->width + 1, rows = (uint32_t)tile->height + 1;
    if (!mesh_allocate(chunk, &generator->layout, row * rows, 2 * (row - 1) * (rows - 1), arena))
        return false;
    vertex *vertex = chunk->vertices;
    for (int32_t v = 0; v <= tile->height; v++)
        for (int32_t u = 0; u <= tile->width; u++) {
            int32_t place[3];
            const uint64_t number = lattice_point(&generator->lattice, tile, u, v, place);
            const bool boundary = u == 0 || v == 0 || u == tile->width || v == tile->height;
            *vertex++ =
                (struct vertex){{place[0], place[1], place[2]}, number | (boundary ? VERTEX_SHARED : 0)};
        }
    SIMD_PICK(surface_place)(&generator->lattice, generator->seed, chunk->vertices, chunk->vertex_count);

    /* Random diagonals give vertices from four to eight neighbours, as a scan has. */
    local_index *corners = chunk->corners;
    uint64_t dice = hash_mix(generator->seed) + tile->first_face;
    for (uint32_t v = 0; v + 1 < rows; v++)
        for (local_index a = v * row; a < v * row + row - 1; a++, corners += 6) {
            const local_index b = a + 1, c = b + row, d = a + row, other = hash_mix(dice++) & 1;
            memcpy(corners, (local_index[]){a, b, c - other, a + other, c, d}, 6 * sizeof *corners);
        }
    return true;
}

/* Writes the chunk's vertices that have the `count` numbers from `first`. */
static void write_vertices(const generator *generator, const mesh *chunk, uint64_t first, uint64_t count,
                           arena *arena)
{
    float *run = ARENA_NEW(arena, float, 3 * count);
    if (!run)
        return;
    for (const vertex *at = chunk->vertices; at < chunk->vertices + chunk->vertex_count; at++)
        for (uint64_t axis = 0, place = vertex_id(at) - first; axis < 3 && place < count; axis++)
            run[3 * place + axis] = (float)at->position[axis];
    output_write(generator->ply, run, count * VERTEX_BYTES, generator->header_bytes + first * VERTEX_BYTES);
}

/* A lattice's tile owns one run of numbers, and at most a few strays along its bottom and right. */
static void write_strays(const generator *generator, const tile *tile, const mesh *chunk, arena *arena)
{
    for (int32_t v = 0; v <= tile->height; v++)
        for (int32_t u = v ? tile->width : 0; u <= tile->width; u++) {
            const mesh stray = {.vertices = &chunk->vertices[v * (tile->width + 1) + u], .vertex_count = 1};
            if (lattice_owns(&generator->lattice, tile, u, v))
                write_vertices(generator, &stray, vertex_id(stray.vertices), 1, arena);
        }
}

static uint64_t face_offset(const generator *generator, uint64_t face)
{
    return generator->header_bytes + generator->vertex_count * VERTEX_BYTES + face * FACE_BYTES;
}

static void write_faces(const generator *generator, const mesh *chunk, uint64_t first, arena *arena)
{
    char *bytes = arena_take(arena, chunk->face_count, FACE_BYTES);
    if (!bytes)
        return;
    for (size_t face = 0; face < chunk->face_count; face++) {
        bytes[face * FACE_BYTES] = 3;
        for (size_t corner = 0; corner < 3; corner++) {
            const uint32_t number = (uint32_t)chunk->vertices[chunk->corners[3 * face + corner]].tag;
            memcpy(bytes + face * FACE_BYTES + 1 + corner * sizeof number, &number, sizeof number);
        }
    }
    output_write(generator->ply, bytes, (size_t)chunk->face_count * FACE_BYTES,
                 face_offset(generator, first));
}

static void emit_chunk(const generator *generator, const mesh *chunk, tile_start start, uint64_t owned,
                       arena *arena)
{
    if (generator->chunks) {
        chunk_add(generator->chunks, start.face, chunk);
    } else {
        write_vertices(generator, chunk, start.vertex, owned, arena);
        write_faces(generator, chunk, start.face, arena);
    }
}

static void emit_lattice_tile(const generator *generator, uint64_t index, arena *arena)
{
    const tile tile = lattice_tile(&generator->lattice, index);
    mesh chunk;
    if (!make_tile(generator, &tile, arena, &chunk))
        return;
    emit_chunk(generator, &chunk, (tile_start){tile.first_face / 2, tile.first_face}, chunk.face_count / 2,
               arena);
    if (generator->ply)
        write_strays(generator, &tile, &chunk, arena);
}

static void emit_scan_tile(const generator *generator, uint64_t index, arena *arena)
{
    const tile_start start = scan_tile_start(generator->scan, index),
                     end = scan_tile_start(generator->scan, index + 1);
    scan_tile tile;
    if (generator->atlas ? atlas_make_tile(generator->atlas, index, arena, &tile.mesh)
                         : scan_make_tile(generator->scan, index, &generator->layout, arena, &tile))
        emit_chunk(generator, &tile.mesh, start, end.vertex - start.vertex, arena);
}

static void make_tiles(const generator *generator, double until)
{
    task *task = generator->task;
    progress_stage(task, "generate", until);
    const share own = comm_share(task, generator->tile_count);
    for (uint64_t index = own.begin;
         index < own.end && progress_step(task, index - own.begin, own.end - own.begin); index++) {
        const arena_mark mark = arena_save(&task->scratch);
        (generator->scan ? emit_scan_tile : emit_lattice_tile)(generator, index, &task->scratch);
        arena_restore(&task->scratch, mark);
    }
}

/* Every number is known beforehand, so PLY needs neither the store nor stitching. */
static void stream_ply(generator *generator, const char *path)
{
    task *task = generator->task;
    if (generator->vertex_count > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: PLY cannot number %" PRIu64 " vertices; .h5 can", path,
             generator->vertex_count);
    if (collective_status(task) != WHITTLE_OK || !(generator->ply = output_open(task, path)))
        return;
    char header[256];
    generator->header_bytes = (uint64_t)snprintf(
        header, sizeof header,
        "ply\nformat binary_little_endian 1.0\nelement vertex %" PRIu64
        "\nproperty float x\nproperty float y\n"
        "property float z\nelement face %" PRIu64 "\nproperty list uchar %s vertex_indices\nend_header\n",
        generator->vertex_count, generator->face_count, generator->vertex_count > INT32_MAX ? "uint" : "int");
    if (task->rank == 0) {
        const uint64_t size = face_offset(generator, generator->face_count);
        if (fallocate(generator->ply->file, 0, 0, (off_t)size) != 0 && errno != EOPNOTSUPP)
            fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot write %" PRIu64 " bytes: %m", path, size);
        output_write(generator->ply, header, generator->header_bytes, 0);
    }
    if (collective_status(task) == WHITTLE_OK)
        make_tiles(generator, 1);
    output_close(task, generator->ply);
}

static void write_through_store(generator *generator, const char *path)
{
    task *task = generator->task;
    distributed_mesh chunks;
    atlas_images images = {0};
    distributed_open(&chunks, task, generator->atlas ? &generator->atlas->layout : &generator->layout);
    generator->chunks = &chunks;
    if (io_check_fit(task, path, &chunks, generator->face_count) == WHITTLE_OK && generator->atlas) {
        progress_stage(task, "texture", 0.7);
        atlas_images_paint(&images, task, generator->atlas, path);
    }
    if (!task_failed(task))
        make_tiles(generator, generator->atlas ? 0.8 : 0.5);
    if (distributed_seal(&chunks) == WHITTLE_OK) {
        progress_stage(task, "write", 1);
        io_write(task, path, &chunks, &images.extras);
    }
    generator->chunks = NULL;
    atlas_images_close(&images, task);
    distributed_close(&chunks);
}

static void write_mesh(generator *generator, const char *path, whittle_generate_report *report)
{
    report->triangles = generator->face_count;
    report->vertices = generator->vertex_count;
    (path_has_extension(path, ".ply") && !generator->atlas ? stream_ply : write_through_store)(generator,
                                                                                               path);
}

static void generate_lattice(task *task, const char *path, const whittle_generate_options *options,
                             whittle_generate_report *report)
{
    const lattice lattice = lattice_fit(options->shape == WHITTLE_SHAPE_BODY, options->triangles);
    generator generator = {.task = task,
                           .lattice = lattice,
                           .vertex_count = lattice.vertex_count,
                           .face_count = lattice.face_count,
                           .tile_count = lattice.tile_count,
                           .seed = options->seed};
    write_mesh(&generator, path, report);
}

static void generate_scan(task *task, const char *path, const whittle_generate_options *options,
                          whittle_generate_report *report)
{
    const bool textured = options->texels && !path_has_extension(path, ".stl");
    if (options->texels && !textured)
        task_warn(task, "%s: STL cannot hold textures, so none are made", path);
    scan scan;
    atlas atlas;
    progress_stage(task, "plan", 0.15);
    if (scan_plan(&scan, task, options->triangles, options->seed) != WHITTLE_OK)
        return;
    if (textured) {
        progress_stage(task, "plan", 0.25);
        if (atlas_plan(&atlas, task, &scan, options->texels) != WHITTLE_OK)
            return;
    }
    generator generator = {.task = task,
                           .scan = &scan,
                           .atlas = textured ? &atlas : NULL,
                           .vertex_count = scan.vertex_count,
                           .face_count = scan.face_count,
                           .tile_count = scan.plan.tile_count};
    write_mesh(&generator, path, report);
}

whittle_status whittle_generate_file(const whittle_job *job, const char *output,
                                     const whittle_generate_options *options, whittle_generate_report *report)
{
    task task;
    task_open(&task, job);
    whittle_generate_report unwanted;
    report = report ? report : &unwanted;
    *report = (whittle_generate_report){0};
    const bool is_scan = options->shape == WHITTLE_SHAPE_SCAN;
    const uint64_t least = is_scan ? LEAST_SCAN_TRIANGLES : 1;
    if (options->triangles < least || options->triangles > MOST_TRIANGLES)
        fail(&task.error, WHITTLE_BAD_OPTIONS,
             "cannot generate %" PRIu64 " triangles; the limits are %" PRIu64 " and 100G", options->triangles,
             least);
    if (collective_status(&task) == WHITTLE_OK &&
        io_check_output(&task, &(whittle_files){.output = output}) == WHITTLE_OK)
        (is_scan ? generate_scan : generate_lattice)(&task, output, options, report);
    return task_close(&task, &report->outcome);
}
