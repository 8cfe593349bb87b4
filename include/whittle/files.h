#ifndef WHITTLE_FILES_H
#define WHITTLE_FILES_H

#include "mesh.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The input's axis that points up. A glTF output is turned so that it becomes +Y. */
typedef enum whittle_up {
    WHITTLE_UP_UNKNOWN, /* nothing is turned */
    WHITTLE_UP_X,
    WHITTLE_UP_Y,
    WHITTLE_UP_Z,
    WHITTLE_UP_MINUS_X,
    WHITTLE_UP_MINUS_Y,
    WHITTLE_UP_MINUS_Z
} whittle_up;

typedef enum whittle_normals {
    WHITTLE_NORMALS_KEEP,   /* the input's, if it has any */
    WHITTLE_NORMALS_SMOOTH, /* new ones, which are split at creases */
    WHITTLE_NORMALS_NONE
} whittle_normals;

/* The first two codecs are for glTF, and the others for VTK. */
typedef enum whittle_compression {
    WHITTLE_COMPRESSION_NONE,
    WHITTLE_COMPRESSION_MESHOPT,
    WHITTLE_COMPRESSION_DRACO,
    WHITTLE_COMPRESSION_ZLIB,
    WHITTLE_COMPRESSION_LZ4
} whittle_compression;

/* Of a VTK output's arrays. */
typedef enum whittle_encoding {
    WHITTLE_ENCODING_RAW,    /* appended to the XML */
    WHITTLE_ENCODING_BASE64, /* likewise */
    WHITTLE_ENCODING_INLINE, /* base64 within it */
    WHITTLE_ENCODING_ASCII   /* which cannot be compressed */
} whittle_encoding;

typedef enum whittle_image_format {
    WHITTLE_IMAGE_AUTO, /* an image that is passed on keeps its bytes */
    WHITTLE_IMAGE_JPEG,
    WHITTLE_IMAGE_PNG,
    WHITTLE_IMAGE_WEBP
} whittle_image_format;

enum { WHITTLE_MAX_INPUT_FILES = 1000000 };

/* The files of one operation. Formats follow the extensions. All zeroes gives the defaults. */
typedef struct whittle_files {
    const char *const *inputs; /* together, one mesh: files, folders of them, or "@LIST" with a path a line */
    size_t input_count;
    const char *output;
    const char *points_dataset, *faces_dataset; /* in a foreign HDF5 input; NULL otherwise */
    bool recenter;                              /* move the mesh to the origin, and report the offset */
    uint64_t version;
    /* How a mesh is written. An output that cannot honour one of these is refused before any work. */
    whittle_up up;
    whittle_normals normals;
    whittle_compression compression;
    whittle_image_format image_format;
    bool unlit;   /* materials show their colours as they are, which suits photographs */
    bool flatten; /* one glTF input becomes one mesh in a glTF output too, and does not stay a scene */
    const whittle_mesh *input_mesh; /* in place of `inputs`: this rank's block; or NULL */
    /* In place of `output`, for simplifying, converting, cutting and generating: room for one mesh, or for
     * each level of a chain; or NULL. Each gets this rank's block, to be freed with whittle_mesh_free. After
     * a failure all are empty. None may be the `input_mesh`. */
    whittle_mesh *output_meshes;
    whittle_encoding encoding;
    uint64_t reserved[10];
} whittle_files;

WHITTLE_API whittle_files whittle_files_defaults(void);

#endif
