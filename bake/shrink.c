#include "bake/shrink.h"
#include "bake/resize.h"
#include "io/formats.h"
#include "io/image/catalog.h"
#include "io/image/made.h"
#include "io/images.h"
#include "io/json.h"
#include "io/paths.h"
#include <stdio.h>

static const char CONSEQUENCE[] = "it is kept as it is";

/* A smaller image is often a palette, which shrinking would wreck for no gain. */
enum { SPARED_TEXELS = 64 * 64 };

typedef struct kept_image {
    whittle_image_format present; /* AUTO for any other format */
    bool must_convert;
    unsigned kinds; /* a bit for each texel_kind as which a material reads it */
    uint32_t sides[2];
} kept_image;

typedef struct shrinker {
    task *task;
    const whittle_files *files;
    extras *extras;
    image_catalog catalog;
    kept_image *images;
    uint64_t shrunk_texels;
    made_images made;
} shrinker;

/* Lists those that may have to change. False if there are none. */
static bool choose_images(const shrinker *shrinker, uint64_t texels, size_t count, bool *chosen)
{
    const whittle_files *files = shrinker->files;
    const format *format = format_of_output(files->output, &shrinker->task->error);
    bool is_any = false;
    for (size_t i = 0; i < count && format && !path_has_extension(files->output, ".stl"); i++) {
        const json_t *record = json_item(shrinker->extras->materials, "images", i);
        const char *mime = json_text(record, "mimeType");
        kept_image *image = &shrinker->images[i];
        image->present = image_format_named(mime);
        image->must_convert = files->image_format ? files->image_format != image->present
                                                  : format->is_gltf && !strcmp(mime, "image/tiff");
        chosen[i] = mime[0] && !image_is_made(record) && (texels || image->must_convert);
        is_any |= chosen[i];
    }
    return is_any;
}

typedef struct kind_finder {
    const shrinker *shrinker;
    const json_t *material;
} kind_finder;

/* A texture may list the same picture in several formats. */
static void note_kind(const char *property, const json_t *reference, void *context)
{
    const kind_finder *finder = context;
    const shrinker *shrinker = finder->shrinker;
    const sampler use = sampler_of(shrinker->extras, finder->material, property, reference);
    const json_t *texture =
        json_item(shrinker->extras->materials, "textures", json_whole(reference, "index", NOT_WHOLE));
    const uint64_t images[] = {
        use.image, json_whole(json_object_get(json_object_get(texture, "extensions"), "EXT_texture_webp"),
                              "source", NOT_WHOLE)};
    for (size_t i = 0; i < 2; i++)
        if (images[i] < shrinker->catalog.count)
            shrinker->images[images[i]].kinds |= 1U << use.kind;
}

static texel_kind kind_of(const kept_image *image)
{
    return image->kinds == 1U << TEXELS_DATA            ? TEXELS_DATA
           : image->kinds == 1U << TEXELS_BLENDED_COLOR ? TEXELS_BLENDED_COLOR
                                                        : TEXELS_COLOR;
}

/* Multiples of 4 suit the block compression that a texture may get later. */
static uint32_t scaled_side(uint32_t side, double scale)
{
    const uint32_t scaled = (uint32_t)fmax(side * scale, 1);
    return scaled >= side ? side : scaled >= 256 ? scaled / 4 * 4 : scaled;
}

/* Sets all sides, and gives the total of texels. */
static uint64_t scale_images(const shrinker *shrinker, double scale, double spared)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < shrinker->catalog.count; i++) {
        const image_info *info = &shrinker->catalog.images[i];
        uint32_t *sides = shrinker->images[i].sides;
        const double own = info->width ? fmax(scale, sqrt(spared / (double)image_texels(info))) : 1;
        sides[0] = scaled_side(info->width, own);
        sides[1] = scaled_side(info->height, own);
        total += (uint64_t)sides[0] * sides[1];
    }
    return total;
}

/* One scale for all keeps the texels of a scan's pages alike. */
static void choose_sides(shrinker *shrinker, uint64_t texels)
{
    if (scale_images(shrinker, 1, 0) <= texels || !texels)
        return;
    const double spared = scale_images(shrinker, 0, SPARED_TEXELS) <= texels / 2 ? SPARED_TEXELS : 0;
    double fitting = 0, too_large = 1;
    for (int step = 0; step < 32; step++) {
        const double middle = (fitting + too_large) / 2;
        *(scale_images(shrinker, middle, spared) <= texels ? &fitting : &too_large) = middle;
    }
    shrinker->shrunk_texels = scale_images(shrinker, fitting, spared);
}

typedef struct alpha_finder {
    uint32_t width;
    uint8_t least;
} alpha_finder;

static void find_alpha(void *context, const uint8_t *row)
{
    alpha_finder *finder = context;
    uint8_t least = finder->least;
    for (size_t x = 0; x < finder->width; x++)
        least = row[4 * x + 3] < least ? row[4 * x + 3] : least;
    finder->least = least;
}

/* Unless a format is asked for, a lossless image stays lossless. Many exporters write an alpha channel that
 * is opaque throughout, which JPEG can do without. */
