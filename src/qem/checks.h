/* Optional checks of the kernel's steps. A run without any pays one test of a pointer for each step. */
#pragma once
#include "measure/face_tree.h"
#include "qem/patch.h"

typedef enum step_kind { STEP_COLLAPSE, STEP_MOVE, STEP_FLIP } step_kind;

/* A step that has passed the kernel's own tests. The patch is still as it was before it. */
typedef struct proposed_step {
    step_kind kind;
    /* A collapse merges `b` into `a`, and a move has equal ends. A flip's edge runs from `a` to `b` in the
     * first of its faces, and back in the second. */
    edge edge;
    float4 place;         /* of a collapse or a move */
    edge diagonal;        /* of a flip: the third corners of its two faces, which it joins */
    local_index faces[2]; /* of a flip: their places in the patch's `corners` */
} proposed_step;

/* The first member of a check's own state. */
struct step_check {
    bool (*allows)(step_check *check, const patch *patch, const proposed_step *step);
    /* May be NULL. Tells that the step which was last allowed is about to be made. */
    void (*follow)(step_check *check, const patch *patch, const proposed_step *step);
    step_check *next;
    void (*before_compaction)(step_check *check, const patch *patch); /* may be NULL */
};

/* A face by its corners, in order. Each has its current point's name: see `named`. */
typedef named_face step_face;

enum { MAX_STEP_FACES = 2 * MAX_FAN };

/* These list the faces that a step changes or removes, and those that it leaves in their place. Both give
 * their number. A collapse or a move has its point at the first corner. */
uint32_t faces_before_step(const patch *patch, const proposed_step *step, step_face faces[MAX_STEP_FACES]);
uint32_t faces_after_step(const patch *patch, const proposed_step *step, step_face faces[MAX_STEP_FACES]);

/* A check that is added later is asked earlier. */
static inline void add_check(patch *patch, step_check *check)
{
    check->next = patch->checks;
    patch->checks = check;
}

static inline bool checks_allow(const patch *patch, const proposed_step *step)
{
    for (step_check *check = patch->checks; check; check = check->next)
        if (!check->allows(check, patch, step))
            return false;
    return true;
}

static inline void checks_follow(const patch *patch, const proposed_step *step)
{
    for (step_check *check = patch->checks; check; check = check->next)
        if (check->follow)
            check->follow(check, patch, step);
}

/* For a step that nothing else can refuse. */
static inline bool checks_accept(const patch *patch, const proposed_step *step)
{
    const bool allowed = checks_allow(patch, step);
    if (allowed)
        checks_follow(patch, step);
    return allowed;
}
