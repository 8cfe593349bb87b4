/* Each geometric rule of the kernel, on the smallest mesh that shows it. */
#include "measure/bound.h"
#include "qem/band.h"
#include "qem/qem.h"
#include "shapes.h"
#include <string.h>

static mesh simplified_with(const mesh *source, qem_options options, uint32_t target, arena *arena)
{
    mesh result;
    options.target_faces = target;
    assert_true(mesh_copy(&result, source, arena) && qem_simplify(&result, &options, arena));
    assert_no_worse(&result, source, arena);
    if (options.keep_topology)
        assert_same_topology(&result, source, arena);
    return result;
}

/* With the topology kept. */
static mesh simplified(const mesh *source, uint32_t target, arena *arena)
{
    qem_options options = qem_defaults();
    options.keep_topology = true;
    return simplified_with(source, options, target, arena);
}

static void assert_stays(const mesh *source, arena *arena)
{
    const mesh result = simplified(source, 0, arena);
    assert_same_mesh(&result, source);
}

static void lock_first(mesh *mesh, uint32_t count)
{
    for (local_index v = 0; v < count; v++)
        mesh->vertices[v].tag |= VERTEX_LOCKED | VERTEX_SHARED;
}

static double area_of(const mesh *flat)
{
    double area = 0;
    for (uint32_t face = 0; face < flat->face_count; face++) {
        assert_true(area_from_above(flat, face) > 0);
        area += area_from_above(flat, face);
    }
    return area;
}

static double volume_of(const mesh *solid)
{
    double volume = 0;
    for (uint32_t face = 0; face < solid->face_count; face++)
        for (uint32_t corner = 0; corner < 3; corner++)
            volume += area_from_above(solid, face) * corner_at(solid, face, corner)[2] / 3;
    return volume;
}

static const double corner_points[][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

static void a_tetrahedron_stays(void **state)
{
    static const local_index faces[][3] = {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 3}};
    const mesh tetrahedron = SHAPE(corner_points, faces, *state);
    assert_stays(&tetrahedron, *state);
}

static void a_lone_triangle_stays_and_so_does_a_pillow(void **state)
{
    static const local_index faces[][3] = {{0, 1, 2}, {0, 2, 1}};
    for (uint32_t count = 1; count <= 2; count++) {
        const mesh shape = shape_of(corner_points, 3, faces, count, *state);
        assert_stays(&shape, *state);
    }
}

/* The waist's edges are the cheapest, but their ends have a third neighbour in common. */
static void the_link_condition_spares_a_waist(void **state)
{
    static const double points[][3] = {{0, 0, 9}, {0, 0, -9}, {1, 0, 0}, {0, 1, 0}, {-1, -1, 0}};
    static const local_index faces[][3] = {{0, 2, 3}, {0, 3, 4}, {0, 4, 2}, {1, 3, 2}, {1, 4, 3}, {1, 2, 4}};
    mesh spindle = SHAPE(points, faces, *state);
    assert_int_equal(simplified(&spindle, 0, *state).face_count, 4);
    lock_first(&spindle, 2);
    assert_stays(&spindle, *state);
}

static mesh frame_around_hole(arena *arena)
{
    static const double points[][3] = {{9, 0, 0}, {0, 9, 0}, {-9, -9, 0}, {1, 0, 0}, {0, 1, 0}, {-1, -1, 0}};
    static const local_index faces[][3] = {{0, 1, 4}, {0, 4, 3}, {1, 2, 5}, {1, 5, 4}, {2, 0, 3}, {2, 3, 5}};
    return SHAPE(points, faces, arena);
}

static void a_hole_of_three_edges_stays_open(void **state)
{
    const mesh frame = frame_around_hole(*state);
    assert_stays(&frame, *state);
}

static void a_narrow_strip_is_not_pinched(void **state)
{
    static const double points[][3] = {{-5, -5, 0}, {5, -5, 0},   {5, 5, 0},
                                       {-5, 5, 0},  {0, -0.1, 0}, {0, 0.1, 0}};
    static const local_index faces[][3] = {{0, 4, 5}, {0, 5, 3}, {4, 1, 2}, {4, 2, 5}};
    mesh bow = SHAPE(points, faces, *state);
    lock_first(&bow, 4);
    assert_stays(&bow, *state);
}

