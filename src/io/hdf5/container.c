#include "io/hdf5/container.h"
#include "io/input.h"
#include <errno.h>
#include <fcntl.h>
#include <hdf5.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Arrays start on a page, and a lone array always at this offset. */
enum { ARRAY_ALIGNMENT = 4096, METADATA_ALLOWANCE = 256 << 10 };
/* Deflate reaches 1032, and a filter before it a little more. */
enum { MAX_COMPRESSION_RATIO = 4096, MAX_CHUNK_CACHE = 1 << 30 };

size_t h5_type_size(int type)
{
    static const size_t sizes[] = {1, 1, 2, 2, 4, 4, 4, 8, 8, 8};
    return sizes[type];
}

uint64_t h5_array_size(const h5_array *array)
{
    return array->rows * (array->columns ? array->columns : 1) * h5_type_size(array->type);
}

static hid_t library_type(int type)
{
    const hid_t types[] = {H5T_STD_I8LE,  H5T_STD_U8LE,   H5T_STD_I16LE,  H5T_STD_U16LE, H5T_STD_I32LE,
                           H5T_STD_U32LE, H5T_IEEE_F32LE, H5T_IEEE_F64LE, H5T_STD_I64LE, H5T_STD_U64LE};
    return types[type];
}

/* HDF5 prints its failures unless told not to. That setting is the calling program's, so it is put back. */
typedef struct error_printer {
    H5E_auto2_t printer;
    void *context;
} error_printer;

/* Not every build of the library is safe for threads. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static error_printer enter_library(void)
{
    pthread_mutex_lock(&library_lock);
    error_printer before = {0};
    H5Eget_auto2(H5E_DEFAULT, &before.printer, &before.context);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return before;
}

static void leave_library(const error_printer *before)
{
    H5Eset_auto2(H5E_DEFAULT, before->printer, before->context);
    pthread_mutex_unlock(&library_lock);
}

#define IN_LIBRARY                                                                                           \
    __attribute__((cleanup(leave_library), unused)) const error_printer outer_printer = enter_library()

static void release(const hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
}

/* An identifier that is released at the end of its scope. */
#define HANDLE __attribute__((cleanup(release))) const hid_t

/* Locks fail on many cluster file systems, and outputs are published by rename. The default driver cannot
 * open a file that has no name, as outputs and inflated inputs have none. */
static hid_t access_list(void)
{
    const hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_stdio(list);
    H5Pset_file_locking(list, false, true);
    H5Pset_fclose_degree(list, H5F_CLOSE_STRONG);
    return list;
}

/* The format of HDF5 1.8 has checksums on its metadata, which gets the first page. */
static hid_t writing_list(void)
{
    const hid_t list = access_list();
    H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_V18);
    H5Pset_alignment(list, ARRAY_ALIGNMENT, ARRAY_ALIGNMENT);
    H5Pset_meta_block_size(list, ARRAY_ALIGNMENT);
    H5Pset_small_data_block_size(list, 1);
    return list;
}

static bool write_attribute(hid_t object, const char *name, const json_t *value)
{
    const json_int_t integer = json_integer_value(value);
    const char *text = json_string_value(value);
    HANDLE type = H5Tcopy(text ? H5T_C_S1 : H5T_STD_I64LE);
    if (text) {
        H5Tset_size(type, strlen(text) + 1);
        H5Tset_cset(type, H5T_CSET_UTF8);
    }
    HANDLE space = H5Screate(H5S_SCALAR);
    HANDLE attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, text ? (const void *)text : &integer) >= 0;
}

static bool write_attributes(hid_t file, const char *path, const json_t *attributes)
{
    HANDLE object = H5Oopen(file, path, H5P_DEFAULT);
    const char *name = NULL;
    json_t *value = NULL;
    bool written = object >= 0;
    json_object_foreach ((json_t *)attributes, name, value)
        written = written && write_attribute(object, name, value);
    return written;
}

