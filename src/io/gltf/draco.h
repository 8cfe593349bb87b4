/* A C interface to the Draco decoder. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct draco_mesh draco_mesh;

/* NULL if the bytes are no Draco mesh. */
draco_mesh *draco_open(const void *bytes, size_t size);
void draco_close(draco_mesh *mesh);

uint64_t draco_vertex_count(const draco_mesh *mesh);
uint64_t draco_corner_count(const draco_mesh *mesh);

void draco_copy_corners(const draco_mesh *mesh, uint32_t *to);
/* False if there is no such attribute, or it does not convert. `type` is a scalar_type. */
bool draco_copy_values(const draco_mesh *mesh, uint64_t id, unsigned type, uint32_t width, void *to);

#ifdef __cplusplus
}
#endif
