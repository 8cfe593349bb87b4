/* Numbers and names from the glTF 2.0 specification. */
#pragma once
#include <stdint.h>

enum { GLB_MAGIC = 0x46546c67, GLB_JSON = 0x4e4f534a, GLB_BIN = 0x004e4942 };

typedef struct glb_chunk {
    uint32_t size, type;
} glb_chunk;

typedef struct glb_header {
    uint32_t magic, version, size;
    glb_chunk json;
} glb_header;

/* Up to GL_FLOAT they are in the order of scalar_type. */
enum { GL_BYTE = 5120, GL_UNSIGNED_SHORT = 5123, GL_INT, GL_UNSIGNED_INT, GL_FLOAT };
enum { GL_TRIANGLES = 4, GL_TRIANGLE_STRIP, GL_TRIANGLE_FAN };
enum { GL_ARRAY_BUFFER = 34962, GL_ELEMENT_ARRAY_BUFFER };

#define EXTENSION_DRACO "KHR_draco_mesh_compression"
#define EXTENSION_MESHOPT "EXT_meshopt_compression"
#define EXTENSION_INSTANCING "EXT_mesh_gpu_instancing"
#define EXTENSION_QUANTIZATION "KHR_mesh_quantization"
#define EXTENSION_TEXTURE_TRANSFORM "KHR_texture_transform"
#define EXTENSION_RTC "CESIUM_RTC"
