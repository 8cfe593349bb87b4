/* From the options and the input's values to the rules for its real fields. */
#pragma once
#include "qem/field_rules.h"
#include "store/distributed_mesh.h"
#include <whittle/simplify.h>

/* Of a field over the whole input, for each attribute of its layout. */
typedef struct field_figures {
    double lower[MAX_ATTRIBUTES], upper[MAX_ATTRIBUTES]; /* of the finite values */
    double roughness[MAX_ATTRIBUTES]; /* the mean difference between a value and its neighbours' mean */
} field_figures;

/* Refuses limits that make no sense, whatever the mesh. */
void check_field_limits(task *task, const whittle_simplify_options *options);

bool same_field_limits(const whittle_simplify_options *a, const whittle_simplify_options *b);

/* Collective. Reads the mesh only if it has real fields. */
void measure_fields(const distributed_mesh *input, field_figures *figures);

/* All but `limit_length`. Refuses a limit on what is no real vertex field; `name` is the input's. */
whittle_status choose_field_rules(field_rules *rules, const whittle_simplify_options *options,
                                  const distributed_mesh *input, const field_figures *figures,
                                  const char *name);
