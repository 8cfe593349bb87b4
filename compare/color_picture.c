/* A first pass finds the face that shows at each pixel. In a second, the rank that has it asks for its
 * colour. */
#include "compare/color_picture.h"
#include "mesh/hash.h"
#include "store/driver.h"

/* It takes the place of a pixel that names a face, and leaves that one's top bit clear. */
typedef union colored_pixel {
    uint64_t bits;
    struct {
        linear_color color;
        uint16_t light; /* from 1 to LIGHT_STEPS + 1 */
    };
} colored_pixel;

enum { LIGHT_STEPS = 126 };

typedef struct coloring {
    raster *raster;
    const camera *camera;
    color_lookup lookup;
    pixel_shader *shade; /* NULL in the first pass */
    const mesh *mesh;
    size_t face; /* whose footprint is known */
    float footprint;
} coloring;

void merge_rasters(comm *comm, const raster *raster)
{
    /* In bands, since MPI takes as much memory again as it is given. */
    const size_t count = (size_t)raster->width * raster->height, band = count / 12;
    for (size_t first = 0; first < count; first += band)
        comm_max(comm, raster->pixels + first, count - first < band ? count - first : band);
}

static float footprint_of(const base_colors *colors, const mesh *mesh, const fragment *fragment)
{
    float at[3][2];
    for (int corner = 0; corner < 3; corner++) {
        const float weights[3] = {corner == 0, corner == 1, corner == 2};
        memcpy(at[corner], base_color_at(colors, mesh, fragment->face, weights).texcoord, sizeof at[corner]);
    }
    const float twice_area =
        (at[1][0] - at[0][0]) * (at[2][1] - at[0][1]) - (at[1][1] - at[0][1]) * (at[2][0] - at[0][0]);
    return sqrtf(fabsf(twice_area / fragment->twice_area));
}

static uint64_t color_fragment(void *context, const fragment *fragment)
{
    coloring *coloring = context;
    const base_colors *colors = coloring->lookup.colors;
    const surface_color color = base_color_at(colors, coloring->mesh, fragment->face, fragment->weights);
    if (color.has_texture && coloring->face != fragment->face) {
        coloring->face = fragment->face;
        coloring->footprint = footprint_of(colors, coloring->mesh, fragment);
    }
    return (colored_pixel){
        .color = color_lookup_ask(&coloring->lookup, &color, coloring->footprint, fragment->pixel),
        .light = (uint16_t)(1 + LIGHT_STEPS * fragment->light)}
        .bits;
}

static void draw_cluster(work_unit *unit, void *context)
{
    coloring *coloring = context;
    coloring->mesh = &unit->mesh;
    coloring->face = SIZE_MAX;
    raster_draw_faces(coloring->raster, coloring->camera, &unit->mesh, hash_mix((uint64_t)unit->cluster + 1),
                      coloring->shade, coloring, unit->scratch);
}

void draw_in_color(raster *raster, const camera *camera, const survey *drawn, base_colors *colors)
{
    task *task = drawn->task;
    const arena_mark mark = arena_save(&task->scratch);
    const size_t count = (size_t)raster->width * raster->height;
    coloring coloring = {raster, camera, .shade = NULL};
    cluster_map map = {draw_cluster, &coloring, .access = CHUNK_KEEP};
    memset(raster->pixels, 0, count * sizeof *raster->pixels);
    map_clusters(drawn->clusters, &map);
    merge_rasters(&task->comm, raster);
    coloring.shade = color_fragment;
    color_lookup_open(&coloring.lookup, colors);
    map_clusters(drawn->clusters, &map);
    color_lookup_finish(&coloring.lookup, raster->pixels, sizeof *raster->pixels);
    for (size_t i = 0; i < count; i++)
        raster->pixels[i] = raster->pixels[i] & PIXEL_NAMES_FACE ? 0 : raster->pixels[i];
    merge_rasters(&task->comm, raster);
    arena_restore(&task->scratch, mark);
}

rgb pixel_color(const base_colors *colors, uint64_t pixel)
{
    const colored_pixel found = {pixel};
    /* Photographs bring their own light. */
    const float shading = colors->sampler_count ? 0.25F : 0.6F;
    rgb color;
    for (int i = 0; i < 3; i++)
        color.channels[i] = (float)found.color.channels[i] / UINT16_MAX;
    colors->to_srgb(color.channels, 3);
    for (int i = 0; i < 3; i++)
        color.channels[i] *= 1 - shading + shading * (float)(found.light - 1) / LIGHT_STEPS;
    return color;
}
