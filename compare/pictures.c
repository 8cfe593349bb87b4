#include "compare/pictures.h"
#include "load/load.h"
#include "measure/canvas.h"
#include "measure/raster.h"
#include <png.h>
#include <stdio.h>
#include <string.h>

/* In pixels of the picture. Meshes are drawn at FINE times that, and averaged. */
enum {
    PANE = 540,
    HEADER = 78,
    FOOTER = 70,
    FINE = 2,
    SCALE_WIDTH = 380,
    SCALE_HEIGHT = 14,
    SCALE_TICKS = 4
};
enum { MOST_OUTLINED_TRIANGLES = 30000 };
typedef enum pane { ORIGINAL, RESULT, ERROR, PANES } pane;

static const rgb ink = {{0.12f, 0.14f, 0.18f}}, pale_ink = {{0.36f, 0.39f, 0.44f}},
                 clay = {{0.93f, 0.89f, 0.83f}};

static void add_heated(distributed_mesh *heated, const deviation *heat, uint64_t cluster, double color_scale)
{
    mesh mesh;
    const float *distances = deviation_read(heat, cluster, &mesh);
    if (!distances)
        return;
    mesh.layout = &heated->layout;
    mesh.attributes =
        ARENA_NEW(&heated->task->scratch, attribute_word, (size_t)mesh.vertex_count * mesh.layout->width);
    if (!mesh.attributes)
        return;
    for (local_index v = 0; v < mesh.vertex_count; v++) {
        const rgb color = heat_color((float)(distances[v] / color_scale));
        memcpy(mesh_row(&mesh, v), &color, sizeof color);
        mesh_row(&mesh, v)[3].real = distances[v];
    }
    chunk_add(heated, cluster, &mesh);
}

