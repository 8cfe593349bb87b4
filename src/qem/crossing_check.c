#include "qem/crossing_check.h"
#include "measure/predicates.h"
#include "measure/screen.h"
#include "measure/surroundings.h"
#include "mesh/rounding.h"
#include "qem/float3.h"

_Static_assert((int)MAX_STEP_FACES <= (int)MOST_SCREENED, "a step is screened at once");

/* A step with more faces near it is refused, which keeps the time linear where faces lie in heaps. */
enum { MOST_NEAR_FACES = 8192 };
/* Every search tests the faces that cuts have added since the tree was built. */
enum { MOST_UNINDEXED = 64 };
/* The tree is built anew once this share of its faces is left. */
static const float REBUILT_AT = 0.55f;

/* For each point, so that those of an edge fill a vector. */
enum { BLOCKERS = SIMD_WIDTH / 2 };

#define FIRST_GHOST_NAME 0x40000000u

typedef struct crossing_check {
    step_check check;
    const mesh *mesh;
    const surroundings *around;
    arena *scratch;
    face_tree tree;
    mesh_tree ghosts;
    bool tests_territory_alone; /* and only at locks, since the result is tested */
    bool is_built;
    /* By source vertex, the slots of the faces that last stood in the way of steps there; or NO_INDEX. */
    uint32_t *blockers;
    uint32_t known_faces; /* those that the tree has seen, of the patch's listed ones */
    /* The slots of the faces that the last step replaces. Once it is made, the tree has yet to follow. */
    uint32_t replaced[MAX_STEP_FACES + 1], replaced_count;
    bool is_made;
    __typeof__(&face_tree_find_portable) find;
    __typeof__(&face_tree_refit_portable) refit;
    __typeof__(&screen_pairs_portable) screen;
} crossing_check;

/* Faces that take the place of those at two points, and of those in a list. */
typedef struct change {
    const step_face *faces;
    uint32_t count;
    local_index moved; /* the point that is not where the patch has it, or NO_INDEX */
    edge emptied;      /* either may be NO_INDEX */
    const local_index *listed;
    uint32_t listed_count;
} change;

/* The contacts of some faces with each other and with those that stay. */
typedef struct contact_count {
    crossing_check *check;
    const patch *patch;
    const change *change;
    bool is_before; /* the faces are the replaced ones, and not the change's own */
    const step_face *faces;
    uint32_t pairs[CONTACT_PASSES + 1];
} contact_count;

static bool is_placed_anew(const contact_count *count, float4 corner)
{
    const local_index point = name_of(corner) & ~NAME_FLAGS;
    return !count->is_before && (point == count->change->moved || point >= count->patch->point_count);
}

/* As the mesh will have it, once it is stored and packed. */
static exact_face exact_corners(const contact_count *count, const step_face *face)
{
    const patch *patch = count->patch;
    const mesh *mesh = count->check->mesh;
    exact_face exact;
    for (int k = 0; k < 3; k++) {
        const local_index point = name_of(face->corners[k]) & ~NAME_FLAGS;
        if (is_placed_anew(count, face->corners[k]) || patch->flags[point] & POINT_MOVED)
            patch_position(patch, face->corners[k], exact.corners[k]);
        else
            memcpy(exact.corners[k], mesh->vertices[patch->sources[point]].position, sizeof exact.corners[k]);
        for (int axis = 0; axis < 3 && !mesh->layout->doubles; axis++)
            exact.corners[k][axis] = round_to_float(exact.corners[k][axis]);
    }
    return exact;
}

/* Gives false for a contact that may not be made. `names` is NULL for a ghost. */
static bool count_pair(contact_count *count, const step_face *face, const exact_face *other,
                       const step_face *names)
{
    const exact_face own = exact_corners(count, face);
    /* A point that came to lie on another would pass for a common corner. */
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3 && is_placed_anew(count, face->corners[i]); k++)
            if (same_position(own.corners[i], other->corners[k]) &&
                !(names && name_of(names->corners[k]) == name_of(face->corners[i])))
                return false;
    const contact kind = contact_of(&own, other);
    count->pairs[kind]++;
    return !kind || count->is_before || may_meet(count->check->around, &own, other, kind);
}

