#include "app/view/listing.h"
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct model_name {
    char text[PATH_MAX];
} model_name;

/* The last `parts` parts of the path, or all that it has. */
static model_name end_of(const char *path, size_t parts)
{
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && (path[start - 1] != '/' || --parts > 0))
        start--;
    model_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)(end - start), path + start);
    return name;
}

static bool end_alike(const char *a, const char *b, size_t parts)
{
    return strcmp(end_of(a, parts).text, end_of(b, parts).text) == 0;
}

/* A path that is given twice is told apart by its place. */
static model_name name_of(const char *const *paths, size_t count, size_t number)
{
    size_t parts = 1;
    bool repeated = false;
    for (size_t i = 0; i < count; i++) {
        const bool same = end_alike(paths[i], paths[number], SIZE_MAX);
        repeated = repeated || (same && i != number);
        while (!same && end_alike(paths[i], paths[number], parts))
            parts++;
    }
    model_name name = end_of(paths[number], parts);
    const size_t length = strlen(name.text);
    if (repeated)
        snprintf(name.text + length, sizeof name.text - length, " (%zu)", number + 1);
    return name;
}

/* JSON must be UTF-8, so a name that is not is taken as Latin-1. */
static json_t *name_json(model_name name)
{
    json_t *text = json_string(name.text);
    if (text)
        return text;
    char utf8[2 * sizeof name.text] = "", *start = name.text, *end = utf8;
    iconv_t latin1 = iconv_open("UTF-8", "ISO-8859-1");
    if ((intptr_t)latin1 == -1)
        return json_string("model");
    iconv(latin1, &start, &(size_t){strlen(name.text)}, &end, &(size_t){sizeof utf8 - 1});
    iconv_close(latin1);
    return json_string(utf8);
}

static json_t *distance_json(const model *model, size_t number)
{
    if (model->scale == 0)
        return NULL;
    return json_pack("{ss sf sf sf}", "url", site_distance_name(number).text, "scale", model->scale, "mean",
                     model->mean, "max", model->max);
}

bool site_add_listing(site *site, const char *const *paths, const model *models, size_t count)
{
    json_t *listing = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(listing,
                              json_pack("{so ss so*}", "name", name_json(name_of(paths, count, i)), "url",
                                        site_model_name(i).text, "distance", distance_json(&models[i], i)));
    int descriptor = memfd_create(SITE_LISTING, MFD_CLOEXEC);
    if (descriptor >= 0 && json_dumpfd(listing, descriptor, JSON_INDENT(2)) != 0) {
        close(descriptor);
        descriptor = -1;
    }
    json_decref(listing);
    return site_add(site, SITE_LISTING, "application/json", descriptor, SITE_LISTING);
}
