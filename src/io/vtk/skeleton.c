/* No '<' can be within a tag or within data, so the data's ends can be found without parsing. */
#include "io/vtk/skeleton.h"
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_TAG = SCANNER_WINDOW / 2 };

typedef struct skeleton {
    scanner *scanner;
    xml_builder xml;
} skeleton;

static bool is_tag(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start)) && is_separator(text[strlen(start)]);
}

/* Up to its '>', which may also stand within quotes. 0 if that is not in sight. */
static size_t tag_size(const char *text, size_t size)
{
    char quote = '\0';
    for (size_t i = 0; i < size; i++) {
        if (!quote && text[i] == '>')
            return i;
        if (text[i] == quote || (!quote && (text[i] == '"' || text[i] == '\'')))
            quote = (char)(quote ? '\0' : text[i]);
    }
    return 0;
}

static void feed_range(skeleton *skeleton, uint64_t begin, uint64_t end)
{
    for (size_t size = 1; begin < end && size; begin += size) {
        const char *text = scanner_view(skeleton->scanner, begin, 1, &size);
        xml_feed(&skeleton->xml, text, MIN(size, end - begin));
    }
}

/* Ends the open tag. */
static void feed_data_range(skeleton *skeleton, uint64_t begin, uint64_t end, const char *rest)
{
    char text[160];
    snprintf(text, sizeof text, " " DATA_BEGIN "='%" PRIu64 "' " DATA_END "='%" PRIu64 "'%s", begin, end,
             rest);
    xml_feed(&skeleton->xml, text, strlen(text));
    skeleton->xml.has_gaps = true;
}

/* Feeds what is at `at`, up to the next tag, and gives where that is. */
static uint64_t feed_next(skeleton *skeleton, uint64_t at)
{
    scanner *scanner = skeleton->scanner;
    const uint64_t file_size = scanner->input->size;
    size_t size = 0;
    const char *text = scanner_view(scanner, at, MAX_TAG, &size);
    const bool is_appended = is_tag(text, "<AppendedData");
    const bool has_data = is_appended || is_tag(text, "<DataArray") || is_tag(text, "<Array");
    const size_t length = has_data ? tag_size(text, MIN(size, MAX_TAG)) : 0;
    if (!length || text[length - 1] == '/') {
        const char *tag = size ? memchr(text + 1, '<', size - 1) : NULL;
        const uint64_t end = at + (tag ? (size_t)(tag - text) : size);
        feed_range(skeleton, at, end);
        return end;
    }
    xml_feed(&skeleton->xml, text, length);
    const uint64_t after = at + length + 1, end = is_appended ? file_size : scanner_find_tag(scanner, after);
    const uint64_t begin = MIN(scanner_skip(scanner, after, 0), end);
    if (is_appended && *scanner_view(scanner, begin, 1, &size) == '_')
        feed_data_range(skeleton, begin + 1, end, "/></VTKFile>");
    else if (is_appended)
        input_fail(scanner->input, "its appended data does not start with '_'");
    else if (end == file_size)
        input_fail(scanner->input, "the file is truncated: it ends within an array");
    else
        feed_data_range(skeleton, begin, end, ">");
    return end;
}

json_t *parse_skeleton(scanner *scanner, double *bytes)
{
    enum { ELEMENT_BYTES = 1536 }; /* of one with eight XML attributes, as Jansson holds it */
    skeleton skeleton = {.scanner = scanner};
    xml_begin(&skeleton.xml, scanner->input);
    for (uint64_t at = 0; at < scanner->input->size && !task_failed(scanner->task);) {
        at = feed_next(&skeleton, at);
        if (skeleton.xml.elements > VTK_MAX_ELEMENTS)
            input_fail(scanner->input, "the XML is past the limit of %d elements", VTK_MAX_ELEMENTS);
    }
    *bytes = (double)skeleton.xml.elements * ELEMENT_BYTES;
    return xml_end(&skeleton.xml);
}
