#include "io/formats.h"
#include "io/io.h"
#include "io/output.h"
#include "mesh/hash.h"
#include "pipeline/generate/surface.h"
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
    team *team;
    lattice lattice;
    uint64_t seed;
    layout layout;
    piece_set *pieces; /* tiles go either here, */
    output *ply;       /* or straight to the file */
    uint64_t header_bytes;
} generator;

static bool make_tile(const generator *generator, const tile *tile, arena *arena, mesh *piece)
{
    const uint32_t row = (uint32_t)tile->width + 1, rows = (uint32_t)tile->height + 1;
    if (!mesh_allocate(piece, &generator->layout, row * rows, 2 * (row - 1) * (rows - 1), arena))
        return false;
    vertex *vertex = piece->vertices;
    for (int32_t v = 0; v <= tile->height; v++)
        for (int32_t u = 0; u <= tile->width; u++) {
            int32_t place[3];
            const uint64_t number = lattice_point(&generator->lattice, tile, u, v, place);
            const bool rim = u == 0 || v == 0 || u == tile->width || v == tile->height;
            *vertex++ = (struct vertex){{place[0], place[1], place[2]}, number | (rim ? VERTEX_SHARED : 0)};
        }
    LANES_PICK(surface_place)(&generator->lattice, generator->seed, piece->vertices, piece->vertex_count);

    /* Random diagonals give vertices from four to eight neighbours, as a scan has. */
    local_index *corners = piece->corners;
    uint64_t dice = hash_mix(generator->seed) + tile->first_face;
    for (uint32_t v = 0; v + 1 < rows; v++)
        for (local_index a = v * row; a < v * row + row - 1; a++, corners += 6) {
            const local_index b = a + 1, c = b + row, d = a + row, other = hash_mix(dice++) & 1;
            memcpy(corners, (local_index[]){a, b, c - other, a + other, c, d}, 6 * sizeof *corners);
        }
    return true;
}

static void write_vertices(const generator *generator, const tile *tile, const mesh *piece, arena *arena)
{
    /* A tile owns one run of numbers, and at most a few strays. */
    float *run = ARENA_NEW(arena, float, 3 * (size_t)piece->vertex_count);
    const uint64_t first = tile->first_face / 2, count = piece->face_count / 2;
    const vertex *vertex = piece->vertices;
    for (int32_t v = 0; v <= tile->height && !arena_failed(arena); v++)
        for (int32_t u = 0; u <= tile->width; u++, vertex++) {
            const float position[] = {(float)vertex->position[0], (float)vertex->position[1],
                                      (float)vertex->position[2]};
            const uint64_t number = vertex_id(vertex);
            if (number - first < count)
                memcpy(run + 3 * (number - first), position, VERTEX_BYTES);
            else if (lattice_owns(&generator->lattice, tile, u, v))
                output_write(generator->ply, position, VERTEX_BYTES,
                             generator->header_bytes + number * VERTEX_BYTES);
        }
    if (!arena_failed(arena))
        output_write(generator->ply, run, count * VERTEX_BYTES,
                     generator->header_bytes + first * VERTEX_BYTES);
}

static uint64_t face_offset(const generator *generator, uint64_t face)
{
    return generator->header_bytes + generator->lattice.vertex_count * VERTEX_BYTES + face * FACE_BYTES;
}

static void write_faces(const generator *generator, const tile *tile, const mesh *piece, arena *arena)
{
    char *bytes = arena_take(arena, piece->face_count, FACE_BYTES);
    if (!bytes)
        return;
    for (size_t face = 0; face < piece->face_count; face++) {
        bytes[face * FACE_BYTES] = 3;
        for (size_t corner = 0; corner < 3; corner++) {
            const uint32_t number = (uint32_t)piece->vertices[piece->corners[3 * face + corner]].tag;
            memcpy(bytes + face * FACE_BYTES + 1 + corner * sizeof number, &number, sizeof number);
        }
    }
    output_write(generator->ply, bytes, (size_t)piece->face_count * FACE_BYTES,
                 face_offset(generator, tile->first_face));
}

