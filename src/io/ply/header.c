#include "io/ply/header.h"
#include "io/numbers.h"
#include "io/text.h"
#include <inttypes.h>
#include <strings.h>

static const char *const type_names[NUMBER_TYPE_COUNT][2] = {
    {"char", "int8"},   {"uchar", "uint8"},  {"short", "int16"},   {"ushort", "uint16"},
    {"int", "int32"},   {"uint", "uint32"},  {"float", "float32"}, {"double", "float64"},
    {"int64", "int64"}, {"uint64", "uint64"}};

const char *ply_type_name(number_type type)
{
    return type_names[type][0];
}

bool ply_fail_truncated(const input *input, const ply_element *element)
{
    return input_fail(
        input, "the file is truncated: it is too short for the header's count of %" PRIu64 " for '%.40s'",
        element->count, element->name);
}

typedef struct parser {
    const input *input;
    ply_header *header;
    ply_property *properties;
    uint32_t property_count, line_number;
    char *rest; /* of the line */
    bool has_format;
} parser;

static bool fail_line(const parser *parser, const char *problem, const char *word)
{
    char shown[41] = "";
    for (size_t i = 0; i + 1 < sizeof shown && word[i]; i++)
        shown[i] = (char)(word[i] >= ' ' && word[i] <= '~' ? word[i] : '?');
    return input_fail(parser->input, "line %" PRIu32 ": %s '%s'", parser->line_number, problem, shown);
}

/* Empty at the line's end. */
static const char *next_word(parser *parser)
{
    char *word = parser->rest, *end = (char *)skip_word(word);
    parser->rest = *end ? (char *)skip_blanks(end + 1) : end;
    *end = '\0';
    return word;
}

static bool parse_format(parser *parser)
{
    const char *name = next_word(parser);
    const bool big = !strcasecmp(name, "binary_big_endian");
    parser->header->ascii = !strcasecmp(name, "ascii");
    parser->header->swapped = !parser->header->ascii && big != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    parser->has_format = true;
    return big || parser->header->ascii || !strcasecmp(name, "binary_little_endian") ||
           fail_line(parser, "unknown format", name);
}

static bool parse_element(parser *parser)
{
    ply_header *header = parser->header;
    const char *name = next_word(parser), *digits = next_word(parser), *end = digits;
    int64_t count = 0;
    if (!read_integer(&end, &count) || *end || count < 0 || *parser->rest)
        return fail_line(parser, "an element has the impossible count", digits);
    if (header->element_count == PLY_MAX_ELEMENTS)
        return input_fail(parser->input, "there are more elements than the limit of %d", PLY_MAX_ELEMENTS);
    header->elements[header->element_count++] =
        (ply_element){name, (uint64_t)count, parser->properties + parser->property_count, 0};
    return true;
}

static bool find_type(const char *name, number_type *type)
{
    for (*type = 0; *type < NUMBER_TYPE_COUNT; ++*type)
        if (!strcasecmp(name, type_names[*type][0]) || !strcasecmp(name, type_names[*type][1]))
            return true;
    return false;
}

static bool parse_type(const parser *parser, const char *name, number_type *type)
{
    return find_type(name, type) || fail_line(parser, "unknown property type", name);
}

static bool parse_property(parser *parser)
{
    if (!parser->header->element_count)
        return fail_line(parser, "no element comes before the property", parser->rest);
    if (parser->property_count == PLY_MAX_PROPERTIES)
        return input_fail(parser->input, "there are more properties than the limit of %d",
                          PLY_MAX_PROPERTIES);
    const char *type = next_word(parser);
    ply_property property = {.is_list = !strcasecmp(type, "list")};
    if (property.is_list) {
        if (!parse_type(parser, next_word(parser), &property.length_type))
            return false;
        type = next_word(parser);
    }
    if (!parse_type(parser, type, &property.type))
        return false;
    property.name = parser->rest; /* some writers leave spaces in names */
    parser->properties[parser->property_count++] = property;
    parser->header->elements[parser->header->element_count - 1].property_count++;
    return *property.name || fail_line(parser, "a property has no name after", type);
}

/* Old exporters left the word "comment" off a line. But passing over a misspelt element or property would
 * shift every value after it. */
