/* Distances against brute force in double precision, and validity on the smallest meshes that show it. */
#include "measure/bound.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "measure/validity.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const layout bare = {.doubles = true};
static error_info trouble;
static arena memory = {.error = &trouble};
static uint64_t draws;

static double uniform(void)
{
    return (double)(hash_mix(++draws) >> 11) * 0x1p-53;
}

static mesh made_of(const double (*positions)[3], uint32_t vertex_count, const local_index *corners,
                    uint32_t face_count)
{
    mesh made;
    assert_true(mesh_allocate(&made, &bare, vertex_count, face_count, &memory));
    for (uint32_t v = 0; v < vertex_count; v++)
        made.vertices[v] = (vertex){{positions[v][0], positions[v][1], positions[v][2]}, v};
    memcpy(made.corners, corners, 3 * sizeof *corners * face_count);
    return made;
}

/* Waves over the unit square, with the inner vertices shaken. `power` crowds the cells toward one corner. */
static mesh waves(uint32_t columns, uint32_t rows, double height, double power)
{
    mesh made;
    assert_true(mesh_allocate(&made, &bare, (columns + 1) * (rows + 1), 2 * columns * rows, &memory));
    local_index *corner = made.corners;
    for (uint32_t v = 0; v < made.vertex_count; v++) {
        const uint32_t column = v % (columns + 1), row = v / (columns + 1), up = v + columns + 1;
        const double x = pow((column + (column % columns ? 0.4 * uniform() : 0)) / columns, power);
        const double y = pow((row + (row % rows ? 0.4 * uniform() : 0)) / rows, power);
        made.vertices[v] = (vertex){{x, y, height * sin(7 * x) * cos(5 * y) + 0.3 * x}, v};
        if (column < columns && row < rows) {
            memcpy(corner, (local_index[]){v, v + 1, up + 1, v, up + 1, up}, 6 * sizeof *corner);
            corner += 6;
        }
    }
    return made;
}

/* Loose faces in the unit cube, some of them slivers, segments and points. */
static mesh tangle(uint32_t face_count)
{
    mesh made;
    assert_true(mesh_allocate(&made, &bare, 3 * face_count, face_count, &memory));
    for (uint32_t v = 0; v < made.vertex_count; v++) {
        const double thickness = (double[]){1, 1, 1e-3, 1e-7, 0}[v / 3 % 5];
        made.vertices[v] = (vertex){{uniform(), uniform(), uniform()}, v};
        made.corners[v] = v;
        for (int axis = 0; axis < 3 && (v % 3 == 2 || (v % 3 && v / 3 % 7 == 4)); axis++) {
            const double middle =
                (made.vertices[v - 1].position[axis] + made.vertices[v / 3 * 3].position[axis]) / 2;
            made.vertices[v].position[axis] = middle + thickness * (uniform() - 0.5);
        }
    }
    return made;
}

static mesh moved(mesh mesh, double scale, double offset)
{
    for (uint32_t v = 0; v < mesh.vertex_count; v++)
        for (int axis = 0; axis < 3; axis++)
            mesh.vertices[v].position[axis] = mesh.vertices[v].position[axis] * scale + offset;
    return mesh;
}

/* Off all the axes. */
static mesh turned(mesh mesh)
{
    for (uint32_t v = 0; v < mesh.vertex_count; v++) {
        double *at = mesh.vertices[v].position;
        const double x = at[0], y = at[1], z = at[2];
        at[0] = (2 * x + 2 * y - z) / 3, at[1] = (2 * y + 2 * z - x) / 3, at[2] = (2 * z + 2 * x - y) / 3;
    }
    return mesh;
}

/* A cone of slivers around one vertex, with a wavy rim. */
static mesh fan(uint32_t blades)
{
    mesh made;
    assert_true(mesh_allocate(&made, &bare, blades + 1, blades, &memory));
    made.vertices[blades] = (vertex){{0, 0, 0.2}, blades};
    for (uint32_t v = 0; v < blades; v++) {
        const double turn = 2 * M_PI * v / blades;
        made.vertices[v] = (vertex){{cos(turn) / 2, sin(turn) / 2, 0.02 * sin(5 * turn)}, v};
        memcpy(made.corners + 3 * (size_t)v, (local_index[]){blades, v, (v + 1) % blades},
               sizeof(local_index[3]));
    }
    return made;
}