/* No point sees the whole boundary of a U, so its two inner points cannot become one. */
static void no_face_flips(void **state)
{
    static const double points[][3] = {{-3, 0, 0}, {0, -1, 0},   {3, 0, 0},    {3, 5, 0},
                                       {1, 5, 0},  {0.5, 1, 0},  {-0.5, 1, 0}, {-1, 5, 0},
                                       {-3, 5, 0}, {-2, 0.5, 0}, {2, 0.5, 0}};
    static const local_index faces[][3] = {{9, 0, 1},  {9, 1, 10}, {10, 1, 2}, {10, 2, 3},
                                           {10, 3, 4}, {10, 4, 5}, {9, 10, 5}, {9, 5, 6},
                                           {9, 6, 7},  {9, 7, 8},  {9, 8, 0}};
    mesh shape = SHAPE(points, faces, *state);
    lock_first(&shape, 9);
    assert_stays(&shape, *state);
    shape.vertices[5].position[1] = shape.vertices[6].position[1] = 6;
    assert_int_equal(simplified(&shape, 0, *state).face_count, 9);
}

static void small_turns_add_up_to_no_fold(void **state)
{
    for (uint64_t seed = 0, random = 1; seed < 40; seed++) {
        mesh crumpled = sheet(8, *state);
        for (local_index v = 0; v < crumpled.vertex_count; v++)
            crumpled.vertices[v].position[2] = floor(24 * next_random(&random)) / 8;
        assert_int_equal(validity_of(&crumpled, *state).folds, 0);
        for (uint32_t target = 8; target < 128; target *= 2) {
            const mesh result = simplified(&crumpled, target, *state);
            assert_in_range(result.face_count, target, target + 1);
            assert_int_equal(validity_of(&result, *state).folds, 0);
        }
    }
}

/* The neighbouring cluster could make the same edge, which would then have four faces. */
static void no_edge_appears_between_locked_vertices(void **state)
{
    static const double points[][3] = {{1, 0, 0}, {0, 1, 0}, {-1, 0, 0}, {0, -1, 0}, {0, 0, 0}};
    static const local_index faces[][3] = {{0, 1, 4}, {1, 2, 4}, {2, 3, 4}, {3, 0, 4}};
    mesh square = SHAPE(points, faces, *state);
    lock_first(&square, 4);
    assert_stays(&square, *state);
}

static void open_borders_can_be_locked(void **state)
{
    const mesh source = sheet(6, *state);
    qem_options options = qem_defaults();
    options.lock_open_borders = true;
    const mesh result = simplified_with(&source, options, 0, *state);
    assert_int_equal(validity_of(&result, *state).open_edges, 24);
    assert_in_range(result.face_count, 24, 32);
    assert_near(area_of(&result), 36, 0);
}

/* Twelve of the boundary's own points would enclose 4.5% less. */
static void an_open_boundary_keeps_its_area(void **state)
{
    mesh disc = sheet(12, *state);
    for (local_index v = 0; v < disc.vertex_count; v++) {
        const double x = disc.vertices[v].position[0] / 6 - 1, y = disc.vertices[v].position[1] / 6 - 1;
        place_vertex(&disc, v, x * sqrt(1 - y * y / 2), y * sqrt(1 - x * x / 2), 0);
    }
    const mesh result = simplified(&disc, 10, *state);
    assert_near(area_of(&result), area_of(&disc), 0.02);
}

/* On a crease the quadrics have rank 2, and beside it rank 1. */
static void a_roof_keeps_its_ridge(void **state)
{
    mesh roof = sheet(8, *state);
    for (local_index v = 0; v < roof.vertex_count; v++)
        roof.vertices[v].position[2] = -fabs(roof.vertices[v].position[0] - 4);
    const mesh result = simplified(&roof, 4, *state);
    assert_int_equal(result.vertex_count, 6);
    for (const vertex *at = result.vertices; at < result.vertices + 6; at++) {
        assert_near(remainder(at->position[0], 4), 0, 0.01);
        assert_near(at->position[2], -fabs(at->position[0] - 4), 0.01);
    }
}

static void a_quadric_of_nothing_still_collapses(void **state)
{
    mesh spot = ring(8, *state);
    for (local_index v = 0; v < spot.vertex_count; v++)
        place_vertex(&spot, v, 1, 2, 3);
    const mesh result = simplified(&spot, 40, *state);
    assert_int_equal(result.face_count, 40);
    for (local_index v = 0; v < result.vertex_count; v++)
        assert_memory_equal(result.vertices[v].position, spot.vertices->position, 3 * sizeof(double));
}

