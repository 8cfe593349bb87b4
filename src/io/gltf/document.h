/* An open glTF file: its JSON, and where the bytes of its buffer views are. Every rank opens it alike. */
#pragma once
#include "io/gltf/kept.h"
#include "io/gltf/spec.h"
#include "io/json.h"
#include "io/source.h"

typedef struct gltf_view {
    span bytes;            /* only the size is known until a compressed view is decoded */
    uint64_t stride;       /* 0 for tightly packed */
    const json_t *meshopt; /* until it is decoded */
    bool opened;
} gltf_view;

typedef struct gltf {
    source *source;
    const input *input;
    arena *arena;     /* the task's scratch */
    kept_scene *kept; /* NULL where the scene is flattened */
    span text;
    double centre[3]; /* of the b3dm around it, with Z up */
    json_t *root;
    span *buffers;
    gltf_view *views;
    uint64_t stored_bytes; /* of all the buffers */
    span decoded;          /* a scratch file for what was compressed, so that it need not stay in memory */
} gltf;

/* False on failure. It takes from the task's scratch arena. Close it after a failure too. */
bool gltf_open(gltf *gltf, source *source);
void gltf_close(gltf *gltf);

json_t *gltf_extension(const json_t *object, const char *name);
void gltf_remove_extension(json_t *object, const char *name);
bool gltf_uses(const gltf *gltf, const char *extension);
/* Whether reading works the extension into the geometry. */
bool gltf_applies(const char *extension);

/* The view that `key` of `object` names; NULL on failure. */
gltf_view *gltf_view_at(gltf *gltf, const json_t *object, const char *key);
gltf_view *gltf_view_numbered(gltf *gltf, uint64_t index);
/* The range that "buffer", "byteOffset" and "byteLength" of `object` name. */
bool gltf_buffer_range(gltf *gltf, const json_t *object, span *range);

/* Adds materials, images and comments to the source's extras. Gives each material's label, or NULL. */
uint32_t *gltf_import_extras(gltf *gltf);

/* Collective. Unless the accessors can be trusted for now, decodes each Draco stream on one rank, and gives
 * its primitive accessors that match it. False once the task has failed. */
bool draco_recount(gltf *gltf);

/* Adds what one mesh has no place for to the omissions, and takes references to it off the materials. */
void gltf_omit_unread(gltf *gltf);