/* A group made on the way by the library would carry a timestamp. */
static bool create_parent(hid_t file, const char *name)
{
    const char *slash = strrchr(name, '/');
    char parent[256] = "";
    if (!slash || slash == name)
        return true;
    snprintf(parent, sizeof parent, "%.*s", (int)(slash - name), name);
    if (H5Lexists(file, parent, H5P_DEFAULT) > 0)
        return true;
    HANDLE creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(creation, false);
    HANDLE group = H5Gcreate2(file, parent, H5P_DEFAULT, creation, H5P_DEFAULT);
    return group >= 0;
}

static bool create_array(hid_t file, h5_array *array)
{
    HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_layout(creation, H5D_CONTIGUOUS);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    HANDLE space = H5Screate_simple(array->columns ? 2 : 1, (hsize_t[]){array->rows, array->columns}, NULL);
    if (!create_parent(file, array->name))
        return false;
    HANDLE dataset =
        H5Dcreate2(file, array->name, library_type(array->type), space, H5P_DEFAULT, creation, H5P_DEFAULT);
    array->offset = array->rows ? H5Dget_offset(dataset) : 0;
    return dataset >= 0 && array->offset != HADDR_UNDEF;
}

static bool create_file(const char *path, const json_t *attributes, h5_array *arrays, size_t count)
{
    IN_LIBRARY;
    HANDLE creation = H5Pcreate(H5P_FILE_CREATE);
    HANDLE access = writing_list();
    H5Pset_obj_track_times(creation, false);
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    bool made = write_attributes(file, "/", attributes);
    for (size_t i = 0; i < count && made; i++)
        made = create_array(file, &arrays[i]);
    return H5Fclose(file) >= 0 && made;
}

/* Reserves the disk space under the file, and tries whether it could grow by `extra` bytes. Only a lack of
 * room counts: not every file system can reserve. */
static bool reserve(const char *path, uint64_t extra)
{
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const off_t size = lseek(file, 0, SEEK_END), wanted = size + (off_t)extra;
    const bool reserved = ftruncate(file, wanted) == 0 &&
                          (fallocate(file, 0, 0, wanted) == 0 || (errno != ENOSPC && errno != EDQUOT)) &&
                          ftruncate(file, size) == 0;
    const int cause = reserved ? 0 : errno;
    close(file);
    errno = cause;
    return reserved;
}

static void writing_failed(task *task, const char *shown)
{
    fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot write: %s", shown,
         errno ? strerror(errno) : "the HDF5 library failed");
}

whittle_status h5_lay_out(task *task, const char *path, const char *shown, const json_t *attributes,
                          h5_array *arrays, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += h5_array_size(&arrays[i]);
    /* The library does not recover from a full disk, so it starts only once all is known to fit. */
    errno = 0;
    if (task->comm.rank == 0 && !task_failed(task) &&
        !(reserve(path, size + METADATA_ALLOWANCE + count * ARRAY_ALIGNMENT) &&
          create_file(path, attributes, arrays, count) && reserve(path, 0)))
        writing_failed(task, shown);
    for (size_t i = 0; i < count; i++)
        comm_broadcast(&task->comm, 0, &arrays[i].offset, sizeof arrays[i].offset);
    return task->error.status;
}

static bool annotate_file(const char *path, const json_t *objects)
{
    IN_LIBRARY;
    HANDLE access = writing_list();
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, access);
    const char *name = NULL;
    json_t *attributes = NULL;
    bool written = true;
    json_object_foreach ((json_t *)objects, name, attributes)
        written = written && write_attributes(file, name, attributes);
    return H5Fclose(file) >= 0 && written;
}

whittle_status h5_annotate(task *task, const char *path, const char *shown, const json_t *objects)
{
    errno = 0;
    if (collective_status(&task->comm) == WHITTLE_OK && task->comm.rank == 0 &&
        !(reserve(path, METADATA_ALLOWANCE) && annotate_file(path, objects)))
        writing_failed(task, shown);
    return task->error.status;
}

#define REFUSE(file, ...) input_fail(&(input){.path = (file)->shown, .error = (file)->error}, __VA_ARGS__)