/* A regular ring with as many faces, and its corners on the surface, is 12% smaller. */
static void the_volume_is_kept(void **state)
{
    const mesh source = ring(40, *state), result = simplified(&source, 200, *state);
    assert_near(volume_of(&result) / volume_of(&source), 1, 0.04);
}

static void three_pages_keep_their_spine(void **state)
{
    static const double points[][3] = {{0, 0, 0}, {0, 0, 1}, {0, 0, 2}, {1, 0, 1}, {0, 1, 1}, {-1, -1, 1}};
    static const local_index faces[][3] = {{0, 1, 3}, {1, 2, 3}, {0, 1, 4}, {1, 2, 4}, {0, 1, 5}, {1, 2, 5}};
    const mesh book = SHAPE(points, faces, *state), result = simplified(&book, 0, *state);
    assert_int_equal(result.face_count, 3);
    assert_int_equal(validity_of(&result, *state).nonmanifold_edges, 1);
}

static void solids_that_touch_at_a_vertex_both_stay(void **state)
{
    static const double points[][3] = {{0, 0, 0},  {1, 0, 0},  {0, 1, 0},  {0, 0, 1},
                                       {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}, {0.4, 0.4, 0.4}};
    static const local_index faces[][3] = {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 7}, {2, 3, 7},
                                           {3, 1, 7}, {0, 4, 5}, {0, 6, 4}, {0, 5, 6}, {4, 6, 5}};
    const mesh pair = SHAPE(points, faces, *state);
    assert_int_equal(simplified(&pair, 0, *state).face_count, 8);
}

static void faces_without_area_go_first(void **state)
{
    mesh source = ring(8, *state);
    const double *twin = source.vertices[9].position;
    place_vertex(&source, 10, twin[0], twin[1], twin[2]);
    const mesh result = simplified(&source, source.face_count - 2, *state);
    assert_int_equal(validity_of(&source, *state).degenerate_faces, 2);
    assert_int_equal(validity_of(&result, *state).degenerate_faces, 0);
}

static void a_plane_stops_on_any_target(void **state)
{
    const mesh source = sheet(6, *state);
    for (uint32_t target = 2; target <= source.face_count; target++) {
        const mesh result = simplified(&source, target, *state);
        assert_in_range(result.face_count, target, target + 1);
        assert_near(area_of(&result), 36, 0.01);
    }
}

static void a_plane_coarsens_evenly(void **state)
{
    const mesh source = sheet(60, *state);
    for (qem_pass_kind pass_kind = QEM_MATCHING; pass_kind <= QEM_ACCURATE; pass_kind++) {
        qem_options options = qem_defaults();
        options.pass_kind = pass_kind;
        const mesh result = simplified_with(&source, options, 720, *state);
        assert_in_range(result.face_count, 720, pass_kind == QEM_MATCHING ? 3600 : 721);
        for (uint32_t face = 0; face < result.face_count; face++)
            assert_true(area_from_above(&result, face) < 6 * 3600.0 / result.face_count);
    }
}

/* The limit is what a round gets where matching cannot reach its aim. */
static void matching_keeps_an_outline_under_any_limit(void **state)
{
    mesh source = sheet(40, *state);
    for (local_index v = 0; v < source.vertex_count; v++) {
        const double *at = source.vertices[v].position;
        place_vertex(&source, v, at[0], at[1] + 2 * ((int)at[0] % 2), 0); /* two sides become saws */
    }
    qem_options options = qem_defaults();
    options.pass_kind = QEM_MATCHING;
    options.limit = NO_COST_LIMIT - 1;
    const mesh result = simplified_with(&source, options, 800, *state);
    distance_bound bound;
    assert_true(bound_distance(&source, &result, &(bound_options){0}, *state, &bound));
    assert_true(bound.distance < 0.1);
    assert_in_range(result.face_count, 800, 801);
}

static void moved_vertices_snap_to_the_grid(void **state)
{
    qem_options options = qem_defaults();
    options.grid = 0x1p-6;
    mesh source = ring(24, *state);
    for (local_index v = 0; v < source.vertex_count; v++)
        for (double *at = source.vertices[v].position; at < source.vertices[v].position + 3; at++)
            *at = *at - remainder(*at, options.grid);
    mesh result = simplified_with(&source, options, 200, *state);
    assert_true(result.face_count == 200 && qem_fit(&result, &source, &options, 2, *state));
    for (local_index v = 0; v < result.vertex_count; v++)
        for (int axis = 0; axis < 3; axis++)
            assert_true(remainder(result.vertices[v].position[axis], options.grid) == 0);
}

