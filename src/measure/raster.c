#include "measure/raster.h"
#include "measure/geometry.h"

#define FLAT_GROUND 0.45 /* its height over its lesser width */

typedef struct screen_point {
    double x, y, nearness, value;
} screen_point;

camera camera_facing(const box *bounds)
{
    double size[3];
    camera camera = {0};
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = bounds->upper[axis] - bounds->lower[axis];
        camera.origin[axis] = bounds->lower[axis] + size[axis] / 2;
    }
    const bool z_is_up = size[2] < FLAT_GROUND * fmin(size[0], size[1]);
    const bool ground = z_is_up || size[1] < FLAT_GROUND * fmin(size[0], size[2]);
    /* Sines and cosines of the turn and the tilt; libm's could differ between nodes. */
    const double turn[2] = {7 / 25.0, 24 / 25.0},
                 tilt[2] = {ground ? 0.8 : 9 / 41.0, ground ? 0.6 : 40 / 41.0};
    const double upright[3][3] = {{turn[1], 0, -turn[0]},
                                  {tilt[0] * turn[0], -tilt[1], tilt[0] * turn[1]},
                                  {tilt[1] * turn[0], tilt[0], tilt[1] * turn[1]}};
    for (int row = 0; row < 3; row++) {
        camera.axes[row][0] = upright[row][0];
        camera.axes[row][1] = z_is_up ? -upright[row][2] : upright[row][1];
        camera.axes[row][2] = z_is_up ? upright[row][1] : upright[row][2];
    }
    return camera;
}

static void project(const camera *camera, const double position[3], double seen[3])
{
    const double *origin = camera->origin;
    const double from[3] = {position[0] - origin[0], position[1] - origin[1], position[2] - origin[2]};
    for (int row = 0; row < 3; row++)
        seen[row] = dot3(camera->axes[row], from) + camera->offsets[row];
}

void camera_include(const camera *camera, const mesh *mesh, box *seen)
{
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        double at[3];
        project(camera, mesh->vertices[v].position, at);
        box_include(seen, at);
    }
}

void camera_frame(camera *camera, const box *seen, uint32_t width, uint32_t height)
{
    const double size = box_diagonal(seen) > 0 ? box_diagonal(seen) : 1;
    const double across =
        fmax((seen->upper[0] - seen->lower[0]) / width, (seen->upper[1] - seen->lower[1]) / height);
    const double zoom = 0.94 / (across > 0 ? across : 1);
    const double scales[3] = {zoom, zoom, 1 / size}, middles[3] = {width / 2.0, height / 2.0, 1.5};
    for (int row = 0; row < 3; row++) {
        for (int axis = 0; axis < 3; axis++)
            camera->axes[row][axis] *= scales[row];
        camera->offsets[row] = middles[row] - scales[row] * (seen->lower[row] + seen->upper[row]) / 2;
    }
}

/* A key light from the upper left and a weaker one at the eye. Both sides of a face are lit. */
static double light_on(const camera *camera, const mesh *mesh, size_t face)
{
    double normal[3], seen[3];
    face_normal(mesh, face, normal);
    for (int row = 0; row < 3; row++)
        seen[row] = dot3(camera->axes[row], normal) /
                    sqrt(dot3(camera->axes[row], camera->axes[row]) * dot3(normal, normal));
    const double key = dot3(seen, (const double[]){-0.48, -0.6, 0.64}) * (seen[2] < 0 ? -1 : 1);
    return fmin(0.16 + 0.56 * fmax(key, 0) + 0.34 * fabs(seen[2]), 1);
}

static uint64_t pack_pixel(double nearness, double light, double value)
{
    return (uint64_t)(fmin(fmax(nearness, 1), 2) * 0x1p30) << 32 | (uint64_t)(light * UINT16_MAX) << 16 |
           (uint64_t)(fmin(fmax(value, 0), 1) * UINT16_MAX);
}

/* The pixels whose centres lie between the least and the largest of three coordinates. */
static void pixel_range(double a, double b, double c, uint32_t size, int range[2])
{
    const double least = a < b ? a : b, most = a < b ? b : a;
    range[0] = (int)((c < least ? c : least) + 0.5);
    range[1] = (int)((c > most ? c : most) + 0.5);
    range[0] = range[0] < 0 ? 0 : range[0];
    range[1] = range[1] > (int)size ? (int)size : range[1];
}

typedef struct raster_pass {
    raster *raster;
    const camera *camera;
    const mesh *mesh;
    bool names_faces;
    uint64_t first_number;
    pixel_shader *shade;
    void *context;
} raster_pass;

