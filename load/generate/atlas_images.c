#include "load/generate/atlas_images.h"
#include "io/image/made.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct page_image {
    atlas_page page;
    uint8_t *colors; /* from the top row down */
    uint8_t *gaps;   /* from each texel to the face that painted it, in 32nds of a texel */
} page_image;

/* From 0 at whole numbers to 1 half way between them. */
static double triangle_wave(double t)
{
    const double fraction = fabs(t - (double)(int64_t)t);
    return 1 - fabs(2 * fraction - 1);
}

/* The manual gives this formula, so that a result's coordinates can be checked. */
static void color_at(const double position[3], uint8_t color[3])
{
    const double sum = position[0] + position[1] + position[2];
    for (int axis = 0; axis < 3; axis++)
        color[axis] = (uint8_t)(175 * triangle_wave(position[axis] / 3) +
                                80 * triangle_wave(2 * (sum + position[axis])) + 0.5);
}

/* Paints the texels up to `gutter` around the face, unless another is nearer. Beyond the face, the position
 * runs on in its plane, so filtering across an island's edge gives the right colour. */
static void paint_face(const page_image *image, const mesh *mesh, const local_index corners[3], double gutter)
{
    const uint32_t width = image->page.width, height = image->page.height;
    double x[3], y[3], lengths[3];
    for (int corner = 0; corner < 3; corner++) { /* texel centres are whole numbers */
        x[corner] = (double)mesh_row(mesh, corners[corner])[WORD_U].real * width - 0.5;
        y[corner] = (double)mesh_row(mesh, corners[corner])[WORD_V].real * height - 0.5;
    }
    double dx[3], dy[3];
    for (int corner = 0; corner < 3; corner++) { /* of the side opposite */
        dx[corner] = x[(corner + 2) % 3] - x[(corner + 1) % 3];
        dy[corner] = y[(corner + 2) % 3] - y[(corner + 1) % 3];
        lengths[corner] = sqrt(dx[corner] * dx[corner] + dy[corner] * dy[corner]);
    }
    const double area = dx[0] * dy[1] - dy[0] * dx[1];
    const uint32_t left = (uint32_t)ceil(fmin(x[0], fmin(x[1], x[2])) - gutter);
    const uint32_t right = (uint32_t)(fmax(x[0], fmax(x[1], x[2])) + gutter);
    const uint32_t top = (uint32_t)(fmax(y[0], fmax(y[1], y[2])) + gutter);
    for (uint32_t row = (uint32_t)ceil(fmin(y[0], fmin(y[1], y[2])) - gutter); row <= top && area > 0; row++)
        for (uint32_t column = left; column <= right; column++) {
            double weights[3], gap = 0, position[3] = {0};
            for (int corner = 0; corner < 3; corner++) {
                weights[corner] =
                    dx[corner] * (row - y[(corner + 1) % 3]) - dy[corner] * (column - x[(corner + 1) % 3]);
                const double outside = -32 * weights[corner] / lengths[corner];
                gap = outside > gap ? outside : gap;
            }
            const size_t texel = (size_t)(height - 1 - row) * width + column;
            if (gap >= image->gaps[texel])
                continue;
            image->gaps[texel] = (uint8_t)gap;
            for (int corner = 0; corner < 3; corner++)
                for (int axis = 0; axis < 3; axis++)
                    position[axis] += weights[corner] / area * mesh->vertices[corners[corner]].position[axis];
            color_at(position, image->colors + 3 * texel);
        }
}

/* Leaves the colours in `arena`. False on failure. */
static bool draw_page(const atlas *atlas, uint32_t number, arena *arena, page_image *image)
{
    image->page = atlas_page_at(atlas, number);
    const size_t texels = (size_t)image->page.width * image->page.height;
    image->colors = ARENA_ZEROED(arena, uint8_t, 3 * texels);
    const arena_mark start = arena_save(arena);
    image->gaps =
        arena_take_filled(arena, texels, 1, (int)(48 * atlas->gutter)); /* as far as a gutter's corner */
    if (arena_failed(arena))
        return false;
    const arena_mark mark = arena_save(arena);
    mesh tile;
    for (uint64_t index = 0; atlas->first_blocks[index] < image->page.blocks.end; index++) {
        if (atlas->first_blocks[index + 1] <= image->page.blocks.begin)
            continue;
        if (!atlas_make_tile(atlas, index, arena, &tile))
            return false;
        for (const local_index *face = tile.corners; face < tile.corners + 3 * (size_t)tile.face_count;
             face += 3)
            if (mesh_row(&tile, *face)[WORD_PAGE].label == number)
                paint_face(image, &tile, face, atlas->gutter);
        arena_restore(arena, mark);
    }
    arena_restore(arena, start);
    return true;
}

static void encode_page(made_images *made, uint32_t number, const page_image *image)
{
    const image_spec spec = {WHITTLE_IMAGE_PNG, image->page.width, image->page.height, .is_hurried = true};
    image_encoder *encoder = made_image_begin(made, number, &spec);
    uint8_t row[4 * PAGE_SIDE] = {0};
    for (size_t y = 0; y < spec.height; y++) {
        for (size_t x = 0; x < spec.width; x++)
            memcpy(row + 4 * x, image->colors + 3 * (y * spec.width + x), 3);
        image_encoder_add(encoder, row, 1);
    }
    image_encoder_close(encoder);
}

static void add_material(extras *extras, const made_images *made, uint32_t page)
{
    char label[32];
    snprintf(label, sizeof label, "scan-%u", page);
    extras_add_textured(extras, extras_add_image(extras, made_image_as_input(made, page, label), NULL));
}

whittle_status atlas_images_draw(extras *extras, task *task, const atlas *atlas, const char *output)
{
    made_images made;
    made_images_open(&made, task, output, atlas->page_count);
    page_image image;
    for (work_loop page = loop_own_share(task, atlas->page_count, 1, WHOLE_STAGE); loop_next(&page);)
        if (draw_page(atlas, (uint32_t)page.index, &task->scratch, &image))
            encode_page(&made, (uint32_t)page.index, &image);
    arena_trim(&task->scratch);
    made_images_seal(&made, extras);
    for (uint32_t page = 0; page < atlas->page_count && !task_failed(task); page++)
        add_material(extras, &made, page);
    return task->error.status;
}
