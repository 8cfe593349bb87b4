#include "bake/sizes.h"

/* For one map. A mesh of fewer triangles is seen from further away, but not in proportion: its texels stand
 * in for the shape that it has lost. */
static double texels_by_triangles(uint64_t triangles)
{
    return fmax(32768 * sqrt((double)triangles), 32 * (double)triangles);
}

uint64_t choose_texels(const bake_plan *plan, uint64_t asked, uint64_t triangles)
{
    const distributed_mesh *input = &plan->source->clusters;
    const bool bakes_vertices = plan->bakes_shape || (!plan->sampler_count && plan->baked_colors);
    const double in_images = (double)plan->input_texels / plan->map_count;
    const double in_vertices = !bakes_vertices ? 0
                               : asked         ? (double)asked
                                               : TEXELS_PER_INPUT_FACE * (double)input->triangles;
    const double most = fmax(fmax(in_images, in_vertices), least_texels((double)triangles));
    /* Images that are kept beside the new ones shrink to the rest. */
    const double others =
        plan->kept_with_textures ? (double)(catalog_texels(&plan->source->catalog) - plan->input_texels) : 0;
    const double share = plan->input_texels
                             ? (double)plan->input_texels / ((double)plan->input_texels + others)
                         : others > 0 ? 0.5
                                      : 1;
    return (uint64_t)fmin(most,
                          asked ? share * (double)asked / plan->map_count : texels_by_triangles(triangles));
}

/* Where a texel spans several of the input's faces, one sample would show their noise. */
uint32_t samples_for(const bake_plan *plan, uint64_t texels)
{
    const uint64_t faces = plan->source->clusters.triangles;
    return faces >= 4 * texels ? 4 : faces >= texels ? 2 : 1;
}

uint64_t texels_to_keep(const bake_plan *plan, uint64_t asked, uint64_t triangles)
{
    if (asked || !triangles || !plan->is_photographed)
        return asked;
    /* Less than a halving is not worth a second lossy encoding. */
    const uint64_t texels = (uint64_t)texels_by_triangles(triangles);
    return 2 * texels <= catalog_texels(&plan->source->catalog) ? texels : 0;
}

double encoded_bytes(double texels, whittle_image_format format)
{
    return texels * (format == WHITTLE_IMAGE_PNG ? 1.6 : format == WHITTLE_IMAGE_WEBP ? 0.25 : 0.3);
}

bake_work bake_work_of(const bake_plan *plan, uint64_t asked, uint64_t triangles, whittle_image_format format)
{
    /* For each sample of a batch, and for each of its maps; from the scratch files of generated scans. */
    enum { SAMPLE_BYTES = 30, MAP_BYTES = 30 };
    const uint64_t texels =
        choose_texels(plan, asked, triangles_left(triangles, plan->source->clusters.triangles));
    const double side = samples_for(plan, texels), samples = (double)texels * side * side,
                 maps = plan->map_count;
    const double batch = fmin(samples, fmax(2.0 * LEAST_BATCH_SAMPLES, samples / FEWEST_BATCHES));
    return (bake_work){(double)texels * maps, samples * maps,
                       batch * (SAMPLE_BYTES + MAP_BYTES * maps) +
                           encoded_bytes((double)texels * maps, format)};
}

double finest_texels_per_face(const bake_source *source)
{
    static const double COVERED = 0.65; /* of an atlas, by its islands */
    const double texels = COVERED * (double)catalog_texels(&source->catalog);
    return texels > 0 ? texels / fmax(1, (double)source->clusters.triangles) : TEXELS_PER_INPUT_FACE;
}

levels_work levels_work_of(const bake_source *source, whittle_image_format format)
{
    /* From generated scans: the atlases' texels for each that the finest level uses, and the bytes of the
     * blocks for each of the input's. */
    enum { ALL_TEXELS = 4, BLOCK_BYTES = 6 };
    const double texels = ALL_TEXELS * finest_texels_per_face(source) * (double)source->clusters.triangles;
    return (levels_work){
        texels, fmax(BLOCK_BYTES * (double)catalog_texels(&source->catalog), encoded_bytes(texels, format))};
}