static void name_or_shade(const raster_pass *pass, const fragment *fragment, double nearness)
{
    enum { NUMBER_BITS = 40 };
    const uint64_t depth = (uint64_t)(fmin(fmax(nearness - 1, 0), 1) * ((1 << (63 - NUMBER_BITS)) - 1));
    const uint64_t name = PIXEL_NAMES_FACE | depth << NUMBER_BITS |
                          (pass->first_number + fragment->face) % ((uint64_t)1 << NUMBER_BITS);
    uint64_t *pixel = &pass->raster->pixels[fragment->pixel];
    if (pass->shade ? *pixel == name : *pixel < name)
        *pixel = pass->shade ? pass->shade(pass->context, fragment) : name;
}

/* Gives false if the pixel's centre lies outside the face. */
static bool weigh_corners(const screen_point at[3], double twice_area, int column, int row, double weights[3],
                          bool *is_near_edge)
{
    for (int corner = 0; corner < 3; corner++) {
        const screen_point *from = &at[(corner + 1) % 3], *to = &at[(corner + 2) % 3];
        const double x = to->x - from->x, y = to->y - from->y;
        const double inside = x * (row + 0.5 - from->y) - y * (column + 0.5 - from->x);
        weights[corner] = inside / twice_area;
        if (weights[corner] < -1e-9)
            return false;
        *is_near_edge |= inside * inside < 0.36 * (x * x + y * y);
    }
    return true;
}

static void draw_face(const raster_pass *pass, size_t face, const screen_point *spots)
{
    const raster *raster = pass->raster;
    const local_index *corners = pass->mesh->corners + 3 * face;
    const screen_point at[3] = {spots[corners[0]], spots[corners[1]], spots[corners[2]]};
    const double twice_area =
        (at[1].x - at[0].x) * (at[2].y - at[0].y) - (at[1].y - at[0].y) * (at[2].x - at[0].x);
    int columns[2], rows[2];
    pixel_range(at[0].x, at[1].x, at[2].x, raster->width, columns);
    pixel_range(at[0].y, at[1].y, at[2].y, raster->height, rows);
    if (columns[0] >= columns[1] || rows[0] >= rows[1] || twice_area == 0)
        return;
    const double light = light_on(pass->camera, pass->mesh, face), outline = raster->outlined ? 0.78 : 1;
    for (int row = rows[0]; row < rows[1]; row++) {
        for (int column = columns[0]; column < columns[1]; column++) {
            double weights[3];
            bool is_near_edge = false;
            if (!weigh_corners(at, twice_area, column, row, weights, &is_near_edge))
                continue;
            const uint32_t pixel = (uint32_t)row * raster->width + (uint32_t)column;
            const double nearness =
                dot3(weights, (const double[]){at[0].nearness, at[1].nearness, at[2].nearness});
            if (pass->names_faces) {
                name_or_shade(pass,
                              &(fragment){face,
                                          pixel,
                                          {(float)weights[0], (float)weights[1], (float)weights[2]},
                                          (float)light,
                                          (float)twice_area},
                              nearness);
                continue;
            }
            const uint64_t drawn =
                pack_pixel(nearness, is_near_edge ? light * outline : light,
                           dot3(weights, (const double[]){at[0].value, at[1].value, at[2].value}));
            raster->pixels[pixel] = drawn > raster->pixels[pixel] ? drawn : raster->pixels[pixel];
        }
    }
}

static bool draw_mesh(const raster_pass *pass, const float *values, double top, arena *scratch)
{
    const mesh *mesh = pass->mesh;
    const arena_mark mark = arena_save(scratch);
    screen_point *spots = ARENA_NEW(scratch, screen_point, mesh->vertex_count);
    if (arena_failed(scratch))
        return false;
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        double at[3];
        project(pass->camera, mesh->vertices[v].position, at);
        spots[v] = (screen_point){at[0], at[1], at[2], values ? values[v] / top : 0};
    }
    for (size_t face = 0; face < mesh->face_count; face++)
        draw_face(pass, face, spots);
    arena_restore(scratch, mark);
    return true;
}

bool raster_draw(raster *raster, const camera *camera, const mesh *mesh, const float *values, double top,
                 arena *scratch)
{
    return draw_mesh(&(raster_pass){raster, camera, mesh, .names_faces = false}, values, top, scratch);
}

bool raster_draw_faces(raster *raster, const camera *camera, const mesh *mesh, uint64_t first_number,
                       pixel_shader *shade, void *context, arena *scratch)
{
    return draw_mesh(&(raster_pass){raster, camera, mesh, true, first_number, shade, context}, NULL, 1,
                     scratch);
}