static bool skip_unknown_line(parser *parser, const char *keyword)
{
    const char *second = next_word(parser), *third = next_word(parser);
    const bool ends = *third && !*parser->rest;
    number_type type = 0;
    if (strcasestr(keyword, "property") || strcasestr(keyword, "element") || !strcasecmp(second, "list") ||
        find_type(second, &type) || (ends && !third[strspn(third, "0123456789")]))
        return fail_line(parser, "the header has the unknown keyword", keyword);
    if (!parser->header->unknown_count++)
        parser->header->unknown_word = keyword;
    return true;
}

static bool parse_line(parser *parser)
{
    ply_header *header = parser->header;
    const char *keyword = word_is(parser->rest, "obj_info") ? "comment" : next_word(parser);
    if (!strcasecmp(keyword, "comment")) {
        header->comments[header->comment_count] = parser->rest;
        header->comment_count += *parser->rest != '\0';
        return true;
    }
    if (!strcasecmp(keyword, "format"))
        return parse_format(parser);
    if (!strcasecmp(keyword, "element"))
        return parse_element(parser);
    if (!strcasecmp(keyword, "property"))
        return parse_property(parser);
    return !*keyword || skip_unknown_line(parser, keyword);
}

/* Ends the line at `line` with a zero in place of its blanks, and gives the next; NULL if it has no end.
 * A binary body may begin with LF, so in a header whose lines end in CR alone, LF belongs to no line end. */
static char *cut_line(char *line, const char *limit, bool *has_seen_lf, bool is_first)
{
    char *end = line;
    while (end < limit && *end != '\n' && *end != '\r')
        end++;
    if (end == limit)
        return NULL;
    char *next = end + 1;
    if (*end == '\r' && *next == '\n' && (is_first || *has_seen_lf))
        next++;
    *has_seen_lf |= next[-1] == '\n';
    while (end > line && is_blank(end[-1]))
        end--;
    *end = '\0';
    return next;
}

static bool parse_lines(parser *parser, char *text, size_t size)
{
    const input *input = parser->input;
    char *line = text + (strncmp(text, UTF8_MARK, 3) ? 0 : 3);
    if (!word_is(line + strspn(line, " \t\r\n"), "ply"))
        return input_fail(input, "it is not a PLY file: it does not begin with the word 'ply'");
    bool has_seen_lf = false, has_begun = false;
    for (char *next; (next = cut_line(line, text + size, &has_seen_lf, !has_begun)); line = next) {
        parser->line_number++;
        parser->rest = (char *)skip_blanks(line);
        if (!strcasecmp(parser->rest, "end_header")) {
            parser->header->size = (uint64_t)(next - text);
            return parser->has_format || input_fail(input, "the header has no format line");
        }
        if (!has_begun)
            has_begun = *parser->rest != '\0';
        else if (!parse_line(parser))
            return false;
    }
    return size < input->size
               ? input_fail(input, "the header is longer than the limit of %d bytes", PLY_MAX_HEADER)
               : input_fail(input, "the file is truncated: the header has no end_header line");
}

static bool check_counts(const input *input, const ply_header *header)
{
    uint64_t left = input->size - header->size + header->ascii; /* the last line may lack its end */
    for (const ply_element *at = header->elements; at < header->elements + header->element_count; at++) {
        uint64_t least_row = 0;
        for (const ply_property *property = at->properties; property < at->properties + at->property_count;
             property++)
            least_row +=
                header->ascii ? 2 : number_size(property->is_list ? property->length_type : property->type);
        if (least_row && at->count > left / least_row)
            return ply_fail_truncated(input, at);
        left -= at->count * least_row;
    }
    return true;
}

/* Nearly every header lies in the first page. */
static char *read_start(const input *input, arena *arena, size_t *size)
{
    char *text = NULL;
    for (size_t most = 4096; most <= PLY_MAX_HEADER; most *= 256) {
        *size = input->size < most ? input->size : most;
        text = ARENA_NEW(arena, char, *size + 1);
        if (!text || !input_read(input, text, *size, 0))
            return NULL;
        text[*size] = '\0';
        const char *end = strstr(text, "\nend_header");
        if (end && end + 256 < text + most)
            break;
    }
    return text;
}

bool ply_read_header(const input *input, arena *arena, ply_header *header)
{
    size_t size = 0;
    char *text = read_start(input, arena, &size);
    *header = (ply_header){.comments = ARENA_NEW(arena, const char *, size / sizeof "comment" + 1)};
    parser parser = {input, header, .properties = ARENA_NEW(arena, ply_property, PLY_MAX_PROPERTIES)};
    return text && !arena_failed(arena) && parse_lines(&parser, text, size) && check_counts(input, header);
}
