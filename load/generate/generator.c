#include "load/generate/generator.h"
#include "load/generate/surface.h"
#include "mesh/hash.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { VERTEX_BYTES = 3 * sizeof(float), FACE_BYTES = 1 + 3 * sizeof(uint32_t) };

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
    uint64_t counter = hash_mix(generator->seed) + tile->first_face;
    for (uint32_t v = 0; v + 1 < rows; v++)
        for (local_index a = v * row; a < v * row + row - 1; a++, corners += 6) {
            const local_index b = a + 1, c = b + row, d = a + row, other = hash_mix(counter++) & 1;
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

/* A lattice's tile owns one run of numbers, and at most a few more along its bottom and right. */
static void write_edge_vertices(const generator *generator, const tile *tile, const mesh *chunk, arena *arena)
{
    for (int32_t v = 0; v <= tile->height; v++)
        for (int32_t u = v ? tile->width : 0; u <= tile->width; u++) {
            const mesh single = {.vertices = &chunk->vertices[v * (tile->width + 1) + u], .vertex_count = 1};
            if (lattice_owns(&generator->lattice, tile, u, v))
                write_vertices(generator, &single, vertex_id(single.vertices), 1, arena);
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
        write_edge_vertices(generator, &tile, &chunk, arena);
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

void make_tiles(const generator *generator, double until)
{
    progress_stage(generator->task, "generate", until);
    for (work_loop tile = loop_own_share(generator->task, generator->tile_count, 1, WHOLE_STAGE);
         loop_next(&tile);)
        (generator->scan ? emit_scan_tile : emit_lattice_tile)(generator, tile.index,
                                                               &generator->task->scratch);
}

void stream_ply(generator *generator, const char *path)
{
    task *task = generator->task;
    if (generator->vertex_count > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: PLY cannot number %" PRIu64 " vertices; .h5 can", path,
             generator->vertex_count);
    if (task_failed(task) || !(generator->ply = output_open(task, path)))
        return;
    char header[256];
    generator->header_bytes = (uint64_t)snprintf(
        header, sizeof header,
        "ply\nformat binary_little_endian 1.0\nelement vertex %" PRIu64
        "\nproperty float x\nproperty float y\n"
        "property float z\nelement face %" PRIu64 "\nproperty list uchar %s vertex_indices\nend_header\n",
        generator->vertex_count, generator->face_count, generator->vertex_count > INT32_MAX ? "uint" : "int");
    if (task->comm.rank == 0) {
        const uint64_t size = face_offset(generator, generator->face_count);
        if (fallocate(generator->ply->file, 0, 0, (off_t)size) != 0 && errno != EOPNOTSUPP)
            fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot write %" PRIu64 " bytes: %m", path, size);
        output_write(generator->ply, header, generator->header_bytes, 0);
    }
    if (collective_status(&task->comm) == WHITTLE_OK)
        make_tiles(generator, 1);
    output_close(task, generator->ply);
}
