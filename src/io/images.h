/* The images of `extras`: JSON records that say where the bytes lie.
 *
 * A record has "uri" if a mesh file named the image, and "mimeType" and "held" if its bytes were found and
 * begin as an image does. Nothing without "held" is ever read, so a mesh file cannot get any other file
 * copied or embedded. */
#pragma once
#include "io/span.h"
#include <jansson.h>
#include <limits.h>

/* Both give a new record, and warn where it holds nothing. */
json_t *image_named(task *task, const char *named_in, const char *name);
/* `lasting` says that `bytes->path` has these bytes until the output is written; if not they are copied. */
json_t *image_embedded(task *task, const span *bytes, bool lasting);

/* The MIME type that the bytes begin as, or "". */
const char *image_type_of(task *task, const span *bytes);
/* With its dot, for one of those types. */
const char *image_extension_of(const char *mime);

/* Whether the job made it; see image/made.h. */
bool image_is_made(const json_t *image);

/* False for an image that holds nothing. The span points into `path` and the record. */
bool image_span(const json_t *image, char path[PATH_MAX], span *bytes);
/* The name that it was known by, without folders; empty if it had none. */
void image_file_name(const json_t *image, char name[PATH_MAX]);

/* Collective. A new array with a path from the folder of `output` for each image, as raw
 * bytes, or null if it has neither bytes nor a name. NULL after a failure. */
json_t *images_place(task *task, const json_t *images, const char *output);
