/* JSON from files, within limits. */
#pragma once
#include "io/span.h"
#include <jansson.h>

enum { MAX_JSON_BYTES = 256 << 20, MAX_JSON_VALUES = 1 << 24, MAX_JSON_DEPTH = 64 };

/* A new object; NULL on failure. A byte-order mark, and padding with zeroes, are let pass.
 *
 * A long data URI in an item of a top-level array stays in the file, and counts toward no limit: the parser
 * would take ten times as long over it as decoding does, and every rank would hold it. */
json_t *json_from_span(const span *text, error_info *error);
/* The bytes of a data URI that was parsed from `text`. False if it is not base64. */
bool json_data_uri(const span *text, const char *uri, span *bytes);

/* The whole number at `key`, also if written as 3.0; `absent` if there is none, and NOT_WHOLE for anything
 * else. That is too large to be any index or size, yet sums of it do not overflow. */
#define NOT_WHOLE ((uint64_t)1 << 54)
uint64_t json_whole(const json_t *object, const char *key, uint64_t absent);
uint64_t json_whole_value(const json_t *value);

/* The string at `key`, or "". */
const char *json_text(const json_t *object, const char *key);
/* Leaves `values` alone if there is no `key`; false if it is not an array of `count` numbers. */
bool json_reals(const json_t *object, const char *key, double *values, size_t count);
/* Item `index` of the array at `key`, or NULL. */
json_t *json_item(const json_t *object, const char *key, uint64_t index);
/* The array at `key`, created if need be. */
json_t *json_list(json_t *object, const char *key);
