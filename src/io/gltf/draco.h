/* A C face for the Draco decoder. */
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

/* Both are false unless the mesh has exactly `count` of them. `type` is a scalar_type. */
bool draco_copy_corners(const draco_mesh *mesh, uint32_t *to, uint64_t count);
bool draco_copy_values(const draco_mesh *mesh, uint64_t id, unsigned type, uint32_t width, void *to,
                       uint64_t count);

#ifdef __cplusplus
}
#endif
