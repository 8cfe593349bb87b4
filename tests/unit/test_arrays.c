/* Named arrays, source vertices, and arrays in place of files. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <whittle/whittle.h>

#include <cmocka.h>

enum { SIDE = 40, ROW = SIDE + 1, VERTICES = ROW * ROW, TRIANGLES = 2 * SIDE * SIDE };
enum { ARRAY_SIDE, ARRAY_VELOCITY, ARRAY_FLUX, ARRAY_OWNER, ARRAY_COUNT };

static struct {
    float positions[VERTICES][3], colors[VERTICES][4], depth[VERTICES], flux[TRIANGLES];
    double velocity[VERTICES][2];
    int64_t owner[VERTICES];
    int16_t side[TRIANGLES][2];
    uint64_t indices[TRIANGLES][3];
    whittle_array arrays[ARRAY_COUNT];
} data;

/* A rippled unit square. Its fields are linear, and its faces' labels change at x = 0.5. */
static whittle_mesh sheet(void)
{
    size_t face = 0;
    for (uint32_t v = 0; v < VERTICES; v++) {
        const uint32_t column = v % ROW, row = v / ROW;
        const float x = (float)column / SIDE, y = (float)row / SIDE;
        memcpy(data.positions[v], (float[]){x, y, 0.02f * sinf(9 * x) * cosf(7 * y)}, sizeof *data.positions);
        memcpy(data.colors[v], (float[]){0, 0, 0, y}, sizeof *data.colors);
        memcpy(data.velocity[v], (double[]){-y, x}, sizeof *data.velocity);
        data.depth[v] = 3 * x;
        data.owner[v] = -70000;
        for (uint32_t half = 0; half < 2 && column < SIDE && row < SIDE; half++, face++) {
            memcpy(data.indices[face], (uint64_t[]){v, v + 1 + half * ROW, v + ROW + 1 - half},
                   sizeof *data.indices);
            memcpy(data.side[face], (int16_t[]){column < SIDE / 2 ? -1 : 300, 9}, sizeof *data.side);
            data.flux[face] = column < SIDE / 2 ? 2 : 4;
        }
    }
    data.arrays[ARRAY_SIDE] = (whittle_array){"side", data.side, WHITTLE_INT16, 2, .per_face = true};
    data.arrays[ARRAY_VELOCITY] =
        (whittle_array){"velocity", data.velocity, WHITTLE_FLOAT64, .components = 2};
    data.arrays[ARRAY_FLUX] = (whittle_array){"flux", data.flux, WHITTLE_FLOAT32, 1, .per_face = true};
    data.arrays[ARRAY_OWNER] = (whittle_array){"owner", data.owner, WHITTLE_INT64, .components = 1};
    static const char *const names[] = {"depth"};
    return (whittle_mesh){VERTICES,
                          TRIANGLES,
                          data.positions[0],
                          .colors = data.colors[0],
                          .fields = data.depth,
                          .field_count = 1,
                          .field_names = names,
                          .arrays = data.arrays,
                          .array_count = ARRAY_COUNT,
                          .long_indices = data.indices[0],
                          .has_alpha = true};
}

static whittle_status simplify(const whittle_mesh *mesh, whittle_mesh *result,
                               whittle_simplify_report *report)
{
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_ratio = 0.2;
    return whittle_simplify_mesh(&(whittle_job){.threads = 2}, mesh, &options, result, report);
}

static void named_arrays_keep_their_order_types_and_meaning(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), small;
    assert_int_equal(simplify(&mesh, &small, NULL), WHITTLE_OK);
    assert_true(small.array_count == ARRAY_COUNT && small.field_count == 1 && small.has_alpha &&
                !small.source_vertices);
    for (int i = 0; i < ARRAY_COUNT; i++) {
        const whittle_array *given = &mesh.arrays[i], *got = &small.arrays[i];
        assert_string_equal(got->name, given->name);
        assert_true(got->type == given->type && got->components == given->components &&
                    got->per_face == given->per_face);
    }
    for (size_t v = 0; v < small.vertex_count; v++) {
        const double x = small.positions[3 * v], y = small.positions[3 * v + 1];
        const double *velocity = (const double *)small.arrays[ARRAY_VELOCITY].values + 2 * v;
        assert_true(fabs(velocity[0] + y) < 0.01 && fabs(velocity[1] - x) < 0.01);
        assert_true(fabs(small.fields[v] - 3 * x) < 0.03 && fabs(small.colors[4 * v + 3] - y) < 0.01);
        assert_true(((const int64_t *)small.arrays[ARRAY_OWNER].values)[v] == -70000);
    }
    for (size_t face = 0; face < small.triangle_count; face++) {
        float x = 0;
        for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
            x += small.positions[3 * (size_t)small.indices[corner]] / 3;
        const int16_t *side = (const int16_t *)small.arrays[ARRAY_SIDE].values + 2 * face;
        assert_true(side[0] == (x < 0.5f ? -1 : 300) && side[1] == 9);
        assert_true(fabsf(((const float *)small.arrays[ARRAY_FLUX].values)[face] - (x < 0.5f ? 2.0f : 4.0f)) <
                    0.5f);
    }
    whittle_mesh_free(&small);
}

