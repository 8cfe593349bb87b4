#include "bake/rasterize.h"
#include "bake/vectors.h"
#include <string.h>

/* In texels. */
static triangle2 face_on_page(const mesh *mesh, size_t face, const texel_window *window)
{
    return triangle_scaled(face_texcoords(mesh, face, layout_find(mesh->layout, ATTRIBUTE_TEXCOORD, NULL)),
                           (point2){(float)window->page_width, (float)window->page_height});
}

/* In samples, from the window's corner. */
static triangle2 face_in_window(const mesh *mesh, size_t face, const texel_window *window)
{
    triangle2 triangle = face_on_page(mesh, face, window);
    for (point2 *at = triangle.at; at < triangle.at + 3; at++)
        *at = (point2){(at->x - (float)window->x) * (float)window->samples,
                       (at->y - (float)window->y) * (float)window->samples};
    return triangle;
}

static float squared_length(point2 offset)
{
    return offset.x * offset.x + offset.y * offset.y;
}

/* Sets the weights and the offset, in samples, for the nearest point of the triangle's outline. */
static void snap_to_outline(const triangle2 *triangle, point2 at, texel_sample *sample)
{
    float least = INFINITY;
    for (int side = 0; side < 3; side++) {
        const point2 from = triangle->at[side], to = triangle->at[(side + 1) % 3];
        const point2 edge = {to.x - from.x, to.y - from.y}, gap = {at.x - from.x, at.y - from.y};
        const float reach = gap.x * edge.x + gap.y * edge.y, length = squared_length(edge);
        const float share = reach <= 0 ? 0 : reach >= length ? 1 : reach / length;
        const point2 offset = {gap.x - share * edge.x, gap.y - share * edge.y};
        if (squared_length(offset) < least) {
            least = squared_length(offset);
            sample->offset = offset;
            sample->weights[side] = 1 - share;
            sample->weights[(side + 1) % 3] = share;
            sample->weights[(side + 2) % 3] = 0;
        }
    }
}

typedef struct rasterizer {
    texel_sample *grid; /* a face of NO_INDEX where there is none yet */
    int side;
    float reach; /* in samples */
} rasterizer;

static void draw_inside(const rasterizer *rasterizer, const triangle2 *triangle, local_index face)
{
    const point2 *at = triangle->at;
    const float area = turn2(at[0], at[1], at[2]);
    const cell_range rows = cells_near(triangle_rows(triangle), 0, area > 1e-3f ? rasterizer->side : 0);
    for (int row = rows.begin; row < rows.end; row++) {
        const float y = (float)row + 0.5f;
        const cell_range columns = cells_in_row(triangle, row, 0, rasterizer->side);
        for (int column = columns.begin; column < columns.end; column++) {
            const point2 middle = {(float)column + 0.5f, y};
            const float second = turn2(at[2], at[0], middle) / area,
                        third = turn2(at[0], at[1], middle) / area;
            rasterizer->grid[row * rasterizer->side + column] =
                (texel_sample){.face = face, .weights = {1 - second - third, second, third}};
        }
    }
}

static void draw_around(const rasterizer *rasterizer, const triangle2 *triangle, local_index face)
{
    const float reach = rasterizer->reach;
    const cell_range rows = cells_near(triangle_rows(triangle), reach, rasterizer->side);
    for (int row = rows.begin; row < rows.end; row++) {
        const float y = (float)row + 0.5f;
        const cell_range columns = cells_in_row(triangle, row, reach, rasterizer->side);
        for (int column = columns.begin; column < columns.end; column++) {
            texel_sample *known = &rasterizer->grid[row * rasterizer->side + column], sample = {.face = face};
            if (known->face != NO_INDEX && squared_length(known->offset) == 0)
                continue;
            snap_to_outline(triangle, (point2){(float)column + 0.5f, y}, &sample);
            if (known->face == NO_INDEX || squared_length(sample.offset) < squared_length(known->offset))
                *known = sample;
        }
    }
}

texel_sample *texels_rasterize(const mesh *mesh, const texel_window *window, arena *arena, size_t *count)
{
    const uint32_t side = window->side * window->samples;
    const float samples = (float)window->samples;
    /* A texel's outermost samples are half a sample from its edge. The 0.01 allows for rounded coordinates.
     */
    const rasterizer rasterizer = {ARENA_NEW(arena, texel_sample, (size_t)side * side), (int)side,
                                   samples / 2 + 0.49f};
    texel_sample *grid = rasterizer.grid;
    *count = 0;
    if (arena_failed(arena))
        return NULL;
    memset(grid, 0xff, (size_t)side * side * sizeof *grid);
    for (int pass = 0; pass < 2; pass++) {
        for (local_index face = 0; face < mesh->face_count; face++) {
            const triangle2 triangle = face_in_window(mesh, face, window);
            (pass ? draw_around : draw_inside)(&rasterizer, &triangle, face);
        }
    }
    for (uint32_t place = 0; place < side * side; place++) {
        if (grid[place].face == NO_INDEX)
            continue;
        texel_sample *kept = &grid[(*count)++];
        *kept = grid[place];
        kept->place = place;
        kept->offset = (point2){kept->offset.x / samples, kept->offset.y / samples};
    }
    return grid;
}

/* How a face's position changes from texel to texel. On a face that is steep to its chart, a texel's step
 * would lead far away, so it counts as none. */
static void texel_steps(const mesh *mesh, size_t face, const texel_window *window, double steps[2][3])
{
    enum { MOST_STRETCH = 2 };
    const triangle2 triangle = face_on_page(mesh, face, window);
    texture_axes(mesh, face, triangle.at, steps[0], steps[1]);
    double across[3];
    cross3(steps[0], steps[1], across);
    if (!(dot3(steps[0], steps[0]) + dot3(steps[1], steps[1]) <=
          (MOST_STRETCH + 1.0 / MOST_STRETCH) * sqrt(dot3(across, across))))
        memset(steps, 0, sizeof(double[2][3]));
}

void texels_locate(const mesh *mesh, const texel_window *window, const texel_sample *samples, size_t count,
                   vertex *points, float *normals)
{
    double normal[3], steps[2][3];
    for (size_t i = 0; i < count; i++) {
        const texel_sample *sample = &samples[i];
        if (!i || sample->face != sample[-1].face) {
            face_normal(mesh, sample->face, normal);
            normalize3(normal);
            texel_steps(mesh, sample->face, window, steps);
        }
        const double *a = corner_position(mesh, sample->face, 0), *b = corner_position(mesh, sample->face, 1),
                     *c = corner_position(mesh, sample->face, 2);
        points[i].tag = 0;
        for (size_t axis = 0; axis < 3; axis++) {
            points[i].position[axis] = a[axis] + sample->weights[1] * (b[axis] - a[axis]) +
                                       sample->weights[2] * (c[axis] - a[axis]) +
                                       sample->offset.x * steps[0][axis] + sample->offset.y * steps[1][axis];
            normals[3 * i + axis] = (float)normal[axis];
        }
    }
}
