#include "bake/fingerprint.h"
#include "checkpoint/folder.h"
#include "io/images.h"
#include "io/json.h"
#include <stdlib.h>
#include <string.h>

static uint64_t hash_image(task *task, const json_t *image, uint64_t hash)
{
    enum { STEP = 1 << 20 };
    char path[PATH_MAX], *buffer = arena_take(&task->scratch, STEP, 1);
    span bytes;
    if (!buffer || !image_span(image, path, &bytes))
        return hash;
    for (uint64_t at = 0; at < bytes.size; at += STEP) {
        const size_t size = bytes.size - at < STEP ? bytes.size - at : STEP;
        if (!span_read(&bytes, at, size, buffer, &task->error))
            break;
        hash = checkpoint_hash(hash, buffer, size);
    }
    return hash;
}

uint64_t images_fingerprint(task *task, const extras *extras, whittle_image_format format)
{
    uint64_t sum = 0;
    const size_t count = json_array_size(json_object_get(extras->materials, "images"));
    for (work_loop at = loop_own_share(task, count, 1, NO_PROGRESS); loop_next(&at);)
        sum += hash_image(task, json_item(extras->materials, "images", at.index), at.index);
    comm_sum(&task->comm, &sum, 1);
    /* The images' records have their paths, which may change. */
    json_t *rest = json_copy(extras->materials);
    json_object_del(rest, "images");
    char *text = json_dumps(rest, JSON_COMPACT);
    sum = checkpoint_hash(sum + format, text ? text : "", text ? strlen(text) : 0);
    free(text);
    json_decref(rest);
    return sum;
}