static void costs_are_in_model_units_and_obey_the_limit(void **state)
{
    mesh source = ring(12, *state);
    qem_options options = qem_defaults();
    cost_level plain[4], doubled[4];
    assert_int_equal(qem_cost_quantiles(&source, &options, plain, 4, *state), 3 * 144);
    options.limit = plain[0];
    assert_int_equal(simplified_with(&source, options, 0, *state).face_count, 288);
    options.limit = plain[2];
    assert_in_range(simplified_with(&source, options, 0, *state).face_count, 144, 280);
    for (local_index v = 0; v < source.vertex_count; v++)
        for (int axis = 0; axis < 3; axis++)
            source.vertices[v].position[axis] *= 2;
    qem_cost_quantiles(&source, &options, doubled, 4, *state);
    for (int i = 0; i < 4; i++)
        assert_int_equal(doubled[i] - plain[i], 6 * LEVELS_PER_DOUBLING);
}

static void the_fit_moves_all_but_locked_vertices_to_the_dense_level(void **state)
{
    const mesh dense = sheet(32, *state);
    mesh coarse = sheet(8, *state);
    for (local_index v = 0; v < coarse.vertex_count; v++)
        place_vertex(&coarse, v, 4 * coarse.vertices[v].position[0], 4 * coarse.vertices[v].position[1],
                     0.25);
    lock_first(&coarse, 9);
    const qem_options options = qem_defaults();
    assert_true(qem_fit(&coarse, &dense, &options, 2, *state));
    for (local_index v = 0; v < coarse.vertex_count; v++)
        assert_near(coarse.vertices[v].position[2], v < 9 ? 0.25 : 0, v < 9 ? 0 : 0.12);
    assert_near(area_of(&coarse), 1024, 1);
}

static void a_band_fits_only_the_points_that_were_left_unfitted(void **state)
{
    mesh dense = sheet(64, *state), coarse = sheet(16, *state);
    for (local_index v = 0; v < coarse.vertex_count; v++) {
        vertex *at = &coarse.vertices[v];
        place_vertex(&coarse, v, 4 * at->position[0], 4 * at->position[1], at->position[0] == 8 ? 0.25 : 0);
        at->tag |= at->position[0] == 32 ? VERTEX_UNFITTED : 0;
    }
    coarse.vertices[0].position[2] = 0.25;
    band *band = band_extract(&coarse, false, *state);
    band_filter(band, &dense);
    assert_in_range(dense.face_count, 2 * 8 * 64, 2 * 12 * 64);
    const qem_options options = qem_defaults();
    assert_true(qem_fit(&band->mesh, &dense, &options, 0, *state));
    band_apply(band);
    assert_near(coarse.vertices[0].position[2], 0.25, 0);
    for (const vertex *at = coarse.vertices + 1; at < coarse.vertices + coarse.vertex_count; at++) {
        assert_false(at->tag & VERTEX_UNFITTED);
        assert_near(at->position[2], 0, at->position[1] == 0 || at->position[1] == 64 ? 0.2 : 0.05);
    }
}

/* One of the two ridges runs across the square's diagonal, which cuts 0.2 into it. */
/* Two sheets that face up, the second a little above the first. */
static mesh step_over_floor(uint32_t side, double width, arena *arena)
{
    const mesh one = sheet(side, arena);
    mesh both;
    assert_true(mesh_allocate(&both, one.layout, 2 * one.vertex_count, 2 * one.face_count, arena));
    for (local_index v = 0; v < both.vertex_count; v++) {
        const double *at = one.vertices[v % one.vertex_count].position;
        both.vertices[v] = (vertex){{at[0] * width, at[1] * width, v < one.vertex_count ? 0 : 0.125}, v};
    }
    for (uint32_t corner = 0, half = 3 * one.face_count; corner < 2 * half; corner++)
        both.corners[corner] = one.corners[corner % half] + corner / half * one.vertex_count;
    return both;
}

static void a_band_is_not_drawn_to_a_surface_beside_it(void **state)
{
    mesh coarse = step_over_floor(8, 1, *state), dense = step_over_floor(32, 0.25, *state);
    const local_index middle = 4 * 9 + 4;
    coarse.vertices[middle].tag |= VERTEX_UNFITTED;
    coarse.vertices[middle].position[2] = -0.03125;
    band *band = band_extract(&coarse, false, *state);
    band_filter(band, &dense);
    const qem_options options = qem_defaults();
    assert_true(qem_fit(&band->mesh, &dense, &options, 0, *state));
    band_apply(band);
    assert_near(coarse.vertices[middle].position[2], 0, 0.002);
}

