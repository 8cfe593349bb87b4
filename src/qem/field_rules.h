/* How the real fields of a run count: in the cost, and under their limits. The same on every rank.
 *
 * A field's limit stands for a length, and its change for that share of the length. A cluster's `error` is
 * then one bound on distance and fields together, which the steps of a run add to. */
#pragma once
#include "mesh/mesh.h"
#include <string.h>

/* Of a scalar, or of one component of a vector. */
typedef struct field_rule {
    char name[ATTRIBUTE_NAME_SIZE];
    double lower, upper; /* of the input's finite values */
    double weight;       /* the share of the local edge length that a change of 1 costs as much as */
    double limit;        /* 0 for none */
    bool ends_vector;
} field_rule;

typedef struct field_rules {
    uint32_t count, limited_count; /* those with a limit come first */
    double limit_length;           /* in model units */
    field_rule items[MAX_ATTRIBUTES];
} field_rules;

/* `rules` may be NULL, and so may the result. */
static inline const field_rule *rule_of_field(const field_rules *rules, const attribute *attribute)
{
    for (uint32_t i = 0; rules && attribute->kind == ATTRIBUTE_FIELD && i < rules->count; i++)
        if (!strcmp(rules->items[i].name, attribute->name))
            return &rules->items[i];
    return NULL;
}

static inline bool limits_fields(const field_rules *rules)
{
    return rules && rules->limited_count;
}

/* A double is held as the sum of two words. */
static inline double joined_words(const attribute *field, const float *words)
{
    return (double)words[0] + (field->width > 1 ? words[1] : 0);
}

/* A value in units of its limit. One that is missing lies far below all others, so the rim of a place without
 * data stays as it is. */
static inline double in_limits(const field_rule *rule, double value)
{
    return isfinite(value) ? (value - rule->lower) / rule->limit : -1e3;
}

/* The largest squared length among the limited fields, whose components are `changes`. */
static inline double largest_square(const field_rules *rules, const double *changes)
{
    double largest = 0, sum = 0;
    for (uint32_t i = 0; i < rules->limited_count; i++) {
        sum += changes[i] * changes[i];
        largest = sum <= largest ? largest : sum;
        sum = rules->items[i].ends_vector ? 0 : sum;
    }
    return largest;
}