static double to_face(const mesh *mesh, size_t face, const double point[3])
{
    double normal[3], least = INFINITY, above = 0;
    face_normal(mesh, face, normal);
    bool inside = true;
    for (size_t i = 0; i < 3; i++) {
        const double *a = corner_position(mesh, face, i), *b = corner_position(mesh, face, (i + 1) % 3);
        const double e[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]},
                     p[3] = {point[0] - a[0], point[1] - a[1], point[2] - a[2]};
        const double t = fmin(fmax(dot3(p, e) / dot3(e, e), 0), 1);
        const double gap[3] = {p[0] - t * e[0], p[1] - t * e[1], p[2] - t * e[2]};
        const double turn[3] = {e[1] * p[2] - e[2] * p[1], e[2] * p[0] - e[0] * p[2],
                                e[0] * p[1] - e[1] * p[0]};
        least = fmin(least, dot3(gap, gap));
        inside = inside && dot3(turn, normal) > 0 && dot3(normal, normal) > 1e-24 * dot3(e, e) * dot3(e, e);
        above = dot3(p, normal);
    }
    return sqrt(inside ? above * above / dot3(normal, normal) : least);
}

static double to_mesh(const mesh *mesh, const double point[3])
{
    double least = INFINITY;
    for (size_t face = 0; face < mesh->face_count; face++)
        least = fmin(least, to_face(mesh, face, point));
    return least;
}

static void blend(const mesh *mesh, size_t face, double u, double v, double point[3])
{
    const double *a = corner_position(mesh, face, 0), *b = corner_position(mesh, face, 1),
                 *c = corner_position(mesh, face, 2);
    for (int axis = 0; axis < 3; axis++)
        point[axis] = a[axis] + u * (b[axis] - a[axis]) + v * (c[axis] - a[axis]);
}

static void check_nearest(mesh mesh, double size)
{
    enum { COUNT = 301 };
    double points[COUNT][3];
    for (size_t i = 0; i < COUNT; i++) {
        blend(&mesh, (size_t)(uniform() * mesh.face_count), uniform() / 2, uniform() / 2, points[i]);
        for (int axis = 0; axis < 3; axis++)
            points[i][axis] += size * (uniform() - 0.5) * (double[]){0, 0.01, 2}[i % 3];
    }
    nearest_hit hits[2][COUNT];
    nearest_index index;
    for (int portable = 0; portable < 2; portable++) {
        portable ? setenv("WHITTLE_PORTABLE", "1", 1) : 0;
        assert_true(nearest_build(&index, &mesh, &memory));
        nearest_find(&index, points[0], sizeof *points, COUNT, hits[portable]);
    }
    unsetenv("WHITTLE_PORTABLE");
    assert_memory_equal(hits[0], hits[1], sizeof *hits);
    for (size_t i = 0; i < COUNT; i++) {
        const nearest_hit hit = hits[0][i];
        const double truth = to_mesh(&mesh, points[i]);
        double at[3];
        blend(&mesh, hit.face, hit.weights[1], hit.weights[2], at);
        const double gap[3] = {at[0] - points[i][0], at[1] - points[i][1], at[2] - points[i][2]};
        assert_true(fabs(hit.distance - truth) < 1e-6 * size);
        assert_true(fabs(sqrt(dot3(gap, gap)) - truth) < 2e-6 * size);
        assert_true(hit.weights[0] >= 0 && hit.weights[1] >= 0 && hit.weights[2] >= 0);
        const float known = (float)(0.003 * size);
        float lowered = known;
        nearest_lower(&index, points[i], 0, 1, &lowered);
        assert_true(fabs(lowered - fmin(truth, known)) < 1e-6 * size);
    }
}