static bool count_with_named(contact_count *count, uint32_t face, const step_face *other)
{
    const exact_face exact = exact_corners(count, other);
    return count_pair(count, &count->faces[face], &exact, other);
}

static bool count_with_own(void *count, uint32_t face, uint32_t other)
{
    return count_with_named(count, face, &((contact_count *)count)->faces[other]);
}

static bool count_with_patch(void *context, uint32_t face, uint32_t slot)
{
    contact_count *count = context;
    const crossing_check *check = count->check;
    const step_face corners = tree_face(&check->tree, check->tree.faces[slot]);
    if (count_with_named(count, face, &corners))
        return true;
    const local_index ends[2] = {count->change->emptied.a, count->change->emptied.b};
    for (int end = 0; end < 2; end++)
        if (ends[end] != NO_INDEX) {
            uint32_t *blockers = check->blockers + BLOCKERS * (size_t)count->patch->sources[ends[end]];
            memmove(blockers + 1, blockers, (BLOCKERS - 1) * sizeof *blockers * (*blockers != slot));
            *blockers = slot;
        }
    return false;
}

static bool count_with_ghost(void *context, uint32_t face, uint32_t slot)
{
    contact_count *count = context;
    const exact_face exact =
        exact_face_of(&count->check->around->ghosts, count->check->ghosts.tree.faces[slot]);
    return count_pair(count, &count->faces[face], &exact, NULL);
}

/* Moves the slots that the change replaces from the tree's `found` to the check's list. Gives how many stay.
 */
static uint32_t set_replaced_aside(crossing_check *check, const change *change, uint32_t found)
{
    const face_tree *tree = &check->tree;
    const local_index a = change->emptied.a, b = change->emptied.b;
    uint32_t *slots = tree->found, kept = 0, replaced = 0;
    for (uint32_t i = 0; i < found; i++) {
        const uint32_t slot = slots[i];
        const local_index face = tree->faces[slot], *at = tree->corners + 3 * (size_t)face;
        bool goes = (at[0] == a) | (at[1] == a) | (at[2] == a) | (at[0] == b) | (at[1] == b) | (at[2] == b);
        for (uint32_t k = 0; k < change->listed_count; k++)
            goes |= face == change->listed[k];
        check->replaced[replaced] = slots[kept] = slot;
        replaced += goes;
        kept += !goes;
    }
    check->replaced_count = replaced;
    return kept;
}

/* False at the first contact that may not be made. */
static bool count_contacts(contact_count *count, uint32_t face_count)
{
    crossing_check *check = count->check;
    const face_tree *tree = &check->tree, *ghosts = &check->ghosts.tree;
    const step_face *faces = count->faces;
    const uint32_t near = set_replaced_aside(check, count->change, check->find(tree, faces, face_count, 0)),
                   near_ghosts = ghosts->slot_count ? check->find(ghosts, faces, face_count, 0) : 0;
    return near + near_ghosts <= MOST_NEAR_FACES &&
           check->screen(&(screening){faces, face_count, tree, tree->found, near, count_with_patch,
                                      count_with_own, count}) &&
           (!near_ghosts || check->screen(&(screening){faces, face_count, ghosts, ghosts->found, near_ghosts,
                                                       count_with_ghost, NULL, count}));
}

static bool stays_in_territory(const contact_count *count)
{
    const surroundings *around = count->check->around;
    const change *change = count->change;
    if (!around->territory || !change->count)
        return true;
    const float4 centre = change->faces->corners[0];
    float squared = 0;
    for (uint32_t i = 0; i < change->count; i++)
        for (int k = 0; k < 3; k++) {
            const float4 away = float3_between(centre, change->faces[i].corners[k]);
            squared = float3_dot(away, away) > squared ? float3_dot(away, away) : squared;
        }
    const float_error error = count->check->tree.error;
    const float radius = 1.001f * sqrtf(squared) + 0x1p-60f +
                         4 * (error.relative * float3_length(float3_of(centre)) + error.absolute);
    double position[3];
    patch_position(count->patch, centre, position);
    if (around->holds(around->territory, (const double(*)[3]) & position, 1, radius / count->patch->scale))
        return true;
    for (uint32_t i = 0; i < change->count; i++) {
        const exact_face face = exact_corners(count, &change->faces[i]);
        if (!around->holds(around->territory, face.corners, 3, 0))
            return false;
    }
    return true;
}

