#include "io/hdf5/blocks.h"
#include "io/hdf5/checksum.h"
#include "io/hdf5/container.h"
#include "io/hdf5/mesh_file.h"
#include "io/hdf5/xdmf.h"
#include "io/json.h"
#include "io/paths.h"
#include "io/watch.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* An open file, and what it is found to hold. */
typedef struct contents {
    source *source;
    const char *path;
    h5_file file;
    bool is_own;
    json_t *block;
    material_labels materials;
} contents;

static json_t *dataset_in(const contents *contents, const char *name)
{
    return json_pack("{so so so}", "file", json_string_nocheck(contents->path), "shown",
                     json_string_nocheck(contents->file.shown), "dataset", json_string_nocheck(name));
}

static void start_block(contents *contents, const char *points, const char *faces)
{
    contents->block =
        json_pack("{s[o] so}", "points", dataset_in(contents, points), "faces", dataset_in(contents, faces));
}

/* After h5repack an array may be compressed, and is then held in memory. */
static void locate_bytes(contents *contents, const char *name, span *bytes)
{
    h5_array array;
    span whole;
    if (!h5_find(&contents->file, name, &array))
        return;
    const bool of_bytes = array.type == SCALAR_UINT8 && !array.columns;
    if (of_bytes && array.offset == H5_SCATTERED) {
        char *held = ARENA_NEW(&contents->source->task->scratch, char, array.rows);
        if (held && h5_read(&contents->file, &array, 0, array.rows, SCALAR_UINT8, held))
            *bytes = span_of_memory(contents->file.shown, held, array.rows);
    } else if (!of_bytes || !span_of_file(&whole, contents->path) ||
               !span_part(bytes, &whole, array.offset, array.rows)) {
        input_fail(&contents->source->input, "%s is not an array of bytes within the file", name);
    }
}

/* Finds an array of bytes, and checks it: all of it on every rank, or else collectively. */
static bool find_bytes(contents *contents, const char *name, bool collective, span *bytes)
{
    enum { STEP = 256 << 10 };
    task *task = contents->source->task;
    *bytes = (span){0};
    if (!task_failed(task))
        locate_bytes(contents, name, bytes);
    const share own = collective ? comm_share(&task->comm, bytes->size) : (share){0, bytes->size};
    char *buffer = ARENA_NEW(&task->scratch, char, own.end - own.begin < STEP ? own.end - own.begin : STEP);
    uint32_t sum = 0;
    for (uint64_t at = own.begin; at < own.end && !task_failed(task); at += STEP) {
        const size_t size = own.end - at < STEP ? own.end - at : STEP;
        if (span_read(bytes, at, size, buffer, &task->error))
            checksum_add(&sum, buffer, size, at, bytes->size);
    }
    if ((collective ? checksums_join(task, &sum, 1) : task->error.status) != WHITTLE_OK)
        return false;
    return h5_integer(&contents->file, name, "crc32", sum) == sum ||
           blocks_fail_checksum(&contents->source->input, name);
}

/* Collective. */
static void describe_own(contents *contents)
{
    source *source = contents->source;
    task *task = source->task;
    span images, text;
    if (!find_bytes(contents, "/images", true, &images) ||
        !find_bytes(contents, "/description", false, &text))
        return;
    json_t *description = json_from_span(&text, &task->error);
    if (!description)
        return;
    contents->is_own = true;
    start_block(contents, "/points", "/faces");
    for (size_t i = 0; json_item(description, "attributes", i); i++) {
        json_t *listed = json_item(description, "attributes", i);
        json_t *attribute = dataset_in(contents, json_text(listed, "dataset"));
        json_object_set_new(
            attribute, "of_faces",
            json_boolean(!strncmp(json_text(listed, "dataset"), H5_FACE_GROUP, strlen(H5_FACE_GROUP))));
        json_object_update_missing(attribute, listed);
        json_array_append_new(json_list(contents->block, "attributes"), attribute);
    }
    contents->materials =
        (material_labels){extras_restore_from(task, source->extras, description, &images, &task->scratch),
                          json_array_size(json_object_get(description, "materials"))};
    json_decref(description);
}