bool h5_open(h5_file *file, const char *path, const char *shown, error_info *error)
{
    *file = (h5_file){.shown = shown, .error = error};
    if (access(path, R_OK) != 0)
        return REFUSE(file, "cannot open: %s", strerror(errno));
    IN_LIBRARY;
    HANDLE list = access_list();
    const hid_t id = H5Fopen(path, H5F_ACC_RDONLY, list);
    if (id < 0)
        return REFUSE(file, H5Fis_hdf5(path) > 0 ? "the HDF5 file is truncated, damaged or of a newer kind"
                                                 : "it is not an HDF5 file");
    file->id = id;
    return true;
}

void h5_close(h5_file *file)
{
    if (file->id > 0) {
        IN_LIBRARY;
        H5Fclose(file->id);
    }
    file->id = 0;
}

/* Negative unless the object has such an attribute, with one value. */
static hid_t open_attribute(h5_file *file, const char *object, const char *name)
{
    if (H5Aexists_by_name(file->id, object, name, H5P_DEFAULT) < 0)
        REFUSE(file, "the attributes of %s are damaged", object);
    const hid_t attribute = H5Aopen_by_name(file->id, object, name, H5P_DEFAULT, H5P_DEFAULT);
    HANDLE space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) == 1)
        return attribute;
    release(&attribute);
    return -1;
}

uint64_t h5_integer(h5_file *file, const char *object, const char *name, uint64_t absent)
{
    IN_LIBRARY;
    HANDLE attribute = open_attribute(file, object, name);
    uint64_t value;
    return H5Aread(attribute, H5T_NATIVE_UINT64, &value) >= 0 ? value : absent;
}

bool h5_has_format(h5_file *file, const char *format)
{
    IN_LIBRARY;
    HANDLE attribute = open_attribute(file, "/", "format");
    HANDLE type = H5Aget_type(attribute);
    char fixed[256] = "", *text = fixed;
    const bool variable = H5Tis_variable_str(type) > 0; /* as after an edit with h5py */
    if (H5Tget_class(type) != H5T_STRING || H5Tget_size(type) >= sizeof fixed ||
        H5Aread(attribute, type, variable ? (void *)&text : fixed) < 0)
        return false;
    const bool same = text && !strcmp(text, format);
    if (variable)
        H5free_memory(text);
    return same;
}

bool h5_has(h5_file *file, const char *name)
{
    IN_LIBRARY;
    return H5Oexists_by_name(file->id, name, H5P_DEFAULT) > 0;
}

static herr_t collect_dataset(hid_t root, const char *name, const H5L_info_t *link, void *paths)
{
    (void)link;
    HANDLE dataset = H5Dopen2(root, name, H5P_DEFAULT);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/%s", name);
    if (dataset >= 0)
        json_array_append_new(paths, json_string_nocheck(path));
    return 0;
}

json_t *h5_datasets(h5_file *file)
{
    IN_LIBRARY;
    json_t *paths = json_array();
    if (H5Lvisit(file->id, H5_INDEX_NAME, H5_ITER_INC, collect_dataset, paths) < 0)
        REFUSE(file, "its groups are damaged");
    return paths;
}

/* The nearest of our types; -1 for what is no number. */
static int classify(hid_t type)
{
    const size_t size = H5Tget_size(type);
    if (H5Tget_class(type) == H5T_FLOAT)
        return size <= 4 ? SCALAR_FLOAT32 : SCALAR_FLOAT64;
    if (H5Tget_class(type) != H5T_INTEGER)
        return -1;
    const int with_sign = size == 1   ? SCALAR_INT8
                          : size == 2 ? SCALAR_INT16
                          : size <= 4 ? SCALAR_INT32
                                      : H5_INT64;
    return with_sign + (H5Tget_sign(type) == H5T_SGN_NONE);
}

