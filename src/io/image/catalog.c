#include "io/image/catalog.h"
#include "io/images.h"
#include "io/json.h"
#include "store/progress.h"
#include <stdio.h>

typedef struct finding {
    uint32_t image;
    image_problem problem;
} finding;

/* An image's bytes, and what to call it. */
typedef struct located {
    char path[PATH_MAX], name[PATH_MAX + 32];
    span bytes;
} located;

static bool locate(const image_catalog *catalog, uint32_t image, located *found)
{
    const json_t *record = json_item(catalog->extras->materials, "images", image);
    if (!image_span(record, found->path, &found->bytes))
        return false;
    if (found->bytes.offset || found->bytes.base64) {
        char given[PATH_MAX];
        image_file_name(record, given);
        snprintf(found->name, sizeof found->name, "%.3000s%simage %u%s%.200s%s",
                 found->bytes.base64 ? "" : found->path, found->bytes.base64 ? "embedded " : ": ", image,
                 given[0] ? " (" : "", given, given[0] ? ")" : "");
    } else {
        snprintf(found->name, sizeof found->name, "%s: the image", found->path);
    }
    return true;
}

static void warn_once(const image_catalog *catalog, task *task, const finding *finding,
                      const char *consequence)
{
    located found;
    if (!task->warned)
        task->warned = json_object();
    if (!locate(catalog, finding->image, &found) || json_object_get(task->warned, found.name))
        return;
    json_object_set_new_nocheck(task->warned, found.name, json_true());
    task_warn(task, "%s %s, so %s", found.name, finding->problem.text, consequence);
}

/* Collective. Warns of what all ranks have found, and forgets those images in `images` unless that is NULL.
 * Gives their number. */
static size_t share_findings(const image_catalog *catalog, task *task, const finding *own, size_t count,
                             const char *consequence, image_info *images)
{
    size_t total = 0;
    const finding *all = comm_gather(&task->comm, own, count, sizeof *own, &task->scratch, &total);
    for (size_t i = 0; i < total; i++) {
        if (images)
            images[all[i].image] = (image_info){0};
        warn_once(catalog, task, &all[i], consequence);
    }
    return total;
}

static void check_limits(task *task, const image_info *info, const located *found)
{
    if (!image_is_within_limits(info))
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s has %u x %u texels, and the limits are %d a side and %d in all", found->name, info->width,
             info->height, IMAGE_MOST_SIDE, IMAGE_MOST_TEXELS);
}

whittle_status catalog_open(image_catalog *catalog, task *task, const extras *extras, const char *consequence)
{
    return catalog_open_some(catalog, task, extras, NULL, consequence);
}

whittle_status catalog_open_some(image_catalog *catalog, task *task, const extras *extras, const bool *chosen,
                                 const char *consequence)
{
    const size_t count = json_array_size(json_object_get(extras->materials, "images"));
    const share own = comm_share(&task->comm, count);
    image_info *infos = ARENA_ZEROED(&task->scratch, image_info, own.end - own.begin);
    finding *findings = ARENA_NEW(&task->scratch, finding, own.end - own.begin);
    size_t finding_count = 0, total = 0;
    *catalog = (image_catalog){.extras = extras};
    for (uint32_t image = (uint32_t)own.begin; image < own.end && !task_failed(task); image++) {
        located found;
        if ((chosen && !chosen[image]) || !locate(catalog, image, &found))
            continue;
        if (image_probe(task, &found.bytes, &infos[image - own.begin], &findings[finding_count].problem))
            check_limits(task, &infos[image - own.begin], &found);
        else
            findings[finding_count++].image = image;
    }
    catalog->images =
        comm_gather(&task->comm, infos, own.end - own.begin, sizeof *infos, &task->scratch, &total);
    catalog->count = (uint32_t)total;
    share_findings(catalog, task, findings, finding_count, consequence, NULL);
    return task->error.status;
}

uint64_t catalog_texels(const image_catalog *catalog)
{
    uint64_t total = 0;
    for (uint32_t image = 0; image < catalog->count; image++)
        total += image_texels(&catalog->images[image]);
    return total;
}

share catalog_share(const image_catalog *catalog, const comm *comm)
{
    const share texels = comm_share(comm, catalog_texels(catalog));
    share images = {0, 0};
    for (uint64_t image = 0, before = 0; image < catalog->count; image++) {
        const uint64_t size = image_texels(&catalog->images[image]);
        images.begin += before + size / 2 < texels.begin;
        images.end += before + size / 2 < texels.end;
        before += size;
    }
    return images;
}

whittle_status catalog_verify(image_catalog *catalog, task *task, const char *consequence)
{
    const arena_mark mark = arena_save(&task->scratch);
    const share own = catalog_share(catalog, &task->comm);
    finding *findings = ARENA_NEW(&task->scratch, finding, own.end - own.begin);
    size_t count = 0;
    for (uint32_t image = (uint32_t)own.begin; image < own.end && !task_failed(task); image++) {
        located found;
        if (catalog_can_decode(catalog, image) && locate(catalog, image, &found) &&
            !image_verify(task, &found.bytes, &findings[count].problem))
            findings[count++].image = image;
    }
    share_findings(catalog, task, findings, count, consequence, catalog->images);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

bool catalog_decode(const image_catalog *catalog, task *task, uint32_t image, unsigned reduction,
                    image_row_taker *take, void *context)
{
    const image_info *known = &catalog->images[image];
    located found;
    image_info now;
    image_problem problem;
    if (task_failed(task) || !locate(catalog, image, &found))
        return false;
    /* Takers size their rows by the catalog. */
    if (!image_probe(task, &found.bytes, &now, &problem) || now.width != known->width ||
        now.height != known->height)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s changed during the run", found.name);
    else if (image_decode(task, &found.bytes, reduction, take, context, &problem))
        return true;
    else if (catalog->problems)
        catalog->problems[image] = problem;
    else
        fail(&task->error, WHITTLE_BAD_INPUT, "%s %s", found.name, problem.text);
    return false;
}

void catalog_tolerate_damage(image_catalog *catalog, task *task)
{
    catalog->problems = ARENA_ZEROED(&task->scratch, image_problem, catalog->count);
}

bool catalog_report_damage(const image_catalog *catalog, task *task, const char *consequence)
{
    const arena_mark mark = arena_save(&task->scratch);
    finding *findings = ARENA_NEW(&task->scratch, finding, catalog->count);
    size_t count = 0;
    for (uint32_t image = 0; image < catalog->count && !task_failed(task); image++)
        if (catalog->problems[image].text[0])
            findings[count++] = (finding){image, catalog->problems[image]};
    count = share_findings(catalog, task, findings, count, consequence, NULL);
    arena_restore(&task->scratch, mark);
    return count > 0;
}