whittle_status write_heatmap(const deviation *heat, double color_scale, const char *path,
                             const extras *extras)
{
    const survey *source = heat->source;
    task *task = source->task;
    layout layout = {.doubles = source->layout->doubles};
    layout_add(&layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
    layout_add(&layout, ATTRIBUTE_FIELD, "error", SCALAR_FLOAT32, 1);
    distributed_mesh heated;
    distributed_open(&heated, task, &layout);
    for (size_t i = 0; i < store_bin_count(source->clusters) && progress_step(task, 0, 1); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        add_heated(&heated, heat, store_bin(source->clusters, i), color_scale);
        arena_restore(&task->scratch, mark);
    }
    if (distributed_seal(&heated) == WHITTLE_OK)
        io_write(task, path, &heated,
                 &(struct extras){.comments = extras->comments, .inputs = extras->inputs});
    distributed_close(&heated);
    return task->error.status;
}

/* Collective. One camera serves all panels, and takes in both meshes. */
static camera aim_camera(const survey *meshes[2])
{
    task *task = meshes[0]->task;
    box bounds = box_empty(), seen = box_empty();
    box_include(&bounds, meshes[0]->figures.lower);
    box_include(&bounds, meshes[0]->figures.upper);
    camera camera = camera_facing(&bounds);
    for (int which = 0; which < 2; which++) {
        for (size_t i = 0; i < store_bin_count(meshes[which]->clusters); i++) {
            const arena_mark mark = arena_save(&task->scratch);
            mesh mesh;
            if (survey_read(meshes[which], store_bin(meshes[which]->clusters, i), &mesh))
                camera_survey(&camera, &mesh, &seen);
            arena_restore(&task->scratch, mark);
        }
    }
    comm_bounds(task, &seen);
    camera_frame(&camera, &seen, FINE * PANE, FINE * PANE);
    return camera;
}

/* Collective. `heat` is NULL for a plain drawing. */
static void draw_mesh(raster *raster, const camera *camera, const survey *drawn, const deviation *heat,
                      double color_scale)
{
    task *task = drawn->task;
    const size_t pixel_count = (size_t)raster->width * raster->height;
    memset(raster->pixels, 0, pixel_count * sizeof *raster->pixels);
    for (size_t i = 0; i < store_bin_count(drawn->clusters) && progress_step(task, 0, 1); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        const uint64_t cluster = store_bin(drawn->clusters, i);
        mesh mesh;
        const float *distances = heat ? deviation_read(heat, cluster, &mesh) : NULL;
        if (heat ? distances != NULL : survey_read(drawn, cluster, &mesh))
            raster_draw(raster, camera, &mesh, distances, color_scale, &task->scratch);
        arena_restore(&task->scratch, mark);
    }
    /* In bands, since MPI takes as much memory again as it is given. */
    for (size_t first = 0; first < pixel_count; first += pixel_count / 12)
        comm_max(task, raster->pixels + first, pixel_count / 12);
}

static void draw_pane(canvas *canvas, const raster *raster, pane pane)
{
    for (int y = 0; y < PANE; y++) {
        for (int x = 0; x < PANE; x++) {
            rgb sum = {{0}};
            for (int fine = 0; fine < FINE * FINE; fine++) {
                const uint64_t pixel =
                    raster->pixels[(FINE * y + fine / FINE) * FINE * PANE + FINE * x + fine % FINE];
                const rgb color = pixel && pane == ERROR ? heat_color(pixel_value(pixel)) : clay;
                /* Softer shading leaves the error's colours readable. */
                const float light = pane == ERROR ? 0.45f + 0.55f * pixel_light(pixel) : pixel_light(pixel);
                for (int i = 0; i < 3; i++)
                    sum.channels[i] += (pixel ? light * color.channels[i] : 1) / (FINE * FINE);
            }
            canvas_paint(canvas, (int)pane * PANE + x, HEADER + y, sum, 1);
        }
    }
}

static void write_heading(canvas *canvas, pane pane, const char *title, const char *detail)
{
    const float middle = ((float)pane + 0.5f) * PANE;
    canvas_write(canvas, title, middle, 16, 21, ink);
    canvas_write(canvas, detail, middle, 54, 14, pale_ink);
}

static void write_mesh_heading(canvas *canvas, pane pane, const char *title, uint64_t triangles)
{
    const int power = (triangles >= 1000000) + (triangles >= 1000000000);
    char detail[64];
    if (power)
        snprintf(detail, sizeof detail, "%.3g %s triangles", (double)triangles / (power == 1 ? 1e6 : 1e9),
                 power == 1 ? "million" : "billion");
    else
        snprintf(detail, sizeof detail, "%u triangles", (unsigned)triangles);
    write_heading(canvas, pane, title, detail);
}

static void write_legend(canvas *canvas, const whittle_compare_report *report)
{
    const int left = ERROR * PANE + (PANE - SCALE_WIDTH) / 2, top = HEADER + PANE;
    const double percent = report->original.diagonal > 0 ? 100 / report->original.diagonal : 0;
    char text[96];
    write_mesh_heading(canvas, ORIGINAL, "original", report->original.triangles);
    write_mesh_heading(canvas, RESULT, "result", report->result.triangles);
    snprintf(text, sizeof text, "mean %.2g%%, max %.2g%% of the diagonal", report->both_ways.mean * percent,
             report->both_ways.max * percent);
    write_heading(canvas, ERROR, "error", text);
    for (int x = 0; x <= SCALE_WIDTH; x++)
        for (int y = 0; y < SCALE_HEIGHT + (x % (SCALE_WIDTH / SCALE_TICKS) ? 0 : 4); y++)
            canvas_paint(canvas, left + x, top + y,
                         y < SCALE_HEIGHT ? heat_color((float)x / SCALE_WIDTH) : ink, 1);
    for (int tick = 0; tick <= SCALE_TICKS; tick++) {
        const int x = left + tick * (SCALE_WIDTH / SCALE_TICKS);
        snprintf(text, sizeof text, "%.3g%s", report->color_scale * tick / SCALE_TICKS,
                 tick == SCALE_TICKS ? "+" : "");
        canvas_write(canvas, text, (float)x, (float)top + SCALE_HEIGHT + 9, 11, ink);
    }
    canvas_write(canvas, "distance to the result, in model units", (ERROR + 0.5f) * PANE, (float)top + 46, 12,
                 pale_ink);
}

static void write_png(const canvas *canvas, output *png)
{
    task *task = png->task;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = canvas->width,
                       .height = canvas->height,
                       .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = arena_take(&task->scratch, size, 1);
    if (bytes && png_image_write_to_memory(&image, bytes, &size, 0, canvas->bytes, 0, NULL))
        output_write(png, bytes, size, 0);
    else
        fail(&task->error, WHITTLE_IO_FAILED, "%s: %s", png->path, image.message);
}

whittle_status write_picture(const deviation *heat, const whittle_compare_report *report, output *png)
{
    const survey *meshes[2] = {heat->source, heat->probes.target};
    task *task = png->task;
    const camera camera = aim_camera(meshes);
    const arena_mark mark = arena_save(&task->scratch);
    canvas canvas = {PANES * PANE, HEADER + PANE + FOOTER, NULL};
    const size_t size = task->rank == 0 ? 3 * (size_t)canvas.width * canvas.height : 0;
    canvas.bytes = ARENA_NEW(&task->scratch, uint8_t, size);
    const arena_mark drawing = arena_save(&task->scratch);
    raster raster = {FINE * PANE, FINE * PANE, NULL, false};
    raster.pixels = ARENA_NEW(&task->scratch, uint64_t, (size_t)raster.width * raster.height);
    if (collective_status(task) != WHITTLE_OK)
        return task->error.status;
    memset(canvas.bytes, UINT8_MAX, size);

    draw_mesh(&raster, &camera, meshes[0], heat, report->color_scale);
    if (task->rank == 0) {
        draw_pane(&canvas, &raster, ORIGINAL);
        draw_pane(&canvas, &raster, ERROR);
    }
    raster.outlined = report->result.triangles <= MOST_OUTLINED_TRIANGLES;
    draw_mesh(&raster, &camera, meshes[1], NULL, 1);
    if (task->rank == 0) {
        draw_pane(&canvas, &raster, RESULT);
        write_legend(&canvas, report);
        arena_restore(&task->scratch, drawing);
        write_png(&canvas, png);
    }
    arena_restore(&task->scratch, mark);
    return collective_status(task);
}