static void nearest_agrees_with_brute_force(void **state)
{
    (void)state;
    check_nearest(waves(1, 1, 0.1, 1), 1);
    check_nearest(waves(30, 30, 0.1, 1), 1);
    check_nearest(waves(40, 40, 0.1, 9), 1);
    check_nearest(waves(500, 1, 0.1, 1), 1);
    check_nearest(tangle(300), 1);
    check_nearest(fan(2000), 1);
    check_nearest(turned(waves(500, 3, 0.1, 1)), 1);
    check_nearest(moved(waves(20, 20, 0.1, 1), 10, 5e6), 10);
    check_nearest(moved(waves(20, 20, 0.1, 1), 1e-20, 0), 1e-20);
    mesh pile = waves(20, 20, 0.1, 1);
    for (size_t corner = 3; corner < 3 * (size_t)pile.face_count; corner++)
        pile.corners[corner] = pile.corners[corner % 3];
    check_nearest(pile, 1);
}

/* A search that may look at few leaves must still find the face that its point lies on. */
static void nearest_tries_few_leaves_among_slivers(void **state)
{
    (void)state;
    const mesh shapes[] = {fan(20000), turned(waves(10000, 1, 0.1, 1)), turned(waves(3000, 3, 0, 1))};
    for (const mesh *shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes; shape++) {
        nearest_index index;
        assert_true(nearest_build(&index, shape, &memory));
        index.most_leaves = 128; /* twice what the worst of these takes */
        for (int i = 0; i < 500; i++) {
            double point[3];
            nearest_hit hit;
            blend(shape, (size_t)(uniform() * shape->face_count), 0.1 + 0.4 * uniform(),
                  0.1 + 0.4 * uniform(), point);
            nearest_find(&index, point, 0, 1, &hit);
            assert_true(hit.distance < 1e-6);
        }
    }
}

enum { STEPS = 24, FINE_STEPS = 400 };

/* The largest distance over a lattice on one face. The test above vouches for the index. */
static double sampled_reach(const mesh *from, size_t face, const nearest_index *to, int steps)
{
    double points[FINE_STEPS + 1][3], most = 0;
    nearest_hit hits[FINE_STEPS + 1];
    for (int u = 0; u <= steps; u++) {
        size_t count = 0;
        for (int v = 0; u + v <= steps; v++)
            blend(from, face, (double)u / steps, (double)v / steps, points[count++]);
        nearest_find(to, points[0], sizeof *points, count, hits);
        for (size_t i = 0; i < count; i++)
            most = fmax(most, hits[i].distance);
    }
    return most;
}

static distance_bound bound_of(const mesh *a, const mesh *b, bound_options options)
{
    distance_bound bound, portable;
    assert_true(bound_distance(a, b, &options, &memory, &bound));
    setenv("WHITTLE_PORTABLE", "1", 1);
    assert_true(bound_distance(a, b, &options, &memory, &portable));
    unsetenv("WHITTLE_PORTABLE");
    assert_true(bound.distance == portable.distance && bound.excluded_count == portable.excluded_count);
    return bound;
}

static void check_bound(mesh a, mesh b)
{
    const mesh *meshes[2] = {&a, &b};
    double *reach[2], most = 0;
    bound_options options = {0};
    nearest_index others[2];
    for (int i = 0; i < 2; i++) {
        assert_true(nearest_build(&others[i], meshes[1 - i], &memory));
        reach[i] = ARENA_NEW(&memory, double, meshes[i]->face_count);
        options.excluded[i] = ARENA_NEW(&memory, bool, meshes[i]->face_count);
        for (size_t face = 0; face < meshes[i]->face_count; face++)
            most = fmax(most, reach[i][face] = sampled_reach(meshes[i], face, &others[i], STEPS));
    }
    const distance_bound tight = bound_of(&a, &b, options);
    assert_true(tight.distance >= most && tight.distance <= 1.2 * most && tight.excluded_count == 0);

    options.enough = options.limit = 0.7 * most;
    const distance_bound limited = bound_of(&a, &b, options);
    assert_true(limited.distance <= options.limit);
    uint32_t excluded = 0;
    for (int i = 0; i < 2; i++) {
        for (size_t face = 0; face < meshes[i]->face_count; face++) {
            excluded += options.excluded[i][face];
            if (options.excluded[i][face] &&
                reach[i][face] <= 0.8 * options.limit) /* the lattice can miss a peak */
                reach[i][face] = sampled_reach(meshes[i], face, &others[i], FINE_STEPS);
            assert_true(options.excluded[i][face] ? reach[i][face] > 0.8 * options.limit
                                                  : reach[i][face] <= limited.distance);
        }
    }
    assert_int_equal(excluded, limited.excluded_count);
}

