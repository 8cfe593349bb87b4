#include "load/inputs.h"
#include "io/formats.h"
#include "io/text.h"
#include "io/tileset/walk.h"
#include "io/vtk/piece_list.h"
#include "load/arrays.h"
#include "mesh/grow.h"
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_failed(const input_list *list)
{
    return list->error.status != WHITTLE_OK;
}

/* `source` is the input that the path comes from. */
static void add_path(input_list *list, const char *source, const char *path)
{
    const size_t size = strlen(path) + 1;
    if (list->files.input_count == WHITTLE_MAX_INPUT_FILES)
        fail(&list->error, WHITTLE_BAD_INPUT, "%s: there are more input files than the limit of %d", source,
             WHITTLE_MAX_INPUT_FILES);
    if (has_failed(list) || !GROW(list->text, list->capacity, list->size + size, &list->error))
        return;
    memcpy(list->text + list->size, path, size);
    list->size += size;
    list->files.input_count++;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void add_tile(void *context, const char *path, const tile_place *place)
{
    input_list *list = context;
    add_path(list, path, path);
    if (has_failed(list) || !GROW(list->places, list->place_capacity, list->files.input_count, &list->error))
        return;
    while (list->place_count + 1 < list->files.input_count)
        list->places[list->place_count++] = (tile_place){0};
    list->places[list->place_count++] = *place;
}

static void add_tileset(input_list *list, const char *path)
{
    tileset_walk walk = {add_tile, list, .error = &list->error};
    tileset_visit(&walk, path);
    list->has_metadata |= walk.has_metadata;
}

/* A list of pieces stands for their files, so no later stage knows of it. */
static void add_file(input_list *list, const char *source, const char *path)
{
    if (path_has_extension(path, ".json")) {
        add_tileset(list, path);
        return;
    }
    if (!is_piece_list(path)) {
        add_path(list, source, path);
        return;
    }
    if (list->files.output && is_same_file(path, list->files.output))
        fail(&list->error, WHITTLE_BAD_INPUT, "%s: this output is also an input; choose another name",
             list->files.output);
    json_t *pieces = piece_paths(path, &list->error);
    for (size_t i = 0; i < json_array_size(pieces); i++)
        add_path(list, path, json_string_value(json_array_get(pieces, i)));
    json_decref(pieces);
}

/* Sets `inputs`, once the text no longer moves. */
static void index_paths(input_list *list)
{
    const char **paths = NULL, *path = list->text;
    size_t capacity = 0;
    if (has_failed(list) || !GROW(paths, capacity, list->files.input_count, &list->error))
        list->files.input_count = 0;
    for (size_t i = 0; i < list->files.input_count; i++, path += strlen(path) + 1)
        paths[i] = path;
    list->files.inputs = paths;
    list->files.flatten |= list->place_count > 0; /* a kept scene would stay in its own frame */
}

static bool is_folder(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

/* By bytes, so that neither the locale nor the file system sets the order. */
static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool has_sibling(const whittle_files *sorted, const char *path, const char *extension,
                        char sibling[PATH_MAX])
{
    return path_with_extension(sibling, path, extension) &&
           bsearch(&sibling, sorted->inputs, sorted->input_count, sizeof(char *), compare_paths);
}

/* An XDMF file that was renamed along with its HDF5 file still has the old name in it. */
static bool describes(const char *xdmf, const char *hdf5)
{
    char start[8192] = "";
    FILE *file = fopen(xdmf, "re");
    const bool is_read = file && fread(start, 1, sizeof start - 1, file);
    if (file)
        fclose(file);
    return is_read && strstr(start, path_base_name(hdf5));
}

/* Whether another file of the folder is read in this one's place. Of an HDF5 file and its XDMF file, only the
 * second says where another program has put the mesh. */
static bool is_duplicate(const whittle_files *sorted, const char *path)
{
    static const char *const hdf5[] = {".h5", ".hdf5"}, *const xdmf[] = {".xdmf", ".xmf"};
    char other[PATH_MAX];
    for (int i = 0; i < 4; i++) {
        if (path_has_extension(path, hdf5[i / 2]) && has_sibling(sorted, path, xdmf[i % 2], other))
            return describes(other, path);
        if (path_has_extension(path, xdmf[i % 2]) && has_sibling(sorted, path, hdf5[i / 2], other))
            return !describes(path, other);
    }
    return path_has_extension(path, ".gz") && has_sibling(sorted, path, "", other);
}

static void list_mesh_files(input_list *found, const char *folder)
{
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    DIR *stream = opendir(folder);
    for (const struct dirent *entry; stream && !has_failed(found) && (errno = 0, entry = readdir(stream));) {
        char path[PATH_MAX + sizeof entry->d_name];
        snprintf(path, sizeof path, "%s%s%s", folder, slash, entry->d_name);
        if (entry->d_name[0] != '.' && format_of_input(entry->d_name, &(error_info){0}) &&
            (entry->d_type == DT_REG || !is_folder(path)))
            add_path(found, folder, path);
    }
    if (!stream || errno)
        fail(&found->error, WHITTLE_BAD_INPUT, "%s: cannot list the folder: %s", folder, strerror(errno));
    if (stream)
        closedir(stream);
    char tileset[PATH_MAX + sizeof TILESET_NAME];
    snprintf(tileset, sizeof tileset, "%s%s" TILESET_NAME, folder, slash);
    const bool has_tileset = access(tileset, F_OK) == 0;
    found->hides_tileset = has_tileset && found->size;
    if (has_tileset && !found->size)
        add_path(found, folder, tileset);
    if (!found->size)
        fail(&found->error, WHITTLE_BAD_INPUT,
             "%s: the folder has no mesh files; the folders within it are not searched", folder);
    index_paths(found);
}

/* A new object, with the names of the folder's files that are pieces of another. */
static json_t *pieces_in_folder(const whittle_files *found)
{
    json_t *names = json_object();
    for (size_t i = 0; i < found->input_count; i++) {
        json_t *pieces =
            is_piece_list(found->inputs[i]) ? piece_paths(found->inputs[i], &(error_info){0}) : NULL;
        for (size_t k = 0; k < json_array_size(pieces); k++) {
            const char *piece = json_string_value(json_array_get(pieces, k));
            char beside[PATH_MAX];
            if (path_beside(beside, found->inputs[i], path_base_name(piece)) && is_same_file(beside, piece))
                json_object_set_new_nocheck(names, path_base_name(piece), json_true());
        }
        json_decref(pieces);
    }
    return names;
}

static void add_folder(input_list *list, const char *folder)
{
    input_list found = {0};
    list_mesh_files(&found, folder);
    if (has_failed(&found))
        list->error = found.error;
    else
        qsort((void *)found.files.inputs, found.files.input_count, sizeof(char *), compare_paths);
    json_t *pieces = pieces_in_folder(&found.files);
    for (size_t i = 0; i < found.files.input_count; i++) {
        const char *path = found.files.inputs[i];
        if (!is_duplicate(&found.files, path) && !json_object_get(pieces, path_base_name(path)))
            add_file(list, folder, path);
    }
    json_decref(pieces);
    list->hides_tileset |= found.hides_tileset;
    inputs_close(&found);

    char dot[PATH_MAX];
    list->holds_output |= list->files.output && !list->files.output_meshes &&
                          path_beside(dot, list->files.output, ".") && is_same_file(dot, folder);
}

/* Gives the line without its end, or NULL if it can be no path. */
static const char *read_line(FILE *file, char line[PATH_MAX])
{
    size_t length = 0;
    for (int byte; (byte = getc(file)) != EOF && byte != '\n'; line[length++] = (char)byte)
        if (!byte || length == PATH_MAX - 1)
            return NULL;
    line[length - (length && line[length - 1] == '\r')] = '\0';
    return line + (strncmp(line, UTF8_MARK, strlen(UTF8_MARK)) ? 0 : strlen(UTF8_MARK));
}

static void add_lines(input_list *list, const char *name, FILE *file)
{
    /* A pipe, or /dev/stdin, has no folder that its paths could start from. */
    struct stat found;
    const bool has_folder =
        fstat(fileno(file), &found) == 0 && S_ISREG(found.st_mode) && strcmp(name, "/dev/stdin") != 0;
    for (size_t number = 1; !feof(file) && !ferror(file) && !has_failed(list); number++) {
        char buffer[PATH_MAX], path[PATH_MAX];
        const char *line = read_line(file, buffer);
        if (!line || !path_beside(path, has_folder ? name : "", line))
            fail(&list->error, WHITTLE_BAD_INPUT,
                 "%s: line %zu is not a path; a list is UTF-8 text with one path on each line", name, number);
        else if (!*skip_blanks(line))
            continue;
        else if (stat(path, &found) != 0)
            fail(&list->error, WHITTLE_BAD_INPUT, "%s: line %zu: cannot open %s: %s", name, number, path,
                 strerror(errno));
        else if (S_ISDIR(found.st_mode))
            add_folder(list, path);
        else
            add_file(list, name, path);
    }
}

static void add_list(input_list *list, const char *name)
{
    const size_t before = list->size;
    FILE *file = fopen(name, "re");
    if (file)
        add_lines(list, name, file);
    if (!file || ferror(file))
        fail(&list->error, WHITTLE_BAD_INPUT, "@%s: cannot read the list: %s", name, strerror(errno));
    if (file)
        fclose(file);
    if (list->size == before)
        fail(&list->error, WHITTLE_BAD_INPUT, "%s: the list names no files", name);
}

static void copy_files(input_list *list, const whittle_files *given, size_t input_count)
{
    list->files = *given;
    list->files.input_count = input_count;
    list->files.output = given->output_meshes ? ARRAYS_NAME : given->output;
}

void inputs_find(input_list *list, const whittle_files *given)
{
    if (!given)
        return;
    copy_files(list, given, 0);
    if (given->input_mesh)
        add_path(list, ARRAYS_NAME, ARRAYS_NAME);
    for (size_t i = 0; !given->input_mesh && i < given->input_count && !has_failed(list); i++) {
        const char *path = given->inputs[i];
        struct stat found;
        if (is_folder(path))
            add_folder(list, path);
        else if (path[0] == '@' && lstat(path, &found) != 0)
            add_list(list, path + 1);
        else if (!strchr(path_base_name(path), '.') && stat(path, &found) != 0) /* meant as a folder */
            fail(&list->error, WHITTLE_BAD_INPUT, "%s: cannot open: %s", path, strerror(errno));
        else
            add_file(list, path, path);
    }
    index_paths(list);
}

static void find_and_broadcast(task *task, input_list *list, const whittle_files *given)
{
    if (task->comm.rank == 0 && !task_failed(task))
        inputs_find(list, given);
    size_t sizes[] = {list->size, list->files.input_count, list->place_count};
    comm_broadcast(&task->comm, 0, sizes, sizeof sizes);
    (void)GROW(list->text, list->capacity, sizes[0], &task->error);
    comm_broadcast(&task->comm, 0, list->text, sizes[0]);
    (void)GROW(list->places, list->place_capacity, sizes[2], &task->error);
    comm_broadcast(&task->comm, 0, list->places, sizes[2] * sizeof *list->places);
    if (task->comm.rank == 0 || task_failed(task))
        return;
    copy_files(list, given, sizes[1]);
    list->place_count = sizes[2];
    index_paths(list);
}

const whittle_files *inputs_share(task *task, input_list *list, const whittle_files *given)
{
    if (!given)
        return NULL;
    if (!task->comm.threads)
        find_and_broadcast(task, list, given);
    if (has_failed(list))
        fail(&task->error, list->error.status, "%s", list->error.message);
    if (list->holds_output && !task_failed(task))
        task_warn(task, "%s: the output is in an input folder; move it before that folder is read again",
                  given->output);
    if (list->hides_tileset && !task_failed(task))
        task_warn(
            task,
            "all the mesh files of a folder are read; for the finest tiles alone, name its " TILESET_NAME);
    if (list->has_metadata && !task_failed(task))
        task_warn(task, "left out: the tileset's metadata");
    return &list->files;
}

const tile_place *input_place(const task *task, const whittle_files *files, size_t index)
{
    for (int i = 0; task->input_lists && i < 2; i++) {
        const input_list *list = &task->input_lists[i];
        if (list->files.inputs == files->inputs && index < list->place_count && list->places[index].up)
            return &list->places[index];
    }
    return NULL;
}

void inputs_close(input_list *list)
{
    free((void *)list->files.inputs);
    free(list->text);
    free(list->places);
}