/* Enters the step that was made last. */
static void catch_up(crossing_check *check, const patch *patch)
{
    face_tree *tree = &check->tree;
    if (check->is_built && check->is_made)
        check->refit(tree, check->replaced, check->replaced_count);
    check->is_made = false;
    for (; check->is_built && check->known_faces < patch->listed_faces; check->known_faces++) {
        const uint32_t slot = tree->slot_count++;
        tree->faces[slot] = check->known_faces;
        check->refit(tree, &slot, 1);
        check->is_built = tree->slot_count - tree->indexed < MOST_UNINDEXED;
    }
}

static bool update_tree(crossing_check *check, const patch *patch)
{
    catch_up(check, patch);
    if (!check->is_built) {
        check->known_faces = patch->listed_faces;
        memset(check->blockers, 0xff, BLOCKERS * sizeof *check->blockers * check->mesh->vertex_count);
        check->is_built = SIMD_PICK(face_tree_build)(&check->tree, patch->listed_faces, check->scratch);
    }
    return check->is_built;
}

/* Where sheets lie close, most steps fail, and fail again at the same face in each pass and at each place. */
static bool is_blocked_again(contact_count count)
{
    crossing_check *check = count.check;
    const face_tree *tree = &check->tree;
    const local_index ends[2] = {count.change->emptied.a, count.change->emptied.b};
    uint32_t found = 0;
    for (size_t i = 0; i < 2 * (size_t)BLOCKERS; i++) {
        const local_index end = ends[i % 2];
        const uint32_t slot = end == NO_INDEX
                                  ? NO_INDEX
                                  : check->blockers[BLOCKERS * (size_t)count.patch->sources[end] + i / 2];
        if (slot < tree->slot_count && tree->faces[slot] != NO_INDEX)
            tree->found[found++] = slot;
    }
    found = set_replaced_aside(check, count.change, found);
    return found && !check->screen(&(screening){count.faces, count.change->count, tree, tree->found, found,
                                                count_with_patch, NULL, &count});
}

static bool allows_change(crossing_check *check, const patch *patch, const change *change)
{
    contact_count after = {check, patch, change, false, change->faces, {0}};
    if (!stays_in_territory(&after))
        return false;
    if (check->tests_territory_alone)
        return true;
    if (!update_tree(check, patch))
        return false;
    check->replaced_count = 0;
    if (!change->count)
        return true;
    if (is_blocked_again(after) || !count_contacts(&after, change->count))
        return false;
    if (!after.pairs[CONTACT_TOUCHES] && !after.pairs[CONTACT_PASSES])
        return true;
    step_face old[MAX_STEP_FACES];
    for (uint32_t i = 0; i < check->replaced_count; i++)
        old[i] = tree_face(&check->tree, check->tree.faces[check->replaced[i]]);
    contact_count before = {check, patch, change, true, old, {0}};
    /* Faces that lie flat on each other overlap in more pairs once they are cut differently. */
    return check->replaced_count && count_contacts(&before, check->replaced_count) &&
           after.pairs[CONTACT_PASSES] <= before.pairs[CONTACT_PASSES] &&
           before.pairs[CONTACT_TOUCHES] + before.pairs[CONTACT_PASSES] > 0;
}

/* A locked point stays, so only the faces of the other end change. */
static uint32_t faces_joining_lock(const patch *patch, edge edge, step_face *faces)
{
    uint32_t count = 0;
    for (const spoke *at = fan_of(patch, edge.b); at < fan_of(patch, edge.b + 1); at++) {
        faces[count] =
            (step_face){{patch->points[edge.a], patch->points[at->next], patch->points[at->previous]}};
        count += !face_is_gone(&faces[count]);
    }
    return count;
}

static bool is_at_lock(const patch *patch, local_index point)
{
    point_flags flags = patch->flags[point];
    for (const spoke *at = fan_of(patch, point); at < fan_of(patch, point + 1); at++)
        flags |=
            patch->flags[current_point(patch, at->next)] | patch->flags[current_point(patch, at->previous)];
    return flags & POINT_LOCKED;
}

