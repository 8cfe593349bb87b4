#include "io/json.h"
#include <math.h>
#include <string.h>

/* Limits are checked as the text streams into the parser, before it builds what they are there to bound. */
typedef struct feed {
    const span *text;
    input named;
    uint64_t done, values;
    int depth;
    bool in_string, escaped;
} feed;

static void watch(feed *feed, char *byte)
{
    if (feed->in_string) {
        feed->in_string = feed->escaped || *byte != '"';
        feed->escaped = !feed->escaped && *byte == '\\';
        return;
    }
    const bool opens = *byte == '[' || *byte == '{';
    feed->in_string = *byte == '"';
    feed->depth += opens - (*byte == ']' || *byte == '}');
    feed->values += opens || *byte == ',';
    if (!*byte)
        *byte = ' ';
    if (feed->depth > MAX_JSON_DEPTH)
        input_fail(&feed->named, "the JSON nests deeper than the limit of %d", MAX_JSON_DEPTH);
    if (feed->values > MAX_JSON_VALUES)
        input_fail(&feed->named, "the JSON has more than the limit of %d values", MAX_JSON_VALUES);
}

static size_t feed_parser(void *buffer, size_t room, void *context)
{
    feed *feed = context;
    const size_t size = feed->text->size - feed->done < room ? feed->text->size - feed->done : room;
    if (!span_read(feed->text, feed->done, size, buffer, feed->named.fault))
        return (size_t)-1;
    if (!feed->done && size >= 3 && !memcmp(buffer, "\xef\xbb\xbf", 3))
        memset(buffer, ' ', 3);
    for (size_t i = 0; i < size; i++)
        watch(feed, (char *)buffer + i);
    feed->done += size;
    return feed->named.fault->status == WHITTLE_OK ? size : (size_t)-1;
}

json_t *json_from_span(const span *text, fault *fault)
{
    feed feed = {.text = text, .named = {.path = text->path, .fault = fault}};
    if (text->size > MAX_JSON_BYTES) {
        input_fail(&feed.named, "the JSON is larger than the limit of %d MiB", MAX_JSON_BYTES >> 20);
        return NULL;
    }
    json_error_t error;
    json_t *parsed = json_load_callback(feed_parser, &feed, 0, &error);
    if (json_is_object(parsed) && fault->status == WHITTLE_OK)
        return parsed;
    input_fail(&feed.named, "bad JSON on line %d: %s", parsed ? 1 : error.line,
               parsed ? "it is not an object" : error.text);
    json_decref(parsed);
    return NULL;
}

uint64_t json_whole_value(const json_t *value)
{
    const double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number < 0x1p53 && number == floor(number) ? (uint64_t)number : NOT_WHOLE;
}

uint64_t json_whole(const json_t *object, const char *key, uint64_t absent)
{
    const json_t *value = json_object_get(object, key);
    return value ? json_whole_value(value) : absent;
}

const char *json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool json_reals(const json_t *object, const char *key, double *values, size_t count)
{
    const json_t *array = json_object_get(object, key);
    if (array && json_array_size(array) != count)
        return false;
    for (size_t i = 0; array && i < count; i++) {
        if (!json_is_number(json_array_get(array, i)))
            return false;
        values[i] = json_number_value(json_array_get(array, i));
    }
    return true;
}

json_t *json_item(const json_t *object, const char *key, uint64_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

json_t *json_list(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}
