/* A C interface to the Draco decoder and encoder. */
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

typedef enum draco_role { DRACO_OTHER, DRACO_POSITION, DRACO_NORMAL, DRACO_COLOR, DRACO_TEXCOORD } draco_role;

typedef struct draco_array {
    const void *values; /* for each vertex and then one more, which counts only for their range */
    uint32_t width;
    draco_role role;
    int bits;      /* 0 keeps the floats as they are */
    unsigned type; /* a scalar_type */
    bool normalized;
} draco_array;

typedef struct draco_source {
    const draco_array *arrays; /* the positions first; each one's id is its index */
    uint32_t array_count, vertex_count, face_count;
    const uint32_t *corners;
    const uint32_t *points; /* for each vertex, the first of its point */
    bool keeps_order;       /* of the faces, which compresses less */
} draco_source;

typedef struct draco_stream {
    void *bytes; /* for the caller to free; NULL on failure */
    size_t size;
    uint32_t vertex_count, face_count; /* once decoded */
} draco_stream;

draco_stream draco_encode(const draco_source *source);

#ifdef __cplusplus
}
#endif
