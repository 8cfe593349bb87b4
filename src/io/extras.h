/* What a mesh file holds beside geometry, and an output passes on. It is the same on every rank.
 *
 * Materials are kept as glTF's JSON, which the other formats' materials fit into. A face's
 * ATTRIBUTE_MATERIAL label indexes them; a label past their end means no material. Images stay where they
 * are, in their own files or inside an input, until an output needs their bytes. */
#pragma once
#include "io/input.h"
#include "mesh/layout.h"
#include <jansson.h>

struct span; /* io/span.h */

/* Starts as all zeroes. */
typedef struct extras {
    json_t *comments;  /* an array of header lines, which often hold the coordinate system; or NULL */
    json_t *materials; /* glTF's materials, textures, samplers and images, in one object; or NULL */
    json_t *known;     /* the index of each of those by its text, to find repeats */
    json_t *inputs; /* the paths of the files that were read, which no output may replace; rank 0 has all */
    const char *sought_image;       /* its path, while extras_add_texture may warn of it */
    struct output *made;            /* where the images that the job has made wait; or NULL */
    const struct kept_scene *scene; /* borrowed; the glTF document that the mesh is a part of, or NULL */
    bool keeps_repeats;             /* of what is added, whose indices then stay */
    bool has_error;                 /* which a glTF output then records */
    double error;                   /* the mesh's measured distance from the input */
    double offset[3];               /* what recentring subtracted from every position */
} extras;

void extras_close(extras *extras);

/* A copy that shares all its parts, so they may be replaced but not changed. `original` must outlast it. */
void extras_share(extras *copy, const extras *original);

/* Moves the materials, with their textures and images, to new extras that the caller closes. */
extras extras_take_materials(extras *extras);

/* Keeps outputs from replacing a file that was read. */
void extras_protect(extras *extras, const char *path);

/* Adding. Nothing here communicates. What is already there is not added again,
 * so tiles that share a material share its label. */

/* A JSON string of bytes from a file: UTF-8 where they are valid, otherwise taken as Latin-1. */
json_t *extras_text(const char *bytes, size_t size);

/* The index of a texture, for {"index": ...} in a material. `name` is as the file at `named_in` spells it,
 * backslashes and stale folders included. A missing image is a warning, and keeps its name. */
uint32_t extras_add_texture(task *task, extras *extras, const char *named_in, const char *name);
/* The same for an image's record (see images.h) and a glTF sampler, which may be NULL. It takes over both. */
uint32_t extras_add_image(extras *extras, json_t *record, json_t *sampler);
/* Takes over a glTF material and gives its label. */
uint32_t extras_add_material(extras *extras, json_t *material);
/* A matte one, with that base colour texture. */
uint32_t extras_add_textured(extras *extras, uint32_t texture);
/* The label of a plain material that shows one image: a texture page. */
uint32_t extras_add_page(task *task, extras *extras, const char *named_in, const char *name);
/* Adds an array of header lines, leaving out those that an earlier input gave. */
void extras_add_comments(extras *extras, const json_t *lines);
/* Adds the four arrays of a glTF document, whose images `records` has found (see images.h). Gives the label
 * of each of its materials, in `arena`; NULL on failure. */
uint32_t *extras_import(extras *extras, const json_t *document, const json_t *records, const input *input,
                        arena *arena);

/* Calls `visit` on every object by which a material, or an extension of it, names a texture. It returns
 * false to have that object removed. */
typedef bool texture_visitor(json_t *reference, void *context);
void material_visit_textures(json_t *material, texture_visitor *visit, void *context);
/* The same for a reader, which also learns the object's key, such as "normalTexture". */
typedef void texture_lister(const char *property, const json_t *reference, void *context);
void material_list_textures(const json_t *material, texture_lister *list, void *context);

/* Adds the textures that a material of `from` names to `extras`, and makes the material name those. */
void extras_copy_textures(extras *extras, const struct extras *from, json_t *material);

/* About how much memory they take, beside embedded images. */
double extras_bytes(const extras *extras);

/* Listing. `extras` may be NULL from here on. */

uint32_t extras_material_count(const extras *extras);
const json_t *extras_material(const extras *extras, uint32_t label); /* NULL past the end */
/* The index of the image that a material's `reference` to a texture shows, or NOT_WHOLE. */
uint64_t extras_image_of(const extras *extras, const json_t *reference);
/* A material's base colour texture, as the object that holds its "index"; NULL if it has none. */
const json_t *extras_base_texture(const json_t *material);
bool is_base_texture(const char *property);

/* Its KHR_texture_transform, as u = [0] u + [1] v + [2] and v likewise, with V pointing down. False, and
 * the identity, if it has none. */
bool texture_transform(const json_t *reference, double map[6]);
/* The set of texture coordinates that it uses, which the transform may override. */
uint64_t texture_set(const json_t *reference);

/* Collective. For outputs that name their images: a new array with, for each texture, a
 * path from the folder of `output`, fit for a line of text (null for a texture with no image). Images that
 * lie elsewhere are copied into that folder, and no file there is ever replaced. NULL after a failure. */
json_t *extras_place_textures(task *task, const extras *extras, const char *output);

/* For outputs that hold their images: a description, and the images' bytes end to end. */

/* A new object with "comments", "offset" and glTF's four arrays. An image has "uri" if it had a file name
 * and, unless it is missing, "mimeType", and "byteOffset" and "byteLength" within the `*image_bytes`. */
json_t *extras_describe(const extras *extras, uint64_t *image_bytes);
/* Any range of those bytes. False on failure. */
bool extras_read_images(const extras *extras, uint64_t offset, size_t size, void *to, error_info *error);
/* Calls `take` on this rank's share of them, a part at a time. */
typedef void image_taker(void *context, const void *bytes, size_t size, uint64_t offset);
void extras_stream_images(task *task, const extras *extras, uint64_t image_bytes, image_taker *take,
                          void *context);
/* Adds a description whose image bytes lie in `path` from `offset`. Gives the label of each of its
 * materials, in `arena`; NULL on failure. */
uint32_t *extras_restore(task *task, extras *extras, const json_t *description, const char *path,
                         uint64_t offset, uint64_t image_bytes, arena *arena);
/* The same for image bytes anywhere. Those in memory are copied. */
uint32_t *extras_restore_from(task *task, extras *extras, const json_t *description,
                              const struct span *images, arena *arena);
