/* What must hold of the kernel on any mesh, tried on seeded random ones with every kind of defect. */
#include "qem/kernel.h"
#include "shapes.h"
#include <stdlib.h>
#include <string.h>

static uint32_t below(uint32_t count, uint64_t *random)
{
    return (uint32_t)(next_random(random) * count);
}

typedef enum defect { HOLE, TURNED, DOUBLED, FIN, FLATTENED, PINCHED, DEFECT_KINDS } defect;

static void pinch(mesh *mesh, local_index kept, local_index gone)
{
    uint32_t count = 0;
    for (uint32_t face = 0; face < mesh->face_count; face++) {
        local_index *to = mesh->corners + 3 * (size_t)count;
        for (uint32_t i = 0; i < 3; i++)
            to[i] = mesh->corners[3 * face + i] == gone ? kept : mesh->corners[3 * face + i];
        count += to[0] != to[1] && to[1] != to[2] && to[2] != to[0];
    }
    mesh->face_count = count;
}

/* There must be room for one more face. */
static void add_defect(mesh *mesh, defect defect, uint64_t *random)
{
    local_index *face = mesh->corners + 3 * (size_t)below(mesh->face_count, random);
    local_index *end = mesh->corners + 3 * (size_t)mesh->face_count;
    const local_index a = face[0], b = face[1], c = face[2], other = below(mesh->vertex_count, random);
    if (defect == HOLE)
        memmove(face, end - 3, 3 * sizeof *face), mesh->face_count--;
    if (defect == TURNED)
        face[0] = b, face[1] = a;
    if (defect == DOUBLED || (defect == FIN && other != a && other != b))
        end[other % 2] = a, end[1 - other % 2] = b, end[2] = defect == FIN ? other : c, mesh->face_count++;
    if (defect == FLATTENED)
        memcpy(mesh->vertices[a].position, mesh->vertices[b].position, 3 * sizeof(double));
    if (defect == PINCHED)
        pinch(mesh, a, other);
}

static mesh random_surface(uint64_t *random, arena *arena)
{
    enum { MOST_DIRT = 12 };
    const uint32_t side = 4 + below(12, random), kinds = below(1 << DEFECT_KINDS, random);
    const bool closed = below(2, random);
    mesh mesh = closed ? ring(side, arena) : sheet(side, arena);
    const double noise = below(3, random) * (closed ? 0.6 / side : 0.3);
    for (local_index v = 0; v < mesh.vertex_count; v++) {
        double *at = mesh.vertices[v].position;
        for (int axis = 0; axis < 3; axis++)
            at[axis] += noise * next_random(random);
        place_vertex(&mesh, v, at[0], at[1], at[2]);
    }
    mesh.corners = memcpy(ARENA_NEW(arena, local_index, 3 * ((size_t)mesh.face_count + MOST_DIRT)),
                          mesh.corners, 3 * sizeof(local_index) * mesh.face_count);
    for (uint32_t left = below(MOST_DIRT, random); left > 0; left--) {
        const defect defect = below(DEFECT_KINDS, random);
        if (kinds >> defect & 1)
            add_defect(&mesh, defect, random);
    }
    assert_true(mesh_drop_unused(&mesh, arena));
    for (uint32_t left = below(2, random) * side; left > 0; left--)
        mesh.vertices[below(mesh.vertex_count, random)].tag |= VERTEX_LOCKED | VERTEX_SHARED;
    return mesh;
}

static mesh with_random_attributes(const mesh *plain, uint64_t *random, arena *arena)
{
    layout *layout = ARENA_ZEROED(arena, struct layout, 1);
    layout_add(layout, ATTRIBUTE_TEXCOORD, "texture", SCALAR_FLOAT32, 2);
    layout_add(layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
    layout_add(layout, ATTRIBUTE_MATERIAL, "material", SCALAR_UINT32, 1);
    mesh mesh = split_corners(plain, layout, arena);
    for (uint32_t corner = 0, island = 0; corner < mesh.vertex_count; corner++) {
        island += corner % 3 == 0 && below(20, random) == 0;
        const double *at = mesh.vertices[corner].position;
        attribute_word *row = mesh_row(&mesh, corner);
        for (int axis = 0; axis < 3; axis++)
            row[2 + axis].real = (float)fabs(sin(at[axis]));
        row[0].real = (float)(at[0] + island), row[1].real = (float)at[1], row[5].label = island / 2;
    }
    return mesh;
}

typedef struct trial {
    mesh source;
    qem_options options;
} trial;

static trial random_trial(uint64_t seed, arena *arena)
{
    uint64_t random = seed;
    trial trial = {random_surface(&random, arena), qem_defaults()};
    if (below(3, &random) == 0)
        trial.source = with_random_attributes(&trial.source, &random, arena);
    trial.options.pass_kind = below(3, &random);
    trial.options.target_faces = below(2, &random) * below(trial.source.face_count / 2, &random);
    trial.options.lock_open_borders = below(5, &random) == 0;
    trial.options.crease_angle = below(4, &random) ? trial.options.crease_angle : 30;
    trial.options.error_limit = below(8, &random) ? 0 : 0.3;
    trial.options.keep_topology = below(3, &random) == 0;
    return trial;
}

static mesh result_of(const trial *trial, arena *arena)
{
    mesh result;
    assert_true(mesh_copy(&result, &trial->source, arena) && qem_simplify(&result, &trial->options, arena) &&
                qem_fit(&result, &trial->source, &trial->options, 2, arena));
    return result;
}

static void for_each_trial(uint64_t count, void (*check)(const trial *, const mesh *, arena *), arena *arena)
{
    uint64_t before = 0, after = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        const arena_mark mark = arena_save(arena);
        const trial trial = random_trial(seed, arena);
        const mesh result = result_of(&trial, arena);
        check(&trial, &result, arena);
        before += trial.source.face_count, after += result.face_count;
        arena_restore(arena, mark);
    }
    assert_true(after < before / 2);
}

