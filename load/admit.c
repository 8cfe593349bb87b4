#include "load/rows.h"
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? dot : "";
}

/* The first file stands for the others of its kind, so that a job of many tiles is refused at its start.
 * io_judge_again corrects the guess. */
static double times_first_file(const whittle_files *files)
{
    double first = 0, all = 0;
    for (size_t i = 0; i < files->input_count; i++) {
        struct stat file;
        if (!strcmp(extension_of(files->inputs[i]), extension_of(files->inputs[0])) &&
            stat(files->inputs[i], &file) == 0)
            all += (double)file.st_size;
        first = i ? first : all;
    }
    return first > 1 << 20 ? all / first : 1; /* a small file's size says too little */
}

static double vertex_bytes(uint32_t words)
{
    return (double)(sizeof(float[3]) + words * sizeof(attribute_word));
}

bool source_admit(source *source, uint64_t vertices, uint64_t triangles)
{
    loader *loader = source->loader;
    mesh_size *size = &loader->size.mesh;
    /* An attribute of faces or corners splits vertices, at worst all of them. */
    const uint32_t words = source->tables[0].layout.width + source->tables[1].layout.width +
                           source->tables[2].layout.width + source->corner_layout.width +
                           source->face_layout.width;
    size->vertices += (double)vertices;
    size->triangles += (double)triangles;
    size->vertex_bytes = fmax(size->vertex_bytes, vertex_bytes(words));
    size->has_seams |= words > source->tables[0].layout.width ||
                       layout_find(&source->tables[0].layout, ATTRIBUTE_TEXCOORD, NULL) ||
                       (words && 5 * vertices > 3 * triangles); /* a surface has about half as many points */
    if (loader->only_sizes || loader->is_admitted)
        return loader->is_admitted;
    const double times = loader->file_count ? 1 : times_first_file(source->files);
    return budget_admit(
        source->task, source->input.path,
        (mesh_size){times * size->vertices, times * size->triangles, size->vertex_bytes, size->has_seams});
}

whittle_status admit_together(loader *loader)
{
    task *task = loader->task;
    mesh_size *size = &loader->size.mesh;
    if (!task_failed(task) &&
        unite_layouts(loader->files, loader->file_count, &loader->layout, &task->error) &&
        vertex_bytes(loader->layout.width) > size->vertex_bytes) {
        size->vertex_bytes = vertex_bytes(loader->layout.width);
        if (!loader->only_sizes && !loader->is_admitted)
            budget_admit(task, loader->files[0].path, *size);
    }
    return task->error.status;
}

input_name io_name(const whittle_files *files)
{
    input_name name;
    snprintf(name.text, sizeof name.text, files->input_count > 1 ? "%.400s and %zu more" : "%.400s",
             files->inputs[0], files->input_count - 1);
    return name;
}

bool io_judge_again(task *task, const whittle_files *const *meshes, size_t count)
{
    const error_info error = comm_recover(&task->comm);
    uint64_t was_refused = task->budget.was_refused;
    comm_max(&task->comm, &was_refused, 1);
    if (!was_refused || (error.status != WHITTLE_NO_MEMORY && error.status != WHITTLE_IO_FAILED)) {
        task->error = error;
        return false;
    }
    task->budget.was_refused = task->pool.strict = false;
    whittle_warning_callback *const warning = task->job.warning;
    task->job.warning = NULL; /* reading gives them */
    mesh_size largest = {0};
    size_t which = 0;
    input_size size;
    for (size_t i = 0; i < count && io_size(task, meshes[i], &size) == WHITTLE_OK; i++) {
        if (!i ||
            budget_estimate(task, size.mesh).least_memory > budget_estimate(task, largest).least_memory) {
            largest = size.mesh;
            which = i;
        }
    }
    task->job.warning = warning;
    if (!task_failed(task))
        budget_admit(task, io_name(meshes[which]).text, largest);
    return collective_status(&task->comm) == WHITTLE_OK;
}
