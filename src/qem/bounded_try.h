/* One try of a step under an error limit. The guard makes a collapse several times as slow, so collapses that
 * are far from the limit by cheaper estimates come first, and go without it. */
#pragma once
#include "qem/collapse_log.h"

/* A trial counts its locked points as faces removed at this level, since they will go once the borders have
 * moved. */
enum { BORDER_LEVEL = COST_LEVELS - 1 };

typedef enum try_kind {
    TRY_FIRST,
    TRY_AGAIN,  /* repeats the last try where that kept the limit, and collapses anew elsewhere */
    TRY_REPEAT, /* repeats what the guard still allows, which is slow, but changes least */
    TRY_UNDO    /* only leaves out collapses, and so needs no guard */
} try_kind;

/* What a try knows of the earlier ones. Arrays have an item for each vertex of the mesh. */
typedef struct try_history {
    try_kind kind;
    uint8_t *violations;       /* as for guard_open; at LOCKING_VIOLATIONS a vertex is locked */
    bool *is_exceeding;        /* at a face of the last try that exceeded the limit */
    bool *survivors;           /* of the last try; each sets them anew */
    float4 *moves;             /* of the fit, which the first try sets; NULL for none */
    collapse_log earlier, log; /* the first is repeated, and the second filled */
} try_history;

/* Whether the options have limits of which the estimates say too little for any collapse to go unguarded. */
bool guards_every_step(const qem_options *options);

/* qem_simplify without its measuring. False when `scratch` has failed. */
bool run_try(mesh *cluster, const qem_options *options, try_history *history, arena *scratch);
