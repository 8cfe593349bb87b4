#include "io/gltf/document.h"
#include "io/images.h"
#include "io/paths.h"
#include "io/tileset/b3dm.h"
#include "io/watch.h"
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

json_t *gltf_extension(const json_t *object, const char *name)
{
    return json_object_get(json_object_get(object, "extensions"), name);
}

void gltf_remove_extension(json_t *object, const char *name)
{
    json_t *extensions = json_object_get(object, "extensions");
    if (json_object_del(extensions, name) == 0 && !json_object_size(extensions))
        json_object_del(object, "extensions");
}

static json_t *meshopt_of(const json_t *object)
{
    json_t *found = gltf_extension(object, EXTENSION_MESHOPT);
    return found ? found : gltf_extension(object, EXTENSION_OLDER_MESHOPT);
}

bool gltf_uses(const gltf *gltf, const char *extension)
{
    for (size_t i = 0; json_item(gltf->root, "extensionsUsed", i); i++) {
        const char *name = json_string_value(json_item(gltf->root, "extensionsUsed", i));
        if (name && !strcmp(name, extension))
            return true;
    }
    return false;
}

/* Leaves `binary` alone where there is no such chunk. */
static bool find_chunks(const input *input, uint64_t start, span *text, span *binary)
{
    const span whole = span_of_input(input);
    glb_header header = {0};
    *text = whole;
    if (input->size >= sizeof header.magic && !input_read(input, &header, sizeof header.magic, start))
        return false;
    if (header.magic != GLB_MAGIC)
        return !start || input_fail(input, "no GLB follows its tables");
    if (!input_read(input, &header, sizeof header, start))
        return false;
    if (header.version != 2)
        return input_fail(input, "it is GLB version %u, and whittle reads version 2", header.version);
    if (start + header.size > input->size ||
        !span_part(text, &whole, start + sizeof header, header.json.size))
        return input_fail(input, "the file is truncated: its header promises more than its %" PRIu64 " bytes",
                          input->size);
    if (header.json.type != GLB_JSON)
        return input_fail(input, "the first chunk is not JSON");
    glb_chunk chunk = {0};
    const uint64_t next = start + sizeof header + (uint64_t)header.json.size;
    if (next + sizeof chunk <= input->size && !input_read(input, &chunk, sizeof chunk, next))
        return false;
    return chunk.type != GLB_BIN || span_part(binary, &whole, next + sizeof chunk, chunk.size) ||
           input_fail(input, "the file is truncated: its binary chunk runs past the end");
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

bool gltf_applies(const char *extension)
{
    static const char *const names[] = {EXTENSION_DRACO,      EXTENSION_MESHOPT,      EXTENSION_OLDER_MESHOPT,
                                        EXTENSION_INSTANCING, EXTENSION_QUANTIZATION, EXTENSION_RTC};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!strcmp(extension, names[i]))
            return true;
    return false;
}

