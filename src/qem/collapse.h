/* Step three of a pass: testing edges against the current surface, and collapsing them. */
#pragma once
#include "qem/costs.h"
#include "qem/guard.h"

typedef struct walk {
    const uint32_t *order; /* of candidates to try */
    uint32_t count;
    uint32_t quota;        /* ends after this many that were collapsed or found their ends used */
    uint32_t target_faces; /* never undershot */
    uint64_t *removed;     /* as in qem_options */
    float most_squared;    /* if not 0, a limit on the quadrics' estimate of the squared distance moved */
    guard *guard;          /* may be NULL */
    /* If not NULL, a table of the candidates that failed. One with the same place and cost has the same faces
     * around it, and would fail again. */
    uint32_t *failures, failure_mask;
} walk;

typedef struct refusals {
    uint32_t all, by_estimate;
} refusals;

/* Lowers the patch's face count by the faces that go. */
LANES_DECLARE(refusals, collapse_edges, (patch * patch, const candidates *candidates, const walk *walk));