static double distance_to(const float *point, size_t source)
{
    const float *other = data.positions[source];
    return hypotf(hypotf(point[0] - other[0], point[1] - other[1]), point[2] - other[2]);
}

static void source_vertices_are_the_nearest(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), small;
    mesh.wants_source_vertices = true;
    assert_int_equal(simplify(&mesh, &small, NULL), WHITTLE_OK);
    for (size_t v = 0; v < small.vertex_count; v++) {
        const float *point = small.positions + 3 * v;
        double least = INFINITY;
        for (size_t source = 0; source < VERTICES; source++)
            least = fmin(least, distance_to(point, source));
        assert_in_range(small.source_vertices[v], 0, VERTICES - 1);
        assert_true(distance_to(point, small.source_vertices[v]) < least + 1e-6);
    }
    whittle_mesh_free(&small);
}

static void assert_refused(whittle_array array, const char *cause)
{
    whittle_mesh mesh = sheet(), small;
    whittle_simplify_report report;
    data.arrays[ARRAY_OWNER] = array;
    assert_int_equal(simplify(&mesh, &small, &report), WHITTLE_BAD_OPTIONS);
    assert_non_null(strstr(report.outcome.message, cause));
}

static void bad_arrays_are_refused_with_the_cause(void **state)
{
    (void)state;
    assert_refused((whittle_array){"a", NULL, WHITTLE_INT8, .components = 1}, "'a' has no values");
    assert_refused((whittle_array){"a", data.owner, WHITTLE_INT8, .components = 0}, "no components");
    assert_refused((whittle_array){"a", data.owner, WHITTLE_UINT64 + 1, .components = 1}, "not in its enum");
    assert_refused((whittle_array){"a", data.owner, WHITTLE_INT8, 1, .reserved[3] = 1}, "reserved word");
    assert_refused((whittle_array){"a", data.owner, WHITTLE_INT8, .components = UINT32_MAX},
                   "attributes fit");
    const char *const taken[] = {NULL, "", "depth", "velocity", "velocity_1"};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        assert_refused((whittle_array){taken[i], data.owner, WHITTLE_INT8, .components = 1},
                       "a name of its own");
}

static void a_file_is_read_into_arrays_in_the_faces_order(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), read;
    const char *path = "arrays.ply";
    assert_int_equal(whittle_save_mesh(NULL, &mesh, path, NULL), WHITTLE_OK);
    assert_int_equal(whittle_convert_files(NULL, &(whittle_files){&path, 1, .output_meshes = &read}, NULL),
                     WHITTLE_OK);
    assert_true(read.vertex_count == VERTICES && read.triangle_count == TRIANGLES &&
                read.array_count == ARRAY_COUNT + 1);
    for (size_t face = 0; face < TRIANGLES; face++)
        assert_memory_equal(read.positions + 3 * (size_t)read.indices[3 * face + 1],
                            data.positions[data.indices[face][1]], sizeof *data.positions);
    whittle_mesh_free(&read);
    assert_int_equal(remove(path), 0);
}

static bool until_a_level_is_made(void *levels, const char *stage, double fraction)
{
    (void)stage, (void)fraction;
    return !((const whittle_mesh *)levels)->indices;
}

static void a_chain_gives_all_its_levels_or_none(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), made[2];
    const whittle_files files = {.input_mesh = &mesh, .output_meshes = made};
    whittle_simplify_options levels[] = {whittle_simplify_defaults(), whittle_simplify_defaults()};
    levels[0].target_triangles = 800;
    levels[1].target_triangles = 200;
    assert_int_equal(whittle_simplify_chain(NULL, &files, levels, 2, NULL), WHITTLE_OK);
    for (int i = 0; i < 2; i++) {
        assert_in_range(made[i].triangle_count, levels[i].target_triangles - 2, levels[i].target_triangles);
        whittle_mesh_free(&made[i]);
    }
    const whittle_job job = {.progress = until_a_level_is_made, .context = made};
    assert_int_equal(whittle_simplify_chain(&job, &files, levels, 2, NULL), WHITTLE_CANCELLED);
    assert_true(!made[0].indices && !made[0].arrays && !made[1].indices);
}

static void output_meshes_are_refused_where_they_cannot_be_filled(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), made;
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    assert_int_equal(whittle_hierarchy_files(
                         NULL, &(whittle_files){.input_mesh = &mesh, .output_meshes = &made}, &options, NULL),
                     WHITTLE_BAD_OPTIONS);
    assert_int_equal(
        whittle_convert_files(NULL, &(whittle_files){.input_mesh = &mesh, .output_meshes = &mesh}, NULL),
        WHITTLE_BAD_OPTIONS);
    assert_ptr_equal(mesh.positions, data.positions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_arrays_keep_their_order_types_and_meaning),
        cmocka_unit_test(source_vertices_are_the_nearest),
        cmocka_unit_test(bad_arrays_are_refused_with_the_cause),
        cmocka_unit_test(a_file_is_read_into_arrays_in_the_faces_order),
        cmocka_unit_test(a_chain_gives_all_its_levels_or_none),
        cmocka_unit_test(output_meshes_are_refused_where_they_cannot_be_filled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
