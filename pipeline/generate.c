#include "bake/shrink.h"
#include "load/generate/atlas_images.h"
#include "load/generate/generator.h"
#include "merge/write.h"
#include "pipeline/call.h"
#include <inttypes.h>
#include <whittle/generate.h>

/* Beyond this, neighbours come too close for float positions. */
#define MOST_TRIANGLES UINT64_C(100000000000)

static void write_through_store(generator *generator, const whittle_files *files)
{
    task *task = generator->task;
    distributed_mesh mesh;
    extras images = {0};
    distributed_open(&mesh, task, generator->atlas ? &generator->atlas->layout : &generator->layout);
    generator->chunks = &mesh;
    if (io_check_fit(task, files->output, &mesh, generator->face_count) == WHITTLE_OK && generator->atlas) {
        progress_stage(task, "texture", 0.7);
        atlas_images_draw(&images, task, generator->atlas, files->output);
        shrink_images(task, files, 0, &images);
    }
    if (!task_failed(task))
        make_tiles(generator, generator->atlas ? 0.8 : 0.5);
    if (distributed_seal(&mesh) == WHITTLE_OK) {
        progress_stage(task, "write", 1);
        io_convert(task, files, &mesh, &images);
    }
    generator->chunks = NULL;
    extras_close(&images);
    distributed_close(&mesh);
}

static void write_mesh(generator *generator, const whittle_files *files, whittle_generate_report *report)
{
    report->triangles = generator->face_count;
    report->vertices = generator->vertex_count;
    if (path_has_extension(files->output, ".ply") && !generator->atlas && !files->normals)
        stream_ply(generator, files->output);
    else
        write_through_store(generator, files);
}

static void generate_lattice(task *task, const whittle_files *files, const whittle_generate_options *options,
                             whittle_generate_report *report)
{
    const lattice lattice = lattice_fit(options->shape == WHITTLE_SHAPE_BODY, options->triangles);
    generator generator = {.task = task,
                           .lattice = lattice,
                           .vertex_count = lattice.vertex_count,
                           .face_count = lattice.face_count,
                           .tile_count = lattice.tile_count,
                           .seed = options->seed};
    write_mesh(&generator, files, report);
}

static void generate_scan(task *task, const whittle_files *files, const whittle_generate_options *options,
                          whittle_generate_report *report)
{
    const bool textured = options->texels && format_holds_textures(files->output);
    if (options->texels && !textured)
        task_warn(task, "%s: %s cannot hold textures, so none are made", files->output,
                  format_is_vtk(files->output) ? "VTK" : "STL");
    scan scan;
    atlas atlas;
    progress_stage(task, "plan", 0.15);
    if (scan_plan(&scan, task, options->triangles, options->seed) != WHITTLE_OK)
        return;
    if (textured) {
        progress_stage(task, "plan", 0.25);
        if (atlas_plan(&atlas, task, &scan, options->texels) != WHITTLE_OK)
            return;
    }
    generator generator = {.task = task,
                           .scan = &scan,
                           .atlas = textured ? &atlas : NULL,
                           .vertex_count = scan.vertex_count,
                           .face_count = scan.face_count,
                           .tile_count = scan.plan.tile_count};
    write_mesh(&generator, files, report);
}

static void generate(task *task, const call *call, void *report)
{
    const whittle_generate_options *options = call->options;
    const bool is_scan = options->shape == WHITTLE_SHAPE_SCAN;
    const uint64_t least = is_scan ? LEAST_SCAN_TRIANGLES : 1;
    CHECK_VERSION(&task->error, whittle_generate_options, options);
    if (options->triangles < least || options->triangles > MOST_TRIANGLES)
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "cannot generate %" PRIu64 " triangles; the limits are %" PRIu64 " and 100G", options->triangles,
             least);
    if (is_scan && options->texels && call->files->output_meshes)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "arrays hold no images, so a texture needs files");
    if (!task_failed(task) && io_check_output(task, call->files) == WHITTLE_OK)
        (is_scan ? generate_scan : generate_lattice)(task, call->files, options, report);
}

whittle_status whittle_generate_files(const whittle_job *job, const whittle_files *files,
                                      const whittle_generate_options *options,
                                      whittle_generate_report *report)
{
    whittle_files written = *files;
    written.input_count = 0;
    written.input_mesh = NULL;
    return RUN_CALL(generate, report, job, &written, .options = options, .gives_meshes = true,
                    .work_bytes = 4 * (options->triangles +
                                       (options->shape == WHITTLE_SHAPE_SCAN ? options->texels : 0)));
}

whittle_status whittle_generate_file(const whittle_job *job, const char *output,
                                     const whittle_generate_options *options, whittle_generate_report *report)
{
    return whittle_generate_files(job, &(whittle_files){.output = output}, options, report);
}
