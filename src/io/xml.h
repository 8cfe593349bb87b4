/* XML from files, within limits. Elements become JSON objects of their XML attributes, with "#tag",
 * "#children" and "#text". The document is an object with one child. */
#pragma once
#include "io/input.h"
#include "io/json.h"
#include <limits.h>
#include <stdio.h>

enum {
    MAX_XML_BYTES = 256 << 20,
    MAX_XML_DEPTH = 64,
    MAX_XML_ELEMENTS = 1 << 21,
    MAX_XML_TEXT = 2 * PATH_MAX
};

/* It must not be moved. */
typedef struct xml_builder {
    const input *input;
    struct XML_ParserStruct *parser;
    json_t *open[MAX_XML_DEPTH + 1];
    int depth, elements;
    uint64_t fed_bytes;
    bool has_gaps; /* parts of the file were not fed, so lines cannot be counted */
    char text[MAX_XML_TEXT];
    size_t text_size;
} xml_builder;

void xml_begin(xml_builder *builder, const input *input);
/* False on failure. */
bool xml_feed(xml_builder *builder, const char *text, size_t size);
/* These two give a new document, after a failure too. */
json_t *xml_end(xml_builder *builder);
json_t *xml_parse(const input *input);

/* Whether an XML attribute, or the "#tag", has this value, in any case. */
bool xml_is(const json_t *element, const char *key, const char *value);
/* Counts from 0 among the children called `tag`. NULL if there are too few. */
const json_t *xml_child(const json_t *element, const char *tag, size_t number);

/* Prints any bytes as the text of an element or of an XML attribute. What is not UTF-8 is taken as Latin-1.
 */
void xml_print(FILE *to, const char *text);
