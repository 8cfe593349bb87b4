/* Numbers and names from the glTF 2.0 specification. */
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <strings.h>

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
enum { GL_POINTS, GL_TRIANGLES = 4, GL_TRIANGLE_STRIP, GL_TRIANGLE_FAN };
enum { GL_ARRAY_BUFFER = 34962, GL_ELEMENT_ARRAY_BUFFER };

#define EXTENSION_DRACO "KHR_draco_mesh_compression"
#define EXTENSION_MESHOPT "KHR_meshopt_compression"
#define EXTENSION_OLDER_MESHOPT "EXT_meshopt_compression"
#define EXTENSION_INSTANCING "EXT_mesh_gpu_instancing"
#define EXTENSION_QUANTIZATION "KHR_mesh_quantization"
#define EXTENSION_TEXTURE_TRANSFORM "KHR_texture_transform"
#define EXTENSION_UNLIT "KHR_materials_unlit"
#define EXTENSION_RTC "CESIUM_RTC"

/* Whether `_NAME` holds the ids by which 3D Tiles tell features apart. They are one float each. */
static inline bool is_feature_id(const char *name)
{
    return !strcasecmp(name, "batchid") || !strncasecmp(name, "feature_id", sizeof "feature_id" - 1);
}

/* glTF's default material is solid metal, so faces that have none get this new object, as the last material.
 * Reading takes it for none again. */
static inline json_t *gltf_matte_material(void)
{
    return json_pack("{ss s{sf}}", "name", "no material", "pbrMetallicRoughness", "metallicFactor", 0.0);
}
