#include "io/load/loader.h"
#include <string.h>
#include <sys/stat.h>

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? dot : "";
}

/* The first file stands for the others of its kind, so that a job of many tiles is refused at its start. */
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

bool source_admit(source *source, uint64_t vertices, uint64_t triangles)
{
    loader *loader = source->loader;
    mesh_size *size = &loader->size;
    /* An attribute of faces or corners splits vertices, at worst all of them. */
    const uint32_t words = source->tables[0].layout.width + source->tables[1].layout.width +
                           source->tables[2].layout.width + source->corner_layout.width +
                           source->face_layout.width;
    size->vertices += (double)vertices;
    size->triangles += (double)triangles;
    size->vertex_bytes =
        fmax(size->vertex_bytes, (double)(sizeof(float[3]) + words * sizeof(attribute_word)));
    if (loader->only_sizes)
        return false;
    const double times = loader->file_count ? 1 : times_first_file(source->files);
    return budget_admit(source->team, source->input.path,
                        (mesh_size){times * size->vertices, times * size->triangles, size->vertex_bytes});
}