static image_spec spec_of(const shrinker *shrinker, uint32_t number)
{
    const kept_image *image = &shrinker->images[number];
    const image_info *info = &shrinker->catalog.images[number];
    image_spec spec = {shrinker->files->image_format, image->sides[0], image->sides[1], info->has_alpha,
                       .is_data = image->kinds >> TEXELS_DATA & 1};
    if (!spec.format)
        spec.format = info->is_lossy ? image->present : WHITTLE_IMAGE_PNG;
    if (spec.has_alpha && spec.format == WHITTLE_IMAGE_JPEG) {
        alpha_finder finder = {info->width, UINT8_MAX};
        catalog_decode(&shrinker->catalog, shrinker->task, number, 0, find_alpha, &finder);
        spec.has_alpha = finder.least < UINT8_MAX;
    }
    return spec;
}

static void encode_row(void *encoder, const uint8_t *row)
{
    image_encoder_add(encoder, row, 1);
}

/* A decoder's own halvings are not in linear light, so they leave the last one to the resizer. */
static unsigned reduction_for(const image_info *info, const uint32_t sides[2])
{
    unsigned reduction = 0;
    while (reduction < info->most_reduction && sides[0] << (reduction + 2) <= info->width &&
           sides[1] << (reduction + 2) <= info->height)
        reduction++;
    return reduction;
}

static void remake_image(shrinker *shrinker, uint32_t number)
{
    task *task = shrinker->task;
    const kept_image *image = &shrinker->images[number];
    const image_info *info = &shrinker->catalog.images[number];
    const bool shrinks = image->sides[0] < info->width || image->sides[1] < info->height;
    if (!info->width || !(shrinks || image->must_convert))
        return;
    const arena_mark mark = arena_save(&task->scratch);
    const image_spec spec = spec_of(shrinker, number);
    const unsigned reduction = reduction_for(info, image->sides);
    image_encoder *encoder = made_image_begin(&shrinker->made, number, &spec);
    resizer resizer;
    resizer_open(&resizer, info, reduction, kind_of(image), image->sides, encode_row, encoder,
                 &task->scratch);
    const bool is_whole =
        catalog_decode(&shrinker->catalog, task, number, reduction, shrinks ? resizer_add_row : encode_row,
                       shrinks ? (void *)&resizer : encoder);
    image_encoder_close(encoder);
    if (!is_whole)
        made_image_drop(&shrinker->made, number);
    arena_restore(&task->scratch, mark);
}

static void replace_records(const shrinker *shrinker)
{
    for (uint32_t i = 0; i < shrinker->catalog.count; i++) {
        json_t *image = json_item(shrinker->extras->materials, "images", i);
        char name[PATH_MAX], label[PATH_MAX];
        image_file_name(image, name);
        if (!name[0] || !path_with_extension(label, name, ""))
            snprintf(label, sizeof label, "image-%u", i);
        json_object_update_new(image, made_image_record(&shrinker->made, i, label));
    }
}

/* The glTF writer names the extension again for whatever is still a WebP. */
static void forget_webp_extension(const extras *extras)
{
    for (size_t i = 0; json_item(extras->materials, "textures", i); i++) {
        json_t *texture = json_item(extras->materials, "textures", i);
        json_t *extensions = json_object_get(texture, "extensions");
        json_t *webp = json_object_get(extensions, "EXT_texture_webp");
        const json_t *image = json_item(extras->materials, "images", json_whole(webp, "source", NOT_WHOLE));
        if (!image_is_made(image) || image_format_named(json_text(image, "mimeType")) == WHITTLE_IMAGE_WEBP)
            continue;
        if (!json_object_get(texture, "source"))
            json_object_set(texture, "source", json_object_get(webp, "source"));
        json_object_del(extensions, "EXT_texture_webp");
        if (!json_object_size(extensions))
            json_object_del(texture, "extensions");
    }
}

static void remake_images(shrinker *shrinker, uint64_t texels)
{
    task *task = shrinker->task;
    for (uint32_t label = 0; label < extras_material_count(shrinker->extras); label++) {
        kind_finder finder = {shrinker, extras_material(shrinker->extras, label)};
        material_list_textures(finder.material, note_kind, &finder);
    }
    choose_sides(shrinker, texels);
    catalog_tolerate_damage(&shrinker->catalog, task);
    made_images_open(&shrinker->made, task, shrinker->files->output, shrinker->catalog.count);
    const share own = catalog_share(&shrinker->catalog, &task->comm);
    for (uint64_t i = own.begin; i < own.end && !task_failed(task); i++)
        remake_image(shrinker, (uint32_t)i);
    catalog_report_damage(&shrinker->catalog, task, CONSEQUENCE);
    extras *extras = shrinker->extras;
    if (made_images_seal(&shrinker->made, extras) != WHITTLE_OK)
        return;
    json_t *shared = extras->materials;
    extras->materials = json_deep_copy(shared);
    json_decref(shared);
    replace_records(shrinker);
    forget_webp_extension(extras);
}

uint64_t shrink_images(task *task, const whittle_files *files, uint64_t texels, extras *extras)
{
    const arena_mark mark = arena_save(&task->scratch);
    const size_t count = json_array_size(json_object_get(extras->materials, "images"));
    shrinker shrinker = {task, files, extras, .images = ARENA_ZEROED(&task->scratch, kept_image, count)};
    bool *chosen = ARENA_ZEROED(&task->scratch, bool, count);
    if (!task_failed(task) && !files->output_meshes && choose_images(&shrinker, texels, count, chosen) &&
        catalog_open_some(&shrinker.catalog, task, extras, chosen, CONSEQUENCE) == WHITTLE_OK)
        remake_images(&shrinker, texels);
    arena_restore(&task->scratch, mark);
    return shrinker.shrunk_texels;
}