/* The library would give zeroes for what was never written. */
static bool is_all_there(const h5_file *file, hid_t dataset, const h5_array *array)
{
    HANDLE creation = H5Dget_create_plist(dataset);
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
        return REFUSE(file, "%s is a virtual or external dataset; name the files that hold it", array->name);
    hsize_t file_size = 0;
    H5Fget_filesize(file->id, &file_size);
    const uint64_t stored = H5Dget_storage_size(dataset), size = h5_array_size(array);
    const bool filtered = H5Pget_nfilters(creation) > 0;
    if (filtered && H5Pall_filters_avail(creation) <= 0)
        return REFUSE(file, "%s is compressed with a filter that this HDF5 lacks; use gzip", array->name);
    const uint64_t least = filtered ? size / MAX_COMPRESSION_RATIO : size / 2; /* half floats are widened */
    return (stored >= least && (stored || !size) && stored <= file_size) ||
           REFUSE(file, "%s promises %" PRIu64 " rows, more than the file holds", array->name, array->rows);
}

/* Rows are read in small runs, which would inflate a large chunk again and again without room to keep it. */
static hid_t open_for_runs(hid_t file, hid_t dataset, const h5_array *array)
{
    HANDLE creation = H5Dget_create_plist(dataset);
    HANDLE access = H5Pcreate(H5P_DATASET_ACCESS);
    hsize_t chunk[2] = {0, 1};
    if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, 2, chunk) > 0) {
        const uint64_t band = chunk[0] * (array->columns + chunk[1]) * h5_type_size(array->type);
        H5Pset_chunk_cache(access, 521, band < MAX_CHUNK_CACHE ? band + (1 << 20) : MAX_CHUNK_CACHE, 1);
    }
    H5Dclose(dataset);
    return H5Dopen2(file, array->name, access);
}

static bool in_one_file(hid_t first, hid_t second)
{
    char a[PATH_MAX], b[PATH_MAX];
    return H5Fget_name(first, a, sizeof a) >= 0 && H5Fget_name(second, b, sizeof b) >= 0 && !strcmp(a, b);
}

bool h5_find(h5_file *file, const char *name, h5_array *array)
{
    IN_LIBRARY;
    const hid_t dataset = H5Dopen2(file->id, name, H5P_DEFAULT); /* closing the file closes it */
    if (dataset < 0)
        return REFUSE(file, "there is no dataset %s", name);
    HANDLE type = H5Dget_type(dataset);
    HANDLE space = H5Dget_space(dataset);
    const int dimensions = H5Sget_simple_extent_ndims(space);
    hsize_t shape[2] = {0, 0};
    if (classify(type) < 0 || dimensions < 1 || dimensions > 2)
        return REFUSE(file, "%s is not a table of numbers in one or two dimensions", name);
    H5Sget_simple_extent_dims(space, shape, NULL);
    if ((double)shape[0] * (double)(shape[1] + 1) > 0x1p56)
        return REFUSE(file, "%s promises more rows than the file holds", name);
    *array = (h5_array){name,     classify(type), dimensions == 2 && !shape[1] ? 0 : shape[0],
                        shape[1], H5_SCATTERED,   0};
    if (!is_all_there(file, dataset, array))
        return false;
    /* Behind a link, the offset would be into another file. */
    if (H5Tequal(type, library_type(array->type)) > 0 && in_one_file(dataset, file->id))
        array->offset = array->rows ? H5Dget_offset(dataset) : 0;
    array->id = open_for_runs(file->id, dataset, array);
    return true;
}

bool h5_read(h5_file *file, const h5_array *array, uint64_t first, uint64_t count, int type, void *to)
{
    IN_LIBRARY;
    const hsize_t start[2] = {first, 0}, shape[2] = {count, array->columns};
    HANDLE stored = H5Dget_space(array->id);
    HANDLE wanted = H5Screate_simple(array->columns ? 2 : 1, shape, NULL);
    return (H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0 &&
            H5Dread(array->id, library_type(type), wanted, stored, H5P_DEFAULT, to) >= 0) ||
           REFUSE(file, "%s is damaged: it cannot be read", array->name);
}
