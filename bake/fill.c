/* The pages go in batches, each through three exchanges. A tile's samples probe the input and get their
 * sites; the sites look up their images; and the finished tiles go to the rank that encodes their page. So
 * memory follows a tile, a cluster and the width of an image, and the store holds one batch. */
#include "bake/fill.h"
#include "bake/page_images.h"
#include "bake/sites.h"
#include "bake/sizes.h"
#include "mesh/packed.h"

/* Of the spacing of the samples. A renderer's filter blurs once more, and a whole one measured 0.15 dB worse.
 */
static const double FOOTPRINT = 0.75;

typedef struct filler {
    task *task;
    const page_table *table;
    site_layout sites;
    page_images images;
    share pages, tiles;      /* of the batch */
    uint32_t *sample_counts; /* for each of those tiles that this rank has */
    probes probes;
    lookup lookup;
    store *answers;
} filler;

typedef void tile_work(filler *filler, uint32_t tile, const mesh *faces);

/* For this rank's tiles of the batch that have faces. */
static void map_tiles(filler *filler, tile_work *work, store_access access)
{
    task *task = filler->task;
    for (uint64_t tile = filler->tiles.begin; tile < filler->tiles.end; tile++) {
        if (partition_rank(&filler->table->tile_ranks, tile) != task->comm.rank)
            continue;
        if (!progress_step(task, PROGRESS_UNCHANGED, 1))
            return;
        const arena_mark mark = arena_save(&task->scratch);
        const record_list found = store_read(filler->table->tiles, tile, access, &task->scratch);
        mesh faces;
        if (found.count && mesh_unpack(&faces, &filler->table->layout, found.items->bytes, &task->scratch))
            work(filler, (uint32_t)tile, &faces);
        arena_restore(&task->scratch, mark);
    }
}

static void probe_tile(filler *filler, uint32_t tile, const mesh *faces)
{
    arena *scratch = &filler->task->scratch;
    const texel_window window = tile_window(filler->table, tile);
    size_t count = 0;
    const texel_sample *samples = texels_rasterize(faces, &window, scratch, &count);
    vertex *points = ARENA_NEW(scratch, vertex, PROBE_BATCH);
    float *normals = ARENA_NEW(scratch, float, 3 * (size_t)PROBE_BATCH);
    filler->sample_counts[tile - filler->tiles.begin] = (uint32_t)count;
    for (size_t first = 0; first < count && !arena_failed(scratch); first += PROBE_BATCH) {
        const size_t size = count - first < PROBE_BATCH ? count - first : PROBE_BATCH;
        texels_locate(faces, &window, samples + first, size, points, normals);
        probes_ask(&filler->probes, tile, (uint32_t)first, points, normals, size);
    }
}

static void describe_sites(const void *context, uint32_t tile, const mesh *surface, const nearest_hit *hits,
                           size_t count, void *sites)
{
    const filler *filler = context;
    const page_table *table = filler->table;
    sites_describe(&filler->sites, surface, hits, count,
                   table->pages[table->page_of_tile[tile]].texel_size / table->samples * FOOTPRINT, sites);
}

static void look_up_tile(filler *filler, uint32_t tile, const mesh *faces)
{
    (void)faces;
    const size_t count = filler->sample_counts[tile - filler->tiles.begin];
    const attribute_word *sites = probes_read_descriptions(&filler->probes, tile, count);
    if (sites)
        sites_ask(&filler->sites, sites, count, tile, &filler->lookup);
}

static void compose_tile(filler *filler, uint32_t tile, const mesh *faces)
{
    arena *scratch = &filler->task->scratch;
    sampled_window sampled = {faces, .window = tile_window(filler->table, tile)};
    sampled.samples = texels_rasterize(faces, &sampled.window, scratch, &sampled.count);
    sampled.sites = probes_read_descriptions(&filler->probes, tile, sampled.count);
    sampled.answers = store_read_items(filler->answers, tile, sizeof(lookup_answer), STORE_CONSUME, scratch,
                                       &sampled.answer_count);
    texel *texels = ARENA_NEW(scratch, texel, (size_t)TILE_SIDE * TILE_SIDE);
    uint8_t *is_gap = ARENA_NEW(scratch, uint8_t, (size_t)TILE_SIDE * TILE_SIDE);
    for (uint32_t map = 0; map < filler->sites.plan->map_count && !arena_failed(scratch); map++) {
        const transparency found = sites_compose(&filler->sites, &sampled, map, texels, is_gap, scratch);
        page_images_put(&filler->images, tile, map, texels, is_gap, found);
    }
}