static void bound_is_true_and_tight(void **state)
{
    (void)state;
    for (uint32_t round = 0; round < 12; round++) {
        const uint32_t dense = 8 + round, coarse = 2 + (uint32_t)(uniform() * dense / 1.5);
        const double height = 0.5 * uniform(), power = 1 + round % 3;
        check_bound(waves(dense, dense, height, power), waves(coarse, coarse, height, power));
        check_bound(tangle(10 + 5 * round), tangle(40));
    }
    check_bound(waves(100, 2, 0.01, 1), waves(2, 100, 0.01, 1));
    check_bound(fan(600), fan(23));
    check_bound(turned(waves(300, 1, 0.05, 1)), turned(waves(17, 1, 0.05, 1)));
    check_bound(moved(waves(16, 16, 0.1, 1), 3, 6e6), moved(waves(11, 11, 0.1, 1), 3, 6e6));
    check_bound(waves(8, 8, 0.1, 1), moved(waves(5, 5, 0.1, 1), 1, 100));
}

static void bound_sees_a_hole_that_no_vertex_does(void **state)
{
    (void)state;
    const mesh whole = waves(12, 12, 0, 1);
    mesh holed;
    assert_true(mesh_copy(&holed, &whole, &memory));
    memcpy(&holed.corners[(size_t)3 * 130], &holed.corners[3 * (size_t)--holed.face_count],
           3 * sizeof(local_index));
    check_bound(whole, holed);
}