static bool allows_step(step_check *check, const patch *patch, const proposed_step *step)
{
    if (((crossing_check *)check)->tests_territory_alone && !is_at_lock(patch, step->edge.a) &&
        !is_at_lock(patch, step->edge.b))
        return true;
    step_face faces[MAX_STEP_FACES];
    change change = {faces, .moved = NO_INDEX, .emptied = {NO_INDEX, NO_INDEX}};
    if (step->kind == STEP_COLLAPSE && patch->flags[step->edge.a] & POINT_LOCKED) {
        change.count = faces_joining_lock(patch, step->edge, faces);
        change.emptied.b = step->edge.b;
    } else if (step->kind == STEP_FLIP) {
        change.count = change.listed_count = faces_after_step(patch, step, faces);
        change.listed = step->faces;
    } else {
        change.count = faces_after_step(patch, step, faces);
        change.moved = step->edge.a;
        change.emptied = step->edge;
    }
    return allows_change((crossing_check *)check, patch, &change);
}

static void follow_step(step_check *check, const patch *patch, const proposed_step *step)
{
    (void)patch, (void)step;
    ((crossing_check *)check)->is_made = true;
}

/* The tree keeps its slots, and gives their faces the numbers that they are about to get. */
static void follow_compaction(step_check *base, const patch *patch)
{
    crossing_check *check = (crossing_check *)base;
    face_tree *tree = &check->tree;
    catch_up(check, patch);
    check->is_built &= (float)patch->face_count > REBUILT_AT * (float)tree->indexed;
    if (!check->is_built)
        return;
    local_index *numbers = tree->found;
    check->known_faces = 0;
    for (local_index face = 0; face < patch->listed_faces; face++) {
        const step_face corners = tree_face(tree, face);
        numbers[face] = face_is_gone(&corners) ? NO_INDEX : check->known_faces++;
    }
    for (uint32_t slot = 0; slot < tree->slot_count; slot++) {
        tree->faces[slot] = tree->faces[slot] == NO_INDEX ? NO_INDEX : numbers[tree->faces[slot]];
        tree->bounds[0][slot] =
            tree->faces[slot] == NO_INDEX ? NAN : tree->bounds[0][slot]; /* meets no box */
    }
}

void add_crossing_check(patch *patch, const mesh *mesh, const qem_options *options, arena *arena)
{
    const surroundings *around = options->surroundings;
    crossing_check *check = ARENA_NEW(arena, crossing_check, 1);
    if (!check || (options->unchecked_passes && !around->territory))
        return;
    const float_space space = {{patch->origin[0], patch->origin[1], patch->origin[2]}, patch->scale};
    *check = (crossing_check){{allows_step, follow_step, .before_compaction = follow_compaction},
                              mesh,
                              around,
                              arena,
                              {patch->points, patch->corners, .error = float_error_in(&space, mesh->layout)},
                              .tests_territory_alone = options->unchecked_passes,
                              .find = SIMD_PICK(face_tree_find),
                              .refit = SIMD_PICK(face_tree_refit),
                              .screen = SIMD_PICK(screen_pairs)};
    add_check(patch, &check->check);
    if (check->tests_territory_alone)
        return;
    check->blockers = ARENA_NEW(arena, uint32_t, BLOCKERS * (size_t)mesh->vertex_count);
    if (SIMD_PICK(face_tree_open)(&check->tree, patch->face_capacity + MOST_UNINDEXED, arena))
        mesh_tree_build(&check->ghosts, &around->ghosts, &space, FIRST_GHOST_NAME, arena);
}

bool crossing_check_accepts(const patch *patch, const local_index *replaced, uint32_t replaced_count,
                            const step_face *faces, uint32_t count)
{
    step_check *check = patch->checks;
    while (check && check->allows != allows_step)
        check = check->next;
    if (!check)
        return true;
    const change change = {faces, count, NO_INDEX, {NO_INDEX, NO_INDEX}, replaced, replaced_count};
    const bool allowed = count <= MAX_STEP_FACES && allows_change((crossing_check *)check, patch, &change);
    ((crossing_check *)check)->is_made = allowed;
    return allowed;
}