/* Collective. Progress rises from `from` by `span`; the shares of that are measured ones. */
static void fill_batch(filler *filler, double mean_distance, double from, double span)
{
    task *task = filler->task;
    const bake_source *source = filler->sites.plan->source;
    const bake_plan *plan = filler->sites.plan;
    const arena_mark mark = arena_save(&task->scratch);
    filler->sample_counts = ARENA_ZEROED(&task->scratch, uint32_t, filler->tiles.end - filler->tiles.begin);
    const double reach = USUAL_DISTANCES * mean_distance;
    progress_stage(task, "project", from + 0.6 * span);
    probes_open(
        &filler->probes, (probe_target){&source->plan, &source->clusters, &source->outlines},
        &filler->table->tile_ranks,
        &(probe_reader){filler->sites.width * sizeof(attribute_word), describe_sites, filler, reach, reach});
    map_tiles(filler, probe_tile, STORE_KEEP);
    probes_answer(&filler->probes);

    progress_stage(task, "look up", from + 0.85 * span);
    filler->answers = store_create(task);
    lookup_open(&filler->lookup, task, &source->catalog, plan->samplers, plan->sampler_count);
    if (plan->sampler_count)
        map_tiles(filler, look_up_tile, STORE_KEEP);
    lookup_answer_all(&filler->lookup, filler->answers);

    progress_stage(task, "encode", from + span);
    page_images_begin_batch(&filler->images);
    map_tiles(filler, compose_tile, STORE_CONSUME);
    probes_close(&filler->probes);
    store_destroy(filler->answers);
    arena_restore(&task->scratch, mark);
    page_images_encode(&filler->images, filler->pages);
}

/* A small batch stays in memory, but each decodes the images that it shows. So a batch covers about as much
 * of the model as one image is spread over. It must not follow the ranks or the budget, since a lookup's
 * answers depend on all its requests. */
static uint32_t tiles_per_batch(const bake_plan *plan, uint32_t tiles)
{
    const bake_source *source = plan->source;
    double spread = 0;
    for (uint32_t label = 0; plan->sampler_count && label < source->material_count; label++)
        if (plan->materials[label].is_baked)
            spread += (double)source->uses[label].faces / (double)source->clusters.triangles *
                      (double)source->uses[label].clusters / source->plan.cluster_count;
    return (uint32_t)fmax(tiles * fmin(spread, 1.0 / FEWEST_BATCHES),
                          (double)LEAST_BATCH_SAMPLES / TILE_SIDE / TILE_SIDE);
}

/* The pages of one cluster show the same images, so a batch may grow to hold them all. */
static bool belongs_to_batch(const page *first, const page *next, uint32_t wanted_tiles)
{
    return next->first_tile - first->first_tile < (next->follows_on ? 2 : 1) * wanted_tiles;
}

whittle_status fill_pages(const page_table *table, const bake_plan *plan, fill_options options,
                          made_images *made)
{
    task *task = made->task;
    if (task_failed(task))
        return task->error.status;
    filler filler = {task, table, .sites = site_layout_of(plan)};
    const page *pages = table->pages;
    const uint32_t tiles = pages[table->count].first_tile, wanted = tiles_per_batch(plan, tiles);
    const double from = task->progress.to, span = (options.until - from) / tiles;
    filler.images = page_images_of(table, plan, made, options.format);
    if (options.saved->number)
        return page_images_replay(&filler.images, *options.saved);
    page_images_begin_step(&filler.images);
    for (uint32_t first = 0, end = 0; first < table->count && !task_failed(task); first = end) {
        while (end < table->count && belongs_to_batch(&pages[first], &pages[end], wanted))
            end++;
        filler.pages = (share){first, end};
        filler.tiles = (share){pages[first].first_tile, pages[end].first_tile};
        if (!page_images_restore(&filler.images, filler.pages))
            fill_batch(&filler, options.mean_distance, from + span * pages[first].first_tile,
                       span * (pages[end].first_tile - pages[first].first_tile));
    }
    return page_images_end_step(&filler.images, options.saved);
}
