#include "io/json.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Limits are checked as the text streams into the parser, before it builds what they are there to bound. */
typedef struct feed {
    const span *text;
    input named;
    uint64_t done, fed, values;
    int depth;
    bool in_string, escaped;
    char stand_in[64]; /* for a data URI, to be fed next */
} feed;

enum { ITEM_DEPTH = 3, LEAST_LONG_URI = 4096 };
static const char data_scheme[] = "data:", left_in_file[] = "data:@", base64_marker[] = ";base64,";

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

/* If the string that begins at `begin` is a long data URI without escapes, moves on to its closing quote. */
static bool skip_data_uri(feed *feed, uint64_t begin)
{
    char part[16 * LEAST_LONG_URI];
    uint64_t payload = 0;
    for (uint64_t at = begin, size = LEAST_LONG_URI; size && size <= feed->text->size - at;) {
        if (!span_read(feed->text, at, size, part, feed->named.error))
            return false;
        const char *quote = memchr(part, '"', size);
        if (at == begin) {
            const char *marker = memmem(part, size, base64_marker, strlen(base64_marker));
            if (quote || !marker || strncmp(part, data_scheme, strlen(data_scheme)) != 0)
                return false;
            payload = begin + (uint64_t)(marker - part) + strlen(base64_marker);
        }
        if (memchr(part, '\\', quote ? (size_t)(quote - part) : size))
            return false;
        if (quote) {
            feed->done = at + (uint64_t)(quote - part);
            snprintf(feed->stand_in, sizeof feed->stand_in, "%s%" PRIu64 ",%" PRIu64, left_in_file, payload,
                     feed->done - payload);
            return true;
        }
        at += size;
        size = feed->text->size - at < sizeof part ? feed->text->size - at : sizeof part;
    }
    return false;
}

static size_t feed_text(feed *feed, char *buffer, size_t room)
{
    const uint64_t begin = feed->done;
    const size_t size = feed->text->size - begin < room ? feed->text->size - begin : room;
    if (!span_read(feed->text, begin, size, buffer, feed->named.error))
        return 0;
    if (!begin && size >= 3 && !memcmp(buffer, "\xef\xbb\xbf", 3))
        memset(buffer, ' ', 3);
    feed->done += size;
    for (size_t i = 0; i < size; i++) {
        const bool opens_string = !feed->in_string && buffer[i] == '"';
        watch(feed, buffer + i);
        if (opens_string && feed->depth == ITEM_DEPTH && (i + 1 == size || buffer[i + 1] == data_scheme[0]) &&
            skip_data_uri(feed, begin + i + 1))
            return i + 1;
    }
    return size;
}

static size_t feed_parser(void *buffer, size_t room, void *context)
{
    feed *feed = context;
    size_t size = strnlen(feed->stand_in, room);
    memcpy(buffer, feed->stand_in, size);
    memmove(feed->stand_in, feed->stand_in + size, strlen(feed->stand_in + size) + 1);
    size = size ? size : feed_text(feed, buffer, room);
    feed->fed += size;
    if (feed->fed > MAX_JSON_BYTES)
        input_fail(&feed->named, "the JSON is larger than the limit of %d MiB", MAX_JSON_BYTES >> 20);
    return feed->named.error->status == WHITTLE_OK ? size : (size_t)-1;
}

bool json_data_uri(const span *text, const char *uri, span *bytes)
{
    span payload;
    if (!strncmp(uri, left_in_file, strlen(left_in_file))) {
        char *comma = NULL;
        const uint64_t offset = strtoull(uri + strlen(left_in_file), &comma, 10);
        return *comma == ',' && span_part(&payload, text, offset, strtoull(comma + 1, NULL, 10)) &&
               span_of_base64(bytes, &payload);
    }
    const char *marker = strstr(uri, base64_marker);
    if (!marker)
        return false;
    marker += strlen(base64_marker);
    payload = span_of_memory(text->path, marker, strlen(marker));
    return span_of_base64(bytes, &payload);
}

json_t *json_from_span(const span *text, error_info *error)
{
    feed feed = {.text = text, .named = {.path = text->path, .error = error}};
    json_error_t problem;
    json_t *parsed = json_load_callback(feed_parser, &feed, 0, &problem);
    if (json_is_object(parsed) && error->status == WHITTLE_OK)
        return parsed;
    input_fail(&feed.named, "bad JSON on line %d: %s", parsed ? 1 : problem.line,
               parsed ? "it is not an object" : problem.text);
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
