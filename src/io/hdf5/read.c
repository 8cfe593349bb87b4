#include "io/hdf5/blocks.h"
#include "io/hdf5/checksum.h"
#include "io/hdf5/container.h"
#include "io/hdf5/further.h"
#include "io/hdf5/mesh_file.h"
#include "io/hdf5/xdmf.h"
#include "io/json.h"
#include "io/paths.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* An open file, and what it is found to hold. */
typedef struct survey {
    source *source;
    const char *path;
    h5_file file;
    bool is_own;
    json_t *block;
    material_labels materials;
} survey;

static json_t *dataset_in(const survey *survey, const char *name)
{
    return json_pack("{so so so}", "file", json_string_nocheck(survey->path), "shown",
                     json_string_nocheck(survey->file.shown), "dataset", json_string_nocheck(name));
}

static void start_block(survey *survey, const char *points, const char *faces)
{
    survey->block =
        json_pack("{s[o] so}", "points", dataset_in(survey, points), "faces", dataset_in(survey, faces));
}

/* After h5repack an array may be compressed, and is then held in memory. */
static void locate_bytes(survey *survey, const char *name, span *bytes)
{
    h5_array array;
    span whole;
    if (!h5_find(&survey->file, name, &array))
        return;
    const bool of_bytes = array.type == SCALAR_UINT8 && !array.columns;
    if (of_bytes && array.offset == H5_SCATTERED) {
        char *held = ARENA_NEW(&survey->source->team->scratch, char, array.rows);
        if (held && h5_read(&survey->file, &array, 0, array.rows, SCALAR_UINT8, held))
            *bytes = span_of_memory(survey->file.shown, held, array.rows);
    } else if (!of_bytes || !span_of_file(&whole, survey->path) ||
               !span_part(bytes, &whole, array.offset, array.rows)) {
        input_fail(&survey->source->input, "%s is not an array of bytes within the file", name);
    }
}

/* Finds an array of bytes, and checks it: all of it on every rank, or else collectively. */
static bool find_bytes(survey *survey, const char *name, bool collective, span *bytes)
{
    enum { STEP = 256 << 10 };
    team *team = survey->source->team;
    *bytes = (span){0};
    if (!team_failed(team))
        locate_bytes(survey, name, bytes);
    const share own = collective ? team_share(team, bytes->size) : (share){0, bytes->size};
    char *buffer = ARENA_NEW(&team->scratch, char, own.end - own.begin < STEP ? own.end - own.begin : STEP);
    uint32_t sum = 0;
    for (uint64_t at = own.begin; at < own.end && !team_failed(team); at += STEP) {
        const size_t size = own.end - at < STEP ? own.end - at : STEP;
        if (span_read(bytes, at, size, buffer, &team->fault))
            checksum_add(&sum, buffer, size, at, bytes->size);
    }
    if ((collective ? checksums_join(team, &sum, 1) : team->fault.status) != WHITTLE_OK)
        return false;
    json_t *attributes = h5_attributes(&survey->file, name);
    const bool sound = json_whole(attributes, "crc32", sum) == sum;
    json_decref(attributes);
    return sound || blocks_fail_checksum(&survey->source->input, name);
}

/* Collective. */
static void survey_own(survey *survey)
{
    source *source = survey->source;
    team *team = source->team;
    span images, text;
    if (!find_bytes(survey, "/images", true, &images) || !find_bytes(survey, "/description", false, &text))
        return;
    json_t *description = json_from_span(&text, &team->fault);
    if (!description)
        return;
    survey->is_own = true;
    start_block(survey, "/points", "/faces");
    for (size_t i = 0; json_item(description, "attributes", i); i++) {
        json_t *listed = json_item(description, "attributes", i);
        json_t *attribute = dataset_in(survey, json_text(listed, "dataset"));
        json_object_update_missing(attribute, listed);
        json_array_append_new(json_list(survey->block, "attributes"), attribute);
    }
    survey->materials =
        (material_labels){extras_restore_from(team, source->extras, description, &images, &team->scratch),
                          json_array_size(json_object_get(description, "materials"))};
    json_decref(description);
}

