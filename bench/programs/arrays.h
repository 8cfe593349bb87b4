/* The quickest way in and out of the PLY files that `whittle generate` writes, for the peers' drivers.
 * It is their own, so that their times do not depend on whittle's reader. Any failure exits. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct arrays {
    size_t vertex_count, triangle_count;
    float *positions;
    uint32_t *indices;
} arrays;

#define ARRAYS_HEADER                                                                                        \
    "element vertex %zu\nproperty float x\nproperty float y\nproperty float z\n"                             \
    "element face %zu\nproperty list uchar int vertex_indices\nend_header"

enum { ARRAYS_FACE_BYTES = 13, ARRAYS_BATCH = 4096 };

static inline void arrays_check(int holds, const char *path)
{
    if (!holds) {
        fprintf(stderr, "%s: cannot be read or written as plain binary PLY\n", path);
        exit(EXIT_FAILURE);
    }
}

static inline arrays arrays_load(const char *path)
{
    FILE *file = fopen(path, "rb");
    arrays_check(file != NULL, path);
    arrays mesh = {0, 0, NULL, NULL};
    while (fscanf(file, ARRAYS_HEADER, &mesh.vertex_count, &mesh.triangle_count) != 2)
        arrays_check(fscanf(file, "%*[^\n]\n") != EOF && !feof(file), path);
    mesh.positions = (float *)malloc(mesh.vertex_count * 12);
    mesh.indices = (uint32_t *)malloc(mesh.triangle_count * 12);
    arrays_check(mesh.positions && mesh.indices && fgetc(file) == '\n', path);
    arrays_check(fread(mesh.positions, 12, mesh.vertex_count, file) == mesh.vertex_count, path);
    size_t done = 0;
    char batch[ARRAYS_BATCH][ARRAYS_FACE_BYTES];
    for (size_t got; (got = fread(batch, ARRAYS_FACE_BYTES, ARRAYS_BATCH, file)) > 0; done += got) {
        arrays_check(done + got <= mesh.triangle_count, path);
        for (size_t face = 0; face < got; face++)
            memcpy(mesh.indices + 3 * (done + face), batch[face] + 1, 12);
    }
    arrays_check(done == mesh.triangle_count, path);
    fclose(file);
    return mesh;
}

static inline void arrays_save(const char *path, const arrays *mesh)
{
    FILE *file = fopen(path, "wb");
    arrays_check(file != NULL, path);
    fprintf(file, "ply\nformat binary_little_endian 1.0\n" ARRAYS_HEADER "\n", mesh->vertex_count,
            mesh->triangle_count);
    fwrite(mesh->positions, 12, mesh->vertex_count, file);
    for (size_t face = 0; face < mesh->triangle_count; face++) {
        fputc_unlocked(3, file);
        fwrite_unlocked(mesh->indices + 3 * face, 12, 1, file);
    }
    arrays_check(!ferror(file) && fclose(file) == 0, path);
}

static inline void arrays_free(arrays *mesh)
{
    free(mesh->positions);
    free(mesh->indices);
}
