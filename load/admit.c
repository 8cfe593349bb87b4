#include "load/rows.h"
#include <stdio.h>

/* A vertex has about two faces. */
static double vertex_bytes(uint32_t words, uint32_t face_words)
{
    return (double)(sizeof(float[3]) + (words + 2 * face_words) * sizeof(attribute_word));
}

mesh_size size_of_both(mesh_size a, mesh_size b)
{
    return (mesh_size){
        a.vertices + b.vertices,    a.triangles + b.triangles, fmax(a.vertex_bytes, b.vertex_bytes),
        a.has_seams || b.has_seams, a.files + b.files,         a.extras_bytes + b.extras_bytes};
}

/* The budget is that of all ranks, also while this one reads alone. */
static bool admit(loader *loader, const char *path, mesh_size size)
{
    task *task = loader->task;
    if (loader->job.only_sizes || loader->job.is_admitted)
        return loader->job.is_admitted;
    const comm present = task->comm;
    task->comm = loader->all_ranks ? *loader->all_ranks : present;
    const bool fits = budget_admit(task, path, size);
    task->comm = present;
    return fits;
}

static uint32_t face_field_words(const layout *layout)
{
    uint32_t words = 0;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        words += is_face_field(at) ? at->width : 0;
    return words;
}

bool source_admit(source *source, uint64_t vertices, uint64_t triangles)
{
    loader *loader = source->loader;
    /* Any attribute of faces or corners but a field splits vertices, at worst all of them. */
    const uint32_t field_words = face_field_words(&source->face_layout);
    const uint32_t words = source->tables[0].layout.width + source->tables[1].layout.width +
                           source->tables[2].layout.width + source->corner_layout.width +
                           source->face_layout.width - field_words;
    const bool has_seams =
        words > source->tables[0].layout.width ||
        layout_find(&source->tables[0].layout, ATTRIBUTE_TEXCOORD, NULL) ||
        (words && 5 * vertices > 3 * triangles); /* a surface has about half as many points */
    loader->file_size = (mesh_size){(double)vertices, (double)triangles, vertex_bytes(words, field_words),
                                    .has_seams = has_seams, .extras_bytes = source->held_bytes};
    mesh_size expected = loader->admitted = size_of_both(loader->admitted, loader->file_size);
    expected.vertices *= loader->files_alike;
    expected.triangles *= loader->files_alike;
    return admit(loader, source->input.path, expected);
}

void admit_merged(loader *loader)
{
    loader->admitted = loader->size.mesh;
    if (loader->file_count > 1)
        admit(loader, loader->files[0].path, loader->admitted);
    pool_make_room(&loader->task->pool, 0); /* the heap has grown */
}

whittle_status admit_together(loader *loader)
{
    mesh_size *size = &loader->size.mesh;
    const bool is_united = !task_failed(loader->task) && unite_layouts(loader);
    const double bytes = vertex_bytes(loader->layout.width, loader->face_layout.width);
    if (is_united && bytes > size->vertex_bytes) {
        size->vertex_bytes = bytes;
        admit(loader, loader->files[0].path, *size);
    }
    return loader->task->error.status;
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
    const bool was_refused = comm_max_of(&task->comm, task->budget.was_refused);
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
    for (size_t i = 0; i < count && io_size(task, meshes[i], &size, NULL) == WHITTLE_OK; i++) {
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