/* As where the upper sheet's own faces are in another cluster. */
static void a_few_stray_samples_hardly_move_the_fit(void **state)
{
    mesh coarse = sheet(32, *state), dense = step_over_floor(64, 0.5, *state);
    const uint32_t floor = dense.face_count / 2, strays = 8;
    memmove(dense.corners + 3 * floor, dense.corners + 3 * (floor + 2 * (32 * 64 + 30)),
            3 * strays * sizeof(local_index));
    dense.face_count = floor + strays;
    const qem_options options = qem_defaults();
    assert_true(qem_fit(&coarse, &dense, &options, 0, *state));
    for (local_index v = 0; v < coarse.vertex_count; v++)
        assert_near(coarse.vertices[v].position[2], 0, 0.01);
}

static void the_fit_flips_an_edge_toward_the_dense_level(void **state)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        mesh shapes[2] = {sheet(16, *state), sheet(1, *state)};
        for (int i = 0; i < 2; i++) {
            for (local_index v = 0; v < shapes[i].vertex_count; v++) {
                const double *at = shapes[i].vertices[v].position, side = i ? 1 : 16;
                const double x = at[0] / side - 0.5, y = at[1] / side - 0.5;
                place_vertex(&shapes[i], v, x, y, -0.2 * fabs(x + sign * y));
            }
        }
        const qem_options options = qem_defaults();
        distance_bound bound;
        assert_true(qem_fit(&shapes[1], &shapes[0], &options, 2, *state));
        assert_true(bound_distance(&shapes[0], &shapes[1], &(bound_options){0}, *state, &bound));
        assert_true(bound.distance < 0.05);
    }
}

static void a_hole_of_three_edges_closes_by_default(void **state)
{
    const mesh frame = frame_around_hole(*state);
    const mesh result = simplified_with(&frame, qem_defaults(), 3, *state);
    assert_int_equal(validity_of(&result, *state).open_edges, 3);
}

static void a_ring_becomes_a_tetrahedron_by_default(void **state)
{
    const mesh source = ring(12, *state);
    qem_tally tally = {0};
    qem_options options = qem_defaults();
    options.tally = &tally;
    assert_int_equal(simplified_with(&source, options, 0, *state).face_count, 4);
    assert_true(tally.handles == 1 && tally.holes == 0 && tally.components == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_tetrahedron_stays),
        ARENA_TEST(a_lone_triangle_stays_and_so_does_a_pillow),
        ARENA_TEST(the_link_condition_spares_a_waist),
        ARENA_TEST(a_hole_of_three_edges_stays_open),
        ARENA_TEST(a_narrow_strip_is_not_pinched),
        ARENA_TEST(no_face_flips),
        ARENA_TEST(small_turns_add_up_to_no_fold),
        ARENA_TEST(no_edge_appears_between_locked_vertices),
        ARENA_TEST(open_borders_can_be_locked),
        ARENA_TEST(an_open_boundary_keeps_its_area),
        ARENA_TEST(a_roof_keeps_its_ridge),
        ARENA_TEST(a_quadric_of_nothing_still_collapses),
        ARENA_TEST(the_volume_is_kept),
        ARENA_TEST(three_pages_keep_their_spine),
        ARENA_TEST(solids_that_touch_at_a_vertex_both_stay),
        ARENA_TEST(faces_without_area_go_first),
        ARENA_TEST(a_plane_stops_on_any_target),
        ARENA_TEST(a_plane_coarsens_evenly),
        ARENA_TEST(matching_keeps_an_outline_under_any_limit),
        ARENA_TEST(moved_vertices_snap_to_the_grid),
        ARENA_TEST(costs_are_in_model_units_and_obey_the_limit),
        ARENA_TEST(the_fit_moves_all_but_locked_vertices_to_the_dense_level),
        ARENA_TEST(a_band_fits_only_the_points_that_were_left_unfitted),
        ARENA_TEST(a_band_is_not_drawn_to_a_surface_beside_it),
        ARENA_TEST(a_few_stray_samples_hardly_move_the_fit),
        ARENA_TEST(the_fit_flips_an_edge_toward_the_dense_level),
        ARENA_TEST(a_hole_of_three_edges_closes_by_default),
        ARENA_TEST(a_ring_becomes_a_tetrahedron_by_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