static void check_damage(const trial *trial, const mesh *result, arena *arena)
{
    assert_no_worse(result, &trial->source, arena);
    if (trial->options.keep_topology)
        assert_same_topology(result, &trial->source, arena);
    assert_in_range(result->face_count, trial->options.target_faces, trial->source.face_count);
    assert_true(result->error <= trial->options.error_limit);
    for (local_index v = 0; v < result->vertex_count; v++)
        for (uint32_t word = 0; word < result->layout->width; word++)
            assert_true(isfinite(mesh_row(result, v)[word].real));
}

static void nothing_gets_worse(void **state)
{
    for_each_trial(3000, check_damage, *state);
}

/* The quick test trusts points that look smooth, and on meshes as crumpled as these it can err. */
static void folds_are_next_to_never_added(void **state)
{
    uint32_t clean = 0, folded = 0;
    for (uint64_t seed = 0; clean < 4000; seed++) {
        const arena_mark mark = arena_save(*state);
        const trial trial = random_trial(seed, *state);
        const validity was = validity_of(&trial.source, *state);
        if (!was.degenerate_faces && !was.nonmanifold_edges && !was.misoriented_edges) {
            const mesh result = result_of(&trial, *state);
            clean++;
            folded += validity_of(&result, *state).folds > was.folds;
        }
        arena_restore(*state, mark);
    }
    assert_in_range(folded, 0, 1);
}

/* Whether `mesh` has an edge between the two, or a vertex if they are one. */
static bool has_edge(const mesh *mesh, const vertex *a, const vertex *b)
{
    for (uint32_t face = 0; face < mesh->face_count; face++) {
        bool has_a = false, has_b = false;
        for (uint32_t corner = 3 * face; corner < 3 * face + 3; corner++) {
            has_a |= same_point(&mesh->vertices[mesh->corners[corner]], a);
            has_b |= same_point(&mesh->vertices[mesh->corners[corner]], b);
        }
        if (has_a && has_b)
            return true;
    }
    return false;
}

static void assert_locked_edges_are_in(const mesh *mesh, const struct mesh *other)
{
    for (uint32_t pair = 0; pair < 9 * mesh->face_count; pair++) {
        const vertex *a = &mesh->vertices[mesh->corners[pair / 3]];
        const vertex *b = &mesh->vertices[mesh->corners[pair / 9 * 3 + pair % 3]];
        assert_true(!(a->tag & b->tag & VERTEX_LOCKED) || has_edge(other, a, b));
    }
}

static void check_locks(const trial *trial, const mesh *result, arena *arena)
{
    (void)arena;
    assert_locked_edges_are_in(result, &trial->source);
    assert_locked_edges_are_in(&trial->source, result);
}

static void locked_vertices_and_the_edges_between_them_stay_as_they_are(void **state)
{
    for_each_trial(600, check_locks, *state);
}

static void check_portable(const trial *trial, const mesh *result, arena *arena)
{
    setenv("WHITTLE_PORTABLE", "1", true);
    const mesh portable = result_of(trial, arena);
    unsetenv("WHITTLE_PORTABLE");
    assert_same_mesh(&portable, result);
}

static void the_instruction_set_changes_no_byte(void **state)
{
    for_each_trial(200, check_portable, *state);
}

#ifdef __x86_64__
/* A machine that has sixteen lanes never picks eight for this, and one that lacks them cannot try them. */
static void costs_are_the_same_in_eight_lanes(void **state)
{
    for (uint64_t seed = 0; seed < 300 && simd_use_avx2(); seed++) {
        const arena_mark mark = arena_save(*state);
        trial trial = random_trial(seed, *state);
        kernel kernel;
        assert_true(kernel_open(&kernel, &trial.source, &trial.options, false, *state));
        kernel_cost_candidates(&kernel, 0, false);
        candidates *again = &kernel.candidates;
        const float4 *places = arena_copy(*state, again->places, again->count, sizeof *places);
        cost_edges_avx2(&kernel.patch, again);
        for (uint32_t i = 0; i < again->count; i++)
            if (again->levels[i] < NO_COST_LIMIT || places[i][3] < INFINITY)
                assert_memory_equal(&places[i], &again->places[i], sizeof *places);
        arena_restore(*state, mark);
    }
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(nothing_gets_worse),
#ifdef __x86_64__
        ARENA_TEST(costs_are_the_same_in_eight_lanes),
#endif
        ARENA_TEST(folds_are_next_to_never_added),
        ARENA_TEST(locked_vertices_and_the_edges_between_them_stay_as_they_are),
        ARENA_TEST(the_instruction_set_changes_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