static void bound_ends_on_coincident_surfaces(void **state)
{
    (void)state;
    const mesh curved = waves(30, 30, 0.2, 1), loose = tangle(50);
    const mesh pairs[][2] = {{waves(40, 40, 0, 1), waves(1, 1, 0, 1)},
                             {waves(40, 40, 0, 1), waves(27, 31, 0, 1)},
                             {waves(60, 1, 0, 1), waves(1, 60, 0, 1)},
                             {curved, curved},
                             {loose, loose}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        assert_true(bound_of(&pairs[i][0], &pairs[i][1], (bound_options){0}).distance < 3e-5);
}

/* Cut into triangles alone, each wide face would use up the work that is allowed. */
static void bound_is_tight_across_thousands_of_slivers(void **state)
{
    (void)state;
    const mesh fine = turned(waves(4000, 1, 0, 1)), coarse = turned(waves(2, 1, 0, 1));
    assert_true(bound_of(&fine, &coarse, (bound_options){0}).distance < 1e-5);
    assert_int_equal(bound_of(&fine, &coarse, (bound_options){.limit = 1e-5}).excluded_count, 0);
}

static void bound_stays_true_when_work_runs_out(void **state)
{
    (void)state;
    const mesh a = waves(1000, 1, 0, 1), b = moved(waves(1, 1000, 0, 1), 1, 1e-5);
    distance_bound bound;
    assert_true(bound_distance(&a, &b, &(bound_options){0}, &memory, &bound));
    assert_true(bound.distance >= 1.7e-5 && bound.distance < 1 && bound.excluded_count == 0);
    assert_true(bound_distance(&a, &b, &(bound_options){.limit = 1e-4}, &memory, &bound));
    assert_true(bound.distance <= 1e-4 && bound.excluded_count > 0);
}

static void bound_of_nothing(void **state)
{
    (void)state;
    const mesh some = waves(2, 2, 0, 1), none = {.layout = &bare};
    assert_true(bound_of(&none, &none, (bound_options){0}).distance == 0);
    assert_true(isinf(bound_of(&some, &none, (bound_options){0}).distance));
    assert_int_equal(bound_of(&none, &some, (bound_options){.limit = 1}).excluded_count, 8);
}

static void check_validity(const mesh *mesh, validity expected)
{
    validity counts;
    assert_true(validity_count(mesh, &memory, &counts));
    assert_memory_equal(&counts, &expected, sizeof counts);
    /* The same must come of marks, whichever points are locked. */
    for (uint32_t locks = 0; locks < 64; locks++) {
        struct mesh cluster;
        assert_true(mesh_copy(&cluster, mesh, &memory));
        for (uint32_t v = 0; v < mesh->vertex_count; v++)
            cluster.vertices[v].tag |=
                locks >> vertex_id(&mesh->vertices[v]) % 6 & 1 ? VERTEX_LOCKED | VERTEX_SHARED : 0;
        border_marks marks;
        counts = (validity){0};
        assert_true(validity_add_cluster(&counts, &cluster, &memory, &marks));
        assert_true(validity_add_marks(&counts, marks.items, marks.count, &memory));
        assert_memory_equal(&counts, &expected, sizeof counts);
    }
}

static void validity_counts_each_defect(void **state)
{
    (void)state;
    static const double points[6][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {2, 0, 0}, {0, 1, 0.01}};
    static const struct {
        local_index corners[12];
        validity counts;
    } cases[] = {
        {{0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3}, {.points = 4, .edges = 6, .faces = 4}},
        {{0, 1, 2, 0, 1, 3}, {4, 5, 2, .open_edges = 4, .misoriented_edges = 1}},
        {{0, 1, 2, 1, 0, 5}, {4, 5, 2, .open_edges = 4, .folds = 1}},
        {{0, 1, 2, 1, 0, 3, 0, 1, 5}, {5, 7, 3, .open_edges = 6, .nonmanifold_edges = 1}},
        {{0, 1, 4}, {3, 3, 1, .open_edges = 3, .degenerate_faces = 1}},
        {{0, 1, 2, 2, 1, 0}, {3, 3, 2, .folds = 3, .duplicate_faces = 1}},
        {{0, 1, 2, 1, 2, 0, 2, 1, 0}, {3, 3, 3, .nonmanifold_edges = 3, .duplicate_faces = 2}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const mesh mesh = made_of(points, 6, cases[i].corners, (uint32_t)cases[i].counts.faces);
        check_validity(&mesh, cases[i].counts);
    }
    assert_int_equal(validity_euler(&cases[0].counts), 2);
}

static void validity_sees_through_seams_and_fans(void **state)
{
    (void)state;
    mesh seamed =
        made_of((const double[][3]){{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 0}, {1, 0, 0}, {0, -1, 0}}, 6,
                (local_index[]){0, 1, 2, 4, 3, 5}, 2);
    for (uint32_t v = 0; v < 2; v++)
        seamed.vertices[v].tag = seamed.vertices[v + 3].tag = v | VERTEX_SHARED;
    check_validity(&seamed, (validity){4, 5, 2, .open_edges = 4});

    enum { BLADES = 20 };
    const mesh cone = fan(BLADES);
    check_validity(&cone, (validity){21, 40, BLADES, .open_edges = BLADES});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearest_agrees_with_brute_force),
        cmocka_unit_test(nearest_tries_few_leaves_among_slivers),
        cmocka_unit_test(bound_is_true_and_tight),
        cmocka_unit_test(bound_sees_a_hole_that_no_vertex_does),
        cmocka_unit_test(bound_ends_on_coincident_surfaces),
        cmocka_unit_test(bound_is_tight_across_thousands_of_slivers),
        cmocka_unit_test(bound_stays_true_when_work_runs_out),
        cmocka_unit_test(bound_of_nothing),
        cmocka_unit_test(validity_counts_each_defect),
        cmocka_unit_test(validity_sees_through_seams_and_fans),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(&memory);
    return failures;
}