/* Materials and textures pass through. The rest of these do not bear on the geometry, and are left out. */
static bool is_understood(const char *extension)
{
    static const char *const starts[] = {"KHR_materials_",
                                         "KHR_texture_",
                                         "EXT_texture_",
                                         "KHR_lights_",
                                         "EXT_lights_",
                                         "KHR_technique",
                                         "KHR_animation_",
                                         "KHR_xmp",
                                         "EXT_structural_metadata",
                                         "EXT_mesh_features",
                                         "EXT_instance_features"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (starts_with(extension, starts[i]))
            return true;
    return gltf_applies(extension);
}

static bool check_requirements(const gltf *gltf)
{
    const char *version = json_text(json_object_get(gltf->root, "asset"), "version");
    if (!starts_with(version, "2."))
        return input_fail(gltf->input, "it is not glTF 2: its asset.version is \"%s\"", version);
    for (size_t i = 0; json_item(gltf->root, "extensionsRequired", i); i++) {
        const char *name = json_string_value(json_item(gltf->root, "extensionsRequired", i));
        if (name && !is_understood(name))
            return input_fail(gltf->input, "it requires the extension %s, which whittle does not read", name);
    }
    return true;
}

static bool open_data_uri(gltf *gltf, const char *uri, span *bytes)
{
    return json_data_uri(&gltf->text, uri, bytes) ||
           input_fail(gltf->input, "a data URI is not valid base64");
}

/* Any bytes can pass for vertices, so a buffer elsewhere could carry a private file into the output. */
static bool open_buffer_file(gltf *gltf, const char *uri, span *bytes)
{
    char name[PATH_MAX], spelt[PATH_MAX], path[PATH_MAX];
    const bool decoded = uri_to_path(name, uri);
    path_with_slashes(spelt, name);
    const char *chosen = path_is_file_beside(path, gltf->input->path, name) ? name : spelt;
    if (!decoded || strstr(uri, "://") || path_leaves_folder(chosen) ||
        !path_beside(path, gltf->input->path, chosen))
        return input_fail(gltf->input, "the buffer %s does not lie under the file's folder", uri);
    const char *kept = arena_copy(gltf->arena, path, strlen(path) + 1, 1);
    if (!kept)
        return false;
    watch_file(gltf->source->task, path, WATCH_READING);
    if (!span_of_file(bytes, kept))
        return input_fail(gltf->input, "cannot open its buffer %s: %s", path, strerror(errno));
    extras_protect(gltf->source->extras, path);
    return true;
}

static bool open_buffers(gltf *gltf, const span *binary)
{
    const size_t count = json_array_size(json_object_get(gltf->root, "buffers"));
    gltf->buffers = ARENA_ZEROED(gltf->arena, span, count);
    for (size_t i = 0; i < count && !arena_failed(gltf->arena); i++) {
        const json_t *buffer = json_item(gltf->root, "buffers", i);
        const char *uri = json_text(buffer, "uri");
        span whole = *binary;
        /* A compressed file's fallback buffer is never read, and need not exist. */
        if (json_is_true(json_object_get(meshopt_of(buffer), "fallback")) || (!uri[0] && i > 0))
            continue;
        if (uri[0] && !(starts_with(uri, "data:") ? open_data_uri : open_buffer_file)(gltf, uri, &whole))
            return false;
        if (!span_part(&gltf->buffers[i], &whole, 0, json_whole(buffer, "byteLength", whole.size)))
            return input_fail(gltf->input, "buffer %zu is truncated: it has only %" PRIu64 " bytes", i,
                              whole.size);
        gltf->stored_bytes += gltf->buffers[i].size;
    }
    return !arena_failed(gltf->arena);
}

bool gltf_open(gltf *gltf, source *source)
{
    *gltf = (struct gltf){source, &source->input, &source->task->scratch, source->context,
                          .decoded = {.file = -1}};
    span binary = {.path = gltf->input->path, .file = -1};
    uint64_t start = 0;
    if ((source->place && !find_gltf_in_tile(source, &start, gltf->centre)) ||
        !find_chunks(gltf->input, start, &gltf->text, &binary))
        return false;
    gltf->root = json_from_span(&gltf->text, gltf->input->error);
    gltf->views =
        ARENA_ZEROED(gltf->arena, gltf_view, json_array_size(json_object_get(gltf->root, "bufferViews")));
    return !arena_failed(gltf->arena) && check_requirements(gltf) && open_buffers(gltf, &binary);
}

void gltf_close(gltf *gltf)
{
    json_decref(gltf->root);
    if (gltf->decoded.file >= 0)
        close(gltf->decoded.file);
}

bool gltf_buffer_range(gltf *gltf, const json_t *object, span *range)
{
    const uint64_t buffer = json_whole(object, "buffer", NOT_WHOLE);
    if (!json_item(gltf->root, "buffers", buffer) || !gltf->buffers[buffer].path)
        return input_fail(gltf->input, "a buffer view names a buffer that does not exist or has no data");
    return span_part(range, &gltf->buffers[buffer], json_whole(object, "byteOffset", 0),
                     json_whole(object, "byteLength", NOT_WHOLE)) ||
           input_fail(gltf->input, "a buffer view runs past the end of buffer %" PRIu64, buffer);
}

gltf_view *gltf_view_at(gltf *gltf, const json_t *object, const char *key)
{
    return gltf_view_numbered(gltf, json_whole(object, key, NOT_WHOLE));
}

gltf_view *gltf_view_numbered(gltf *gltf, uint64_t index)
{
    const json_t *described = json_item(gltf->root, "bufferViews", index);
    if (!described) {
        input_fail(gltf->input, "an accessor or image names a buffer view that does not exist");
        return NULL;
    }
    gltf_view *view = &gltf->views[index];
    if (view->opened)
        return view;
    view->stride = json_whole(described, "byteStride", 0);
    view->meshopt = meshopt_of(described);
    view->bytes.size = json_whole(described, "byteLength", 0);
    view->opened = view->meshopt || gltf_buffer_range(gltf, described, &view->bytes);
    return view->opened ? view : NULL;
}

static json_t *find_image(gltf *gltf, const json_t *image)
{
    task *task = gltf->source->task;
    const char *uri = json_text(image, "uri");
    char name[PATH_MAX];
    span bytes;
    if (starts_with(uri, "data:"))
        return open_data_uri(gltf, uri, &bytes) ? image_embedded(task, &bytes, false) : NULL;
    if (uri[0])
        return uri_to_path(name, uri) ? image_named(task, gltf->input->path, name) : json_object();
    const gltf_view *view =
        json_object_get(image, "bufferView") ? gltf_view_at(gltf, image, "bufferView") : NULL;
    return view && view->bytes.path ? image_embedded(task, &view->bytes, !gltf->input->inflated)
                                    : json_object();
}

uint32_t *gltf_import_extras(gltf *gltf)
{
    const json_t *asset = json_object_get(gltf->root, "asset");
    extras_add_comments(gltf->source->extras, json_object_get(json_object_get(asset, "extras"), "comments"));
    if (json_text(asset, "copyright")[0]) {
        json_t *notice = json_pack("[s+]", "copyright ", json_text(asset, "copyright"));
        extras_add_comments(gltf->source->extras, notice);
        json_decref(notice);
    }
    gltf->source->extras->keeps_repeats = gltf->kept != NULL;
    json_t *records = json_array();
    for (size_t i = 0; json_item(gltf->root, "images", i) && !arena_failed(gltf->arena); i++)
        json_array_append_new(records, find_image(gltf, json_item(gltf->root, "images", i)));
    uint32_t *labels = extras_import(gltf->source->extras, gltf->root, records, gltf->input, gltf->arena);
    json_decref(records);
    return labels;
}