static void make_tiles(const generator *generator, double until)
{
    team *team = generator->team;
    progress_stage(team, "generate", until);
    const share own = team_share(team, generator->lattice.tile_count);
    for (uint64_t index = own.begin;
         index < own.end && progress_step(team, index - own.begin, own.end - own.begin); index++) {
        const arena_mark mark = arena_save(&team->scratch);
        const tile tile = lattice_tile(&generator->lattice, index);
        mesh piece;
        const bool made = make_tile(generator, &tile, &team->scratch, &piece);
        if (made && generator->pieces) {
            pieces_add(generator->pieces, tile.first_face, &piece);
        } else if (made) {
            write_vertices(generator, &tile, &piece, &team->scratch);
            write_faces(generator, &tile, &piece, &team->scratch);
        }
        arena_restore(&team->scratch, mark);
    }
}

/* The lattice knows every number beforehand, so PLY needs neither the store nor stitching. */
static void stream_ply(generator *generator, const char *path)
{
    team *team = generator->team;
    const lattice *lattice = &generator->lattice;
    if (lattice->vertex_count > UINT32_MAX)
        fail(&team->fault, WHITTLE_BAD_OPTIONS, "%s: PLY cannot number %" PRIu64 " vertices; .h5 can", path,
             lattice->vertex_count);
    if (team_agree(team) != WHITTLE_OK || !(generator->ply = output_open(team, path)))
        return;
    char header[256];
    generator->header_bytes = (uint64_t)snprintf(
        header, sizeof header,
        "ply\nformat binary_little_endian 1.0\nelement vertex %" PRIu64
        "\nproperty float x\nproperty float y\n"
        "property float z\nelement face %" PRIu64 "\nproperty list uchar %s vertex_indices\nend_header\n",
        lattice->vertex_count, lattice->face_count, lattice->vertex_count > INT32_MAX ? "uint" : "int");
    if (team->rank == 0) {
        const uint64_t size = face_offset(generator, lattice->face_count);
        if (fallocate(generator->ply->file, 0, 0, (off_t)size) != 0 && errno != EOPNOTSUPP)
            fail(&team->fault, WHITTLE_IO_FAILED, "%s: cannot write %" PRIu64 " bytes: %m", path, size);
        output_write(generator->ply, header, generator->header_bytes, 0);
    }
    if (team_agree(team) == WHITTLE_OK)
        make_tiles(generator, 1);
    output_close(team, generator->ply);
}

static void write_through_store(generator *generator, const char *path)
{
    team *team = generator->team;
    piece_set pieces;
    pieces_open(&pieces, team, &generator->layout);
    generator->pieces = &pieces;
    if (io_check_fit(team, path, &pieces, generator->lattice.face_count) == WHITTLE_OK)
        make_tiles(generator, 0.5);
    if (pieces_seal(&pieces) == WHITTLE_OK) {
        progress_stage(team, "write", 1);
        io_write(team, path, &pieces, NULL);
    }
    generator->pieces = NULL;
    pieces_close(&pieces);
}

whittle_status whittle_generate_file(const whittle_job *job, const char *output,
                                     const whittle_generate_options *options, whittle_generate_report *report)
{
    team team;
    team_open(&team, job);
    whittle_generate_report unwanted;
    report = report ? report : &unwanted;
    *report = (whittle_generate_report){0};
    if (options->triangles < 1 || options->triangles > MOST_TRIANGLES)
        fail(&team.fault, WHITTLE_BAD_OPTIONS,
             "cannot generate %" PRIu64 " triangles; the limits are 1 and 100G", options->triangles);
    if (team_agree(&team) == WHITTLE_OK &&
        io_check_output(&team, &(whittle_files){.output = output}) == WHITTLE_OK) {
        generator generator = {.team = &team,
                               .lattice =
                                   lattice_fit(options->shape == WHITTLE_SHAPE_BODY, options->triangles),
                               .seed = options->seed};
        report->triangles = generator.lattice.face_count;
        report->vertices = generator.lattice.vertex_count;
        (path_has_extension(output, ".ply") ? stream_ply : write_through_store)(&generator, output);
    }
    return team_close(&team, &report->outcome);
}
