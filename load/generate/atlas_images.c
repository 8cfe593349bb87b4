#include "load/generate/atlas_images.h"
#include "io/paths.h"
#include "store/file_range.h"
#include "store/spill_file.h"
#include <fcntl.h>
#include <math.h>
#include <png.h>
#include <unistd.h>

/* Each page has this much of the temporary file, which is more than a PNG can take; the rest is a hole. */
enum { PAGE_BYTES = 4 * PAGE_SIDE * PAGE_SIDE };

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

/* No image starts the file: one that filled it would be taken for a file that the output can name. */
static uint64_t page_offset(uint64_t number)
{
    return number * PAGE_BYTES + 1;
}

static void cannot_write(task *task, const char *output)
{
    fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot write its images: %m", output);
}

/* Returns the size of the PNG. */
static uint64_t save_page(task *task, const page_image *image, int file, uint64_t offset, const char *output)
{
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->page.width,
                     .height = image->page.height,
                     .format = PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PAGE_BYTES;
    void *bytes = arena_take(&task->scratch, size, 1);
    if (!bytes || !png_image_write_to_memory(&png, bytes, &size, 0, image->colors, 0, NULL))
        fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot encode an image: %s", output, png.message);
    else if (!write_range(file, bytes, size, offset))
        cannot_write(task, output);
    return size;
}

/* Collective. Gives -1 on failure. */
static int open_temporary(atlas_images *images, task *task, const char *output)
{
    char folder[PATH_MAX];
    int file = task->comm.rank == 0 && path_beside(folder, output, ".")
                   ? spill_create(folder, images->temporary)
                   : -1;
    if (task->comm.rank == 0 && file < 0) {
        cannot_write(task, output);
        images->temporary[0] = '\0';
    }
    comm_broadcast(&task->comm, 0, images->temporary, sizeof images->temporary);
    if (task->comm.rank != 0 && (file = open(images->temporary, O_WRONLY | O_CLOEXEC)) < 0)
        cannot_write(task, output);
    return file;
}

static void add_materials(atlas_images *images, task *task, const uint64_t *sizes, uint32_t count)
{
    json_t *files = json_array(), *textures = json_array(), *materials = json_array();
    for (uint32_t page = 0; page < count; page++) {
        json_array_append_new(files, json_pack("{so sI sI}", "uri", json_sprintf("scan-%u.png", page),
                                               "byteOffset", (json_int_t)page_offset(page), "byteLength",
                                               (json_int_t)sizes[page]));
        json_array_append_new(textures, json_pack("{sI}", "source", (json_int_t)page));
        json_array_append_new(materials,
                              json_pack("{s{s{sI} sf}}", "pbrMetallicRoughness", "baseColorTexture", "index",
                                        (json_int_t)page, "metallicFactor", 0.0));
    }
    json_t *description =
        json_pack("{so so so}", "images", files, "textures", textures, "materials", materials);
    extras_restore(task, &images->extras, description, images->temporary, 0, page_offset(count),
                   &task->scratch);
    json_decref(description);
}

whittle_status atlas_images_draw(atlas_images *images, task *task, const atlas *atlas, const char *output)
{
    const int file = open_temporary(images, task, output);
    uint64_t *sizes = ARENA_ZEROED(&task->scratch, uint64_t, atlas->page_count);
    page_image image;
    for (work_loop page = loop_own_share(task, atlas->page_count, 1, WHOLE_STAGE); loop_next(&page);)
        if (draw_page(atlas, (uint32_t)page.index, &task->scratch, &image))
            sizes[page.index] = save_page(task, &image, file, page_offset(page.index), output);
    if (file >= 0 && close(file) != 0)
        cannot_write(task, output);
    if (task_failed(task))
        return task->error.status;
    arena_trim(&task->scratch);
    comm_sum(&task->comm, sizes, atlas->page_count);
    add_materials(images, task, sizes, atlas->page_count);
    return task->error.status;
}

void atlas_images_close(atlas_images *images, const task *task)
{
    extras_close(&images->extras);
    if (task->comm.rank == 0 && images->temporary[0])
        unlink(images->temporary);
}
