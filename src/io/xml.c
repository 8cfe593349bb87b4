#include "io/xml.h"
#include "io/extras.h"
#include <expat.h>
#include <string.h>
#include <strings.h>

static void begin_element(void *context, const char *tag, const char **attributes)
{
    xml_builder *builder = context;
    if (builder->depth == MAX_XML_DEPTH || builder->elements++ == MAX_XML_ELEMENTS) {
        input_fail(builder->input, "the XML is past the limit of %d levels or %d elements", MAX_XML_DEPTH,
                   MAX_XML_ELEMENTS);
        XML_StopParser(builder->parser, XML_FALSE);
        return;
    }
    json_t *element = json_pack("{ss}", "#tag", tag);
    for (; *attributes; attributes += 2)
        json_object_set_new(element, attributes[0], json_string(attributes[1]));
    json_array_append_new(json_list(builder->open[builder->depth], "#children"), element);
    builder->open[++builder->depth] = element;
    builder->text_size = 0;
}

static void add_text(void *context, const char *text, int size)
{
    xml_builder *builder = context;
    for (int i = 0; i < size && builder->text_size < MAX_XML_TEXT; i++)
        if (builder->text_size || (unsigned char)text[i] > ' ')
            builder->text[builder->text_size++] = text[i];
}

static void end_element(void *context, const char *tag)
{
    (void)tag;
    xml_builder *builder = context;
    if (builder->input->error->status != WHITTLE_OK)
        return;
    while (builder->text_size && (unsigned char)builder->text[builder->text_size - 1] <= ' ')
        builder->text_size--;
    json_object_set_new(builder->open[builder->depth--], "#text",
                        json_stringn(builder->text, builder->text_size));
    builder->text_size = 0;
}

void xml_begin(xml_builder *builder, const input *input)
{
    *builder = (xml_builder){input, XML_ParserCreate(NULL), .open = {json_object()}};
    if (!builder->parser)
        fail(input->error, WHITTLE_NO_MEMORY, "%s: out of memory", input->path);
    XML_SetUserData(builder->parser, builder);
    XML_SetElementHandler(builder->parser, begin_element, end_element);
    XML_SetCharacterDataHandler(builder->parser, add_text);
}

static bool fail_size(const input *input)
{
    return input_fail(input, "the XML is larger than the limit of %d MiB", MAX_XML_BYTES >> 20);
}

/* An empty text is the last. */
static bool parse(xml_builder *builder, const char *text, size_t size)
{
    if (builder->input->error->status != WHITTLE_OK)
        return false;
    if (XML_Parse(builder->parser, text, (int)size, !size) == XML_STATUS_OK)
        return true;
    const char *cause = XML_ErrorString(XML_GetErrorCode(builder->parser));
    return builder->has_gaps ? input_fail(builder->input, "bad XML: %s", cause)
                             : input_fail(builder->input, "bad XML on line %lu: %s",
                                          XML_GetCurrentLineNumber(builder->parser), cause);
}

bool xml_feed(xml_builder *builder, const char *text, size_t size)
{
    builder->fed_bytes += size;
    return builder->fed_bytes > MAX_XML_BYTES ? fail_size(builder->input)
                                              : !size || parse(builder, text, size);
}

json_t *xml_end(xml_builder *builder)
{
    parse(builder, "", 0);
    XML_ParserFree(builder->parser);
    return builder->open[0];
}

json_t *xml_parse(const input *input)
{
    xml_builder builder;
    xml_begin(&builder, input);
    char text[16384];
    bool parsed = input->size <= MAX_XML_BYTES || fail_size(input);
    for (uint64_t done = 0; parsed && done < input->size; done += sizeof text) {
        const size_t size = input->size - done < sizeof text ? input->size - done : sizeof text;
        parsed = input_read(input, text, size, done) && xml_feed(&builder, text, size);
    }
    return xml_end(&builder);
}

bool xml_is(const json_t *element, const char *key, const char *value)
{
    return !strcasecmp(json_text(element, key), value);
}

const json_t *xml_child(const json_t *element, const char *tag, size_t number)
{
    for (size_t i = 0; json_item(element, "#children", i); i++)
        if (xml_is(json_item(element, "#children", i), "#tag", tag) && !number--)
            return json_item(element, "#children", i);
    return NULL;
}

void xml_print(FILE *to, const char *text)
{
    json_t *valid = extras_text(text, strlen(text));
    for (const char *at = valid ? json_string_value(valid) : ""; *at; at++)
        if (strchr("<>&\"\t\r\n", *at))
            fprintf(to, "&#%d;", *at);
        else
            fputc((unsigned char)*at < ' ' ? '?' : *at, to); /* XML has no way to write the other controls */
    json_decref(valid);
}