static void survey_foreign(survey *survey)
{
    static const char *const optional[] = {"colors", "normals", "texcoords"};
    const whittle_files *files = survey->source->files;
    const char *points = files->points_dataset ? files->points_dataset : "/points";
    const char *faces = files->faces_dataset ? files->faces_dataset : "/faces";
    if (!h5_has(&survey->file, points) || !h5_has(&survey->file, faces))
        input_fail(&survey->source->input,
                   "it has no dataset %s; name the mesh's with --points and --faces, or "
                   "give its XDMF file",
                   h5_has(&survey->file, points) ? faces : points);
    start_block(survey, points, faces);
    for (size_t i = 0; i < sizeof optional / sizeof *optional; i++) {
        char name[PATH_MAX];
        if (!path_beside(name, points, optional[i]) || !h5_has(&survey->file, name))
            continue;
        json_t *attribute = dataset_in(survey, name);
        json_object_set_new(attribute, "name", json_string(optional[i]));
        json_array_append_new(json_list(survey->block, "attributes"), attribute);
    }
}

/* Collective; agrees inside. Opens the file, and tells whether it has whittle's own layout. */
static bool open_and_tell(survey *survey, const char *shown)
{
    const input *input = &survey->source->input;
    const bool opened =
        !team_failed(survey->source->team) && h5_open(&survey->file, survey->path, shown, input->fault);
    json_t *root = opened ? h5_attributes(&survey->file, "/") : NULL;
    const bool own = !strcmp(json_text(root, "format"), H5_MESH_FORMAT);
    if (!strcmp(json_text(root, "format"), H5_HIERARCHY_FORMAT))
        input_fail(input, "it is a hierarchy, not a mesh; `whittle cut` takes a mesh from it");
    if (own && json_whole(root, "version", 0) != H5_MESH_VERSION)
        input_fail(input, "its mesh layout has version %" PRIu64 ", and this whittle reads version %d",
                   json_whole(root, "version", 0), H5_MESH_VERSION);

    json_decref(root);
    return team_agree(survey->source->team) == WHITTLE_OK && own;
}

/* Collective. Reads the survey's block if it has one, and otherwise `blocks`, which it takes over. */
static void finish(survey *survey, json_t *blocks)
{
    static const char *const own_datasets[] = {"description", "images", NULL}, *const none[] = {NULL};
    if (team_agree(survey->source->team) == WHITTLE_OK && survey->block)
        add_further_datasets(survey->source, &survey->file, survey->block,
                             survey->is_own ? own_datasets : none);
    h5_close(&survey->file);
    json_t *own = survey->block ? json_pack("[o]", survey->block) : NULL;
    blocks_read(survey->source, own ? own : blocks, survey->materials);
    json_decref(own);
    json_decref(blocks);
}

void h5_mesh_read(team *team, source *source)
{
    char inflated[32];
    snprintf(inflated, sizeof inflated, "/proc/self/fd/%d", source->input.file);
    survey survey = {source, .path = source->input.inflated ? inflated : source->input.path};
    if (open_and_tell(&survey, source->input.path))
        survey_own(&survey);
    else if (!team_failed(team))
        survey_foreign(&survey);
    finish(&survey, NULL);
}

void xdmf_read(team *team, source *source)
{
    json_t *blocks = xdmf_blocks(team, &source->input, source->omissions);
    const json_t *faces = json_object_get(json_array_get(blocks, 0), "faces");
    survey survey = {source, .path = json_text(faces, "file")};
    extras_protect(source->extras, survey.path);
    watch_file(team, survey.path, WATCH_READING);
    /* Our own file has more than its XDMF can say, such as materials. */
    if (open_and_tell(&survey, survey.path) && json_array_size(blocks) == 1 &&
        !strcmp(json_text(faces, "dataset"), "/faces"))
        survey_own(&survey);
    finish(&survey, blocks);
}