static void describe_foreign(contents *contents)
{
    static const char *const optional[] = {"colors", "normals", "texcoords"};
    const whittle_files *files = contents->source->files;
    const char *points = files->points_dataset ? files->points_dataset : "/points";
    const char *faces = files->faces_dataset ? files->faces_dataset : "/faces";
    if (!h5_has(&contents->file, points) || !h5_has(&contents->file, faces))
        input_fail(&contents->source->input,
                   "it has no dataset %s; name the mesh's with --points and --faces, or "
                   "give its XDMF file",
                   h5_has(&contents->file, points) ? faces : points);
    start_block(contents, points, faces);
    for (size_t i = 0; i < sizeof optional / sizeof *optional; i++) {
        char name[PATH_MAX];
        if (!path_beside(name, points, optional[i]) || !h5_has(&contents->file, name))
            continue;
        json_t *attribute = dataset_in(contents, name);
        json_object_set_new(attribute, "name", json_string(optional[i]));
        json_array_append_new(json_list(contents->block, "attributes"), attribute);
    }
}

/* Collective. Opens the file, and tells whether it has whittle's own layout. */
static bool open_contents(contents *contents, const char *shown)
{
    const input *input = &contents->source->input;
    h5_file *file = &contents->file;
    if (task_failed(contents->source->task) || !h5_open(file, contents->path, shown, input->error))
        return false;
    if (h5_has_format(file, H5_HIERARCHY_FORMAT))
        return input_fail(input, "it is a hierarchy, not a mesh; `whittle cut` takes a mesh from it");
    if (!h5_has_format(file, H5_MESH_FORMAT))
        return false;
    const uint64_t version = h5_integer(file, "/", "version", 0);
    return (version >= 1 && version <= H5_MESH_VERSION) ||
           input_fail(input, "its mesh layout has version %" PRIu64 ", and this whittle reads 1 to %d",
                      version, H5_MESH_VERSION);
}

/* Collective. Reads the block of `contents` if there is one, and otherwise `blocks`, which it takes over. */
static void read_contents(contents *contents, json_t *blocks)
{
    static const char *const own_datasets[] = {"description", "images", NULL}, *const none[] = {NULL};
    if (!task_failed(contents->source->task) && contents->block)
        add_further_datasets(contents->source, &contents->file, contents->block,
                             contents->is_own ? own_datasets : none);
    h5_close(&contents->file);
    json_t *own = contents->block ? json_pack("[o]", contents->block) : NULL;
    blocks_read(contents->source, own ? own : blocks, contents->materials);
    json_decref(own);
    json_decref(blocks);
}

void h5_mesh_read(task *task, source *source)
{
    char inflated[32];
    snprintf(inflated, sizeof inflated, "/proc/self/fd/%d", source->input.file);
    contents contents = {source, .path = source->input.inflated ? inflated : source->input.path};
    if (open_contents(&contents, source->input.path))
        describe_own(&contents);
    else if (!task_failed(task))
        describe_foreign(&contents);
    read_contents(&contents, NULL);
}

void xdmf_read(task *task, source *source)
{
    json_t *blocks = xdmf_blocks(task, &source->input, source->omissions);
    const json_t *faces = json_object_get(json_array_get(blocks, 0), "faces");
    contents contents = {source, .path = json_text(faces, "file")};
    extras_protect(source->extras, contents.path);
    watch_file(task, contents.path, WATCH_READING);
    /* Our own file has more than its XDMF can say, such as materials. */
    if (open_contents(&contents, contents.path) && json_array_size(blocks) == 1 &&
        !strcmp(json_text(faces, "dataset"), "/faces"))
        describe_own(&contents);
    read_contents(&contents, blocks);
}
