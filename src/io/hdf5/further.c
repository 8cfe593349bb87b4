/* The datasets of a file that nothing has named. */
#include "io/hdf5/blocks.h"
#include "io/json.h"
#include "io/paths.h"
#include <string.h>

/* Users may leave off the root's slash. */
static const char *path_of(const json_t *dataset)
{
    const char *path = json_text(dataset, "dataset");
    return path + strspn(path, "/");
}

/* Or in `group` there, which ends in a slash. */
static bool lies_beside(const char *path, const json_t *dataset, const char *group)
{
    const size_t length = (size_t)(path_base_name(path_of(dataset)) - path_of(dataset));
    const size_t own = (size_t)(path_base_name(path) - path);
    return own >= length && !strncmp(path, path_of(dataset), length) &&
           (own == length || (own == length + strlen(group) && !strncmp(path + length, group, own - length)));
}

static bool is_named(const char *path, const json_t *block, const char *const *known)
{
    for (; *known; known++)
        if (!strcmp(path, *known))
            return true;
    for (size_t i = 0; json_item(block, "attributes", i); i++)
        if (!strcmp(path, path_of(json_item(block, "attributes", i))))
            return true;
    return !strcmp(path, path_of(json_item(block, "points", 0))) ||
           !strcmp(path, path_of(json_object_get(block, "faces")));
}

/* The rows of a table that may be flat, with three values in each. */
static uint64_t count_triples(h5_file *file, const json_t *dataset)
{
    h5_array array;
    return !h5_find(file, json_text(dataset, "dataset"), &array) ? 0
           : array.columns                                       ? array.rows
                                                                 : array.rows / 3;
}

/* Collective. Labels have 32 bits, and a dataset that nobody asked for must not get the file refused. */
static bool is_narrow_enough(task *task, h5_file *file, const h5_array *array)
{
    enum { STEP = 1 << 15 };
    if (array->type < H5_INT64)
        return true;
    const uint64_t width = array->columns ? array->columns : 1, step = STEP / width;
    if (!step)
        return false;
    bool wide = false;
    for (work_loop run = loop_own_share(task, array->rows, step, NO_PROGRESS); loop_next(&run) && !wide;) {
        int64_t *values = ARENA_NEW(&task->scratch, int64_t, STEP);
        wide = !values || !h5_read(file, array, run.index, run.count, H5_INT64, values);
        for (size_t i = 0; !wide && i < run.count * width; i++)
            wide = values[i] < INT32_MIN || values[i] > INT32_MAX;
    }
    return !comm_max_of(&task->comm, wide);
}

void add_further_datasets(source *source, h5_file *file, json_t *block, const char *const *known)
{
    json_t *points = json_item(block, "points", 0), *faces = json_object_get(block, "faces");
    json_t *paths = task_failed(source->task) ? NULL : h5_datasets(file);
    const uint64_t point_count = paths ? count_triples(file, points) : 0,
                   face_count = paths ? count_triples(file, faces) : 0;
    const size_t count = !task_failed(source->task) ? json_array_size(paths) : 0;
    error_info ignored = {0};
    h5_file trial = {file->id, file->shown, &ignored};
    for (size_t i = 0; i < count; i++) {
        json_t *full = json_array_get(paths, i);
        const char *path = json_string_value(full) + 1;
        if (is_named(path, block, known))
            continue;
        h5_array array;
        const bool at_points = lies_beside(path, points, "fields/"),
                   at_faces =
                       lies_beside(path, faces, "fields/") || lies_beside(path, faces, &H5_FACE_GROUP[1]);
        const bool found = (at_points || at_faces) && h5_find(&trial, json_string_value(full), &array);
        const bool of_points = found && array.rows == point_count && at_points;
        if ((of_points || (found && array.rows == face_count && at_faces)) &&
            is_narrow_enough(source->task, &trial, &array)) {
            json_t *attribute =
                json_pack("{sO so sb}", "dataset", full, "name", extras_text(path_base_name(path), PATH_MAX),
                          "of_faces", !of_points);
            json_object_update_missing(attribute, points);
            json_array_append_new(json_list(block, "attributes"), attribute);
        } else {
            omit(source->omissions, "the dataset /%s", path);
        }
    }
    json_decref(paths);
}
