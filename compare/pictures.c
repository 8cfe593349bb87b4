#include "compare/pictures.h"
#include "compare/color_picture.h"
#include "merge/write.h"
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

/* What is drawn, and how. `heat` is NULL for a plain drawing. */
typedef struct drawing {
    const deviation *heat;
    double color_scale;
    camera camera;
    box seen;
    raster raster;
} drawing;

static void color_by_error(work_unit *unit, void *context)
{
    const drawing *drawing = context;
    mesh *mesh = &unit->mesh;
    const float *distances = deviation_read(drawing->heat, unit);
    mesh->layout = unit->map->layout;
    mesh->attributes =
        ARENA_NEW(unit->scratch, attribute_word, (size_t)mesh->vertex_count * mesh->layout->width);
    for (local_index v = 0; !task_failed(unit->task) && v < mesh->vertex_count; v++) {
        const rgb color = heat_color((float)(distances[v] / drawing->color_scale));
        memcpy(mesh_row(mesh, v), &color, sizeof color);
        mesh_row(mesh, v)[3].real = distances[v];
    }
}

whittle_status write_heatmap(const deviation *heat, double color_scale, const char *path,
                             const extras *extras)
{
    distributed_mesh *source = heat->source->clusters, heated = {0};
    layout layout = {.doubles = source->layout.doubles};
    layout_add(&layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
    layout_add(&layout, ATTRIBUTE_FIELD, "error", SCALAR_FLOAT32, 1);
    drawing drawing = {heat, .color_scale = color_scale};
    if (map_clusters(source, &(cluster_map){color_by_error, &drawing, CHUNK_KEEP, &heated,
                                            .layout = &layout}) == WHITTLE_OK)
        io_write(source->task, path, &heated,
                 &(struct extras){.comments = extras->comments, .inputs = extras->inputs});
    distributed_close(&heated);
    return source->task->error.status;
}

static void include_in_view(work_unit *unit, void *context)
{
    drawing *drawing = context;
    camera_include(&drawing->camera, &unit->mesh, &drawing->seen);
}

/* Collective. One camera serves all panels, and takes in both meshes. */
static void aim_camera(drawing *drawing, const survey *meshes[2])
{
    drawing->seen = box_empty();
    drawing->camera = camera_facing(&meshes[0]->clusters->bounds);
    for (int which = 0; which < 2; which++)
        map_clusters(meshes[which]->clusters, &(cluster_map){include_in_view, drawing, .access = CHUNK_KEEP});
    comm_bounds(&meshes[0]->task->comm, &drawing->seen);
    camera_frame(&drawing->camera, &drawing->seen, FINE * PANE, FINE * PANE);
}

static void draw_cluster(work_unit *unit, void *context)
{
    drawing *drawing = context;
    const float *distances = drawing->heat ? deviation_read(drawing->heat, unit) : NULL;
    if (!task_failed(unit->task))
        raster_draw(&drawing->raster, &drawing->camera, &unit->mesh, distances, drawing->color_scale,
                    unit->scratch);
}

/* Collective. */
static void draw_mesh(drawing *drawing, const survey *drawn)
{
    task *task = drawn->task;
    const raster *raster = &drawing->raster;
    const size_t pixel_count = (size_t)raster->width * raster->height;
    memset(raster->pixels, 0, pixel_count * sizeof *raster->pixels);
    map_clusters(drawn->clusters, &(cluster_map){draw_cluster, drawing, .access = CHUNK_KEEP});
    merge_rasters(&task->comm, raster);
}

/* `colors` is NULL unless the pixel is from draw_in_color. */
static rgb shown_color(uint64_t pixel, pane pane, const base_colors *colors)
{
    if (!pixel)
        return (rgb){{1, 1, 1}};
    if (colors)
        return pixel_color(colors, pixel);
    rgb color = pane == ERROR ? heat_color(pixel_value(pixel)) : clay;
    /* Softer shading leaves the error's colours readable. */
    const float light = pane == ERROR ? 0.45f + 0.55f * pixel_light(pixel) : pixel_light(pixel);
    for (int i = 0; i < 3; i++)
        color.channels[i] *= light;
    return color;
}

/* Only rank 0 has a canvas. */
static void draw_pane(canvas *canvas, const raster *raster, pane pane, const base_colors *colors)
{
    for (int y = 0; y < PANE && canvas->bytes; y++) {
        for (int x = 0; x < PANE; x++) {
            rgb sum = {{0}};
            for (int fine = 0; fine < FINE * FINE; fine++) {
                const rgb color = shown_color(
                    raster->pixels[(FINE * y + fine / FINE) * FINE * PANE + FINE * x + fine % FINE], pane,
                    colors);
                for (int i = 0; i < 3; i++)
                    sum.channels[i] += color.channels[i] / (FINE * FINE);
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

static void write_mesh_heading(canvas *canvas, pane pane, const char *title, uint64_t triangles, double psnr)
{
    const int power = (triangles >= 1000000) + (triangles >= 1000000000);
    char detail[64];
    if (power)
        snprintf(detail, sizeof detail, "%.3g %s triangles", (double)triangles / (power == 1 ? 1e6 : 1e9),
                 power == 1 ? "million" : "billion");
    else
        snprintf(detail, sizeof detail, "%u triangles", (unsigned)triangles);
    if (!isnan(psnr))
        snprintf(detail + strlen(detail), sizeof detail - strlen(detail), ", colours at %.1f dB", psnr);
    write_heading(canvas, pane, title, detail);
}

static void write_legend(canvas *canvas, const whittle_compare_report *report)
{
    const int left = ERROR * PANE + (PANE - SCALE_WIDTH) / 2, top = HEADER + PANE;
    const double percent = report->original.diagonal > 0 ? 100 / report->original.diagonal : 0;
    char text[96];
    write_mesh_heading(canvas, ORIGINAL, "original", report->original.triangles, NAN);
    write_mesh_heading(canvas, RESULT, "result", report->result.triangles, report->color_psnr);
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

whittle_status write_picture(const deviation *heat, base_colors *colors[2],
                             const whittle_compare_report *report, output *png)
{
    const survey *meshes[2] = {heat->source, heat->target};
    task *task = png->task;
    drawing drawing = {heat, report->color_scale, .raster = {FINE * PANE, FINE * PANE, NULL, false}};
    aim_camera(&drawing, meshes);
    const arena_mark mark = arena_save(&task->scratch);
    canvas canvas = {PANES * PANE, HEADER + PANE + FOOTER, NULL};
    const size_t size = task->comm.rank == 0 ? 3 * (size_t)canvas.width * canvas.height : 0;
    canvas.bytes = size ? ARENA_NEW(&task->scratch, uint8_t, size) : NULL;
    const arena_mark before_raster = arena_save(&task->scratch);
    drawing.raster.pixels = ARENA_NEW(&task->scratch, uint64_t, (size_t)FINE * PANE * FINE * PANE);
    if (task_failed(task))
        return task->error.status;
    if (size)
        memset(canvas.bytes, UINT8_MAX, size);

    draw_mesh(&drawing, meshes[ORIGINAL]);
    draw_pane(&canvas, &drawing.raster, ERROR, NULL);
    drawing.heat = NULL;
    drawing.raster.outlined = report->result.triangles <= MOST_OUTLINED_TRIANGLES;
    for (pane pane = ORIGINAL; pane <= RESULT; pane++) {
        if (colors[pane]->has_color)
            draw_in_color(&drawing.raster, &drawing.camera, meshes[pane], colors[pane]);
        else if (pane == RESULT)
            draw_mesh(&drawing, meshes[pane]);
        draw_pane(&canvas, &drawing.raster, pane, colors[pane]->has_color ? colors[pane] : NULL);
    }
    if (size && !task_failed(task)) {
        write_legend(&canvas, report);
        arena_restore(&task->scratch, before_raster);
        write_png(&canvas, png);
    }
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
