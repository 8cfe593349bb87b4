/* The runtime against brute force, on real hierarchies, with seeded cameras, budgets and resident sets. */
#include "cut/format.h"
#include "mesh/hash.h"
#include <cglm/cglm.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <whittle/hierarchy.h>

#include <cmocka.h>

enum {
    LIMIT = WHITTLE_CUT_CLUSTER_LIMIT,
    MOST = 1 << 17,
    MOST_PAGES = 512,
    MOST_CLUSTERS = 8192,
    TRIALS = 40
};

typedef enum shape { CLOSED, OPEN, TEXTURED, ISLANDS } shape;

typedef struct model {
    shape shape;
    char *file;
    whittle_hierarchy *all, *some; /* with every page resident, and with those that a test adds */
    const whittle_cut_info *info;
    whittle_cut_page pages[MOST_PAGES];
    uint64_t seed;
} model;

static double draw(model *model, double least, double most)
{
    return least + (most - least) * (double)(hash_mix(++model->seed) >> 11) * 0x1p-53;
}

typedef struct arrays {
    float positions[MOST][3], texcoords[MOST][2];
    uint32_t indices[MOST][3];
    uint32_t vertex_count, triangle_count;
} arrays;

/* A square of `side` quads from cell (column, row) of `cells` round a torus, or on the unit square. */
static void add_sheet(arrays *mesh, int side, int column, int row, int cells, const float place[4], bool flat)
{
    const uint32_t first = mesh->vertex_count, step = (uint32_t)side + 1;
    for (int j = 0; j <= side; j++) {
        for (int i = 0; i <= side; i++) {
            const int period = flat ? cells + 1 : cells;
            const float s = (float)((column + i) % period) / (float)cells,
                        t = (float)((row + j) % period) / (float)cells;
            const float u = 2 * GLM_PIf * s, v = 2 * GLM_PIf * t, bump = 0.03f * sinf(7 * u) * cosf(5 * v);
            const float reach = 1 + (0.4f + bump) * cosf(v);
            const vec3 ring = {reach * cosf(u), reach * sinf(u), (0.4f + bump) * sinf(v)},
                       sheet = {s, t, bump};
            for (int axis = 0; axis < 3; axis++)
                mesh->positions[mesh->vertex_count][axis] =
                    place[axis] + place[3] * (flat ? sheet : ring)[axis];
            memcpy(mesh->texcoords[mesh->vertex_count++],
                   (vec2){(float)i / (float)side, (float)j / (float)side}, sizeof(vec2));
            const uint32_t a = first + (uint32_t)j * step + (uint32_t)i;
            if (i == side || j == side)
                continue;
            memcpy(mesh->indices[mesh->triangle_count],
                   (uint32_t[6]){a, a + 1, a + step + 1, a, a + step + 1, a + step}, sizeof(uint32_t[6]));
            mesh->triangle_count += 2;
        }
    }
}

static void build(model *model, const char *path)
{
    arrays *mesh = calloc(1, sizeof *mesh);
    const float home[4] = {0, 0, 0, 1};
    if (model->shape == CLOSED || model->shape == OPEN)
        add_sheet(mesh, 190, 0, 0, 190, home, model->shape == OPEN);
    for (int chart = 0; model->shape == TEXTURED && chart < 64; chart++)
        add_sheet(mesh, 20, chart % 8 * 20, chart / 8 * 20, 160, home, false);
    for (int island = 0; model->shape == ISLANDS && island < 700; island++)
        add_sheet(mesh, 6, 0, 0, 6,
                  (float[4]){(float)draw(model, -1, 1), (float)draw(model, -1, 1), (float)draw(model, -1, 1),
                             0.02f},
                  false);
    const whittle_mesh block = {.vertex_count = mesh->vertex_count,
                                .triangle_count = mesh->triangle_count,
                                .positions = mesh->positions[0],
                                .indices = mesh->indices[0],
                                .texcoords = model->shape == TEXTURED ? mesh->texcoords[0] : NULL};
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    whittle_hierarchy_report report;
    assert_int_equal(whittle_hierarchy_mesh(NULL, &block, path, &options, &report), WHITTLE_OK);
    free(mesh);
    FILE *file = fopen(path, "rb");
    model->file = calloc(1, report.bytes + WHITTLE_CUT_HEAD_LIMIT);
    assert_int_equal(fread(model->file, 1, report.bytes, file), report.bytes);
    fclose(file);
}

static char *stream_at(const model *model, uint64_t offset)
{
    return model->file + WHITTLE_CUT_FILE_OFFSET + offset;
}

static void add_page(const model *model, uint32_t page)
{
    const whittle_cut_range range = model->pages[page].range;
    assert_int_equal(whittle_cut_add_page(model->some, stream_at(model, range.offset), range.size, NULL),
                     WHITTLE_CUT_OK);
}

static int open_model(void **state, shape shape)
{
    model *model = *state = calloc(1, sizeof *model);
    model->shape = shape;
    char path[] = "/tmp/whittle-test-XXXXXX.h5";
    close(mkstemps(path, 3));
    build(model, path);
    unlink(path);
    assert_int_equal(whittle_cut_open(stream_at(model, 0), WHITTLE_CUT_HEAD_LIMIT, &model->all),
                     WHITTLE_CUT_OK);
    assert_int_equal(whittle_cut_open(stream_at(model, 0), WHITTLE_CUT_HEAD_LIMIT, &model->some),
                     WHITTLE_CUT_OK);
    model->info = whittle_cut_describe(model->all);
    assert_in_range(model->info->page_count, 16, MOST_PAGES);
    uint64_t offset = ((head_record *)stream_at(model, 0))->head_size;
    for (uint32_t page = 0; page < model->info->page_count; offset += model->pages[page++].range.size) {
        assert_int_equal(whittle_cut_add_page(model->all, stream_at(model, offset),
                                              model->info->size - offset, &model->pages[page]),
                         WHITTLE_CUT_OK);
        assert_true(model->pages[page].number == page && model->pages[page].usable);
    }
    return 0;
}

static int close_model(void **state)
{
    model *model = *state;
    whittle_cut_close(model->all);
    whittle_cut_close(model->some);
    free(model->file);
    free(model);
    return 0;
}

typedef struct selection {
    whittle_cut cut;
    whittle_cut_choice clusters[MOST_CLUSTERS];
    whittle_cut_request wanted[MOST_PAGES];
    uint32_t used[MOST_PAGES];
    bool chosen[MOST_PAGES][LIMIT];
} selection;

static void select_cut(const whittle_hierarchy *hierarchy, const whittle_cut_query *query, selection *result)
{
    memset(result->chosen, 0, sizeof result->chosen);
    result->cut = (whittle_cut){result->clusters,
                                result->wanted,
                                result->used,
                                .cluster_capacity = MOST_CLUSTERS,
                                .wanted_capacity = MOST_PAGES,
                                .used_capacity = MOST_PAGES};
    assert_int_equal(whittle_cut_select(hierarchy, query, &result->cut), WHITTLE_CUT_OK);
    for (const whittle_cut_choice *at = result->clusters; at < result->clusters + result->cut.cluster_count;
         at++) {
        assert_false(result->chosen[at->page][at->cluster]);
        result->chosen[at->page][at->cluster] = true;
    }
}

typedef struct camera {
    whittle_cut_query query;
    whittle_frustum frustum;
    mat4 view_projection; /* from the eye */
    whittle_depth_range depth;
    double scale;
} camera;

static void to_world(const camera *camera, const double model_point[3], vec3 from_eye)
{
    const double *m = camera->query.transform;
    for (int row = 0; row < 3; row++)
        from_eye[row] = (float)(m[row] * model_point[0] + m[4 + row] * model_point[1] +
                                m[8 + row] * model_point[2] + m[12 + row] - camera->query.eye[row]);
}

/* The instance is turned, scaled and far from the origin. `warped` also shears it. */
static void draw_camera(model *model, bool warped, camera *camera)
{
    vec3 axis, sight;
    mat4 turn, view, projection;
    camera->query = whittle_cut_defaults();
    camera->scale = exp2(draw(model, -3, 3));
    for (int i = 0; i < 3; i++)
        axis[i] = (float)draw(model, -1, 1);
    glm_rotate_make(turn, (float)draw(model, 0, 6), axis);
    const double distance = exp2(draw(model, -1, 4));
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            camera->query.transform[4 * column + row] =
                camera->scale * (turn[column][row] + warped * draw(model, -0.2, 0.2));
        const double offset = distance * draw(model, -1, 1);
        camera->query.transform[12 + row] = draw(model, -5e6, 5e6);
        camera->query.eye[row] = camera->query.transform[12 + row] + camera->scale * offset;
        sight[row] = (float)(draw(model, -1, 1) - offset);
    }
    const float near = (float)(camera->scale * distance / 4), far = 6 * near,
                field = (float)draw(model, 0.1, 1.5);
    glm_look(GLM_VEC3_ZERO, sight, GLM_YUP, view);
    glm_perspective(field, 1.5f, near, far, projection);
    camera->depth = draw(model, 0, 1) < 0.5 ? WHITTLE_DEPTH_MINUS_ONE_TO_ONE : WHITTLE_DEPTH_ZERO_TO_ONE;
    if (camera->depth == WHITTLE_DEPTH_ZERO_TO_ONE) { /* reversed, with no far plane */
        projection[2][2] = 0;
        projection[3][2] = near;
    }
    glm_mat4_mul(projection, view, camera->view_projection);
    camera->frustum =
        whittle_frustum_from_matrix((float *)camera->view_projection, camera->query.eye, camera->depth);
    camera->query.projection_scale = draw(model, 0, 1) < 0.8 ? 300 : 0;
    camera->query.max_error =
        exp2(draw(model, -3, 4)) * (camera->query.projection_scale > 0 ? 1 : camera->scale / 200);
}

static double error_shown(const model *model, const camera *camera, const whittle_cut_bounds *bounds,
                          double visual_error)
{
    vec3 offset;
    to_world(camera, bounds->center, offset);
    const double distance = fmax(glm_vec3_norm(offset) / camera->scale - bounds->radius, model->info->grid);
    return (camera->query.geometry_only ? bounds->error : visual_error) *
           (camera->query.projection_scale > 0 ? camera->query.projection_scale / distance : camera->scale);
}

/* The rule of the specification, applied to every meshlet. */
static void assert_is_brute_force(const model *model, const camera *camera, const bool *resident,
                                  const selection *got)
{
    bool usable[MOST_PAGES];
    memcpy(usable, resident, sizeof usable);
    whittle_cut_cluster cluster;
    for (uint32_t page = 0; page < model->info->page_count; page++)
        for (uint32_t i = 0; whittle_cut_describe_cluster(model->all, page, i, &cluster); i++)
            if (cluster.finer_page != WHITTLE_CUT_NO_PAGE)
                usable[cluster.finer_page] &= usable[page];
    for (uint32_t page = 0; page < model->info->page_count; page++) {
        for (uint32_t i = 0; whittle_cut_describe_cluster(model->all, page, i, &cluster); i++) {
            const bool refined =
                cluster.finer_page != WHITTLE_CUT_NO_PAGE && usable[cluster.finer_page] &&
                error_shown(model, camera, &cluster.own, cluster.own_visual_error) > camera->query.max_error;
            assert_int_equal(got->chosen[page][i],
                             usable[page] && !refined &&
                                 error_shown(model, camera, &cluster.parent, cluster.parent_visual_error) >
                                     camera->query.max_error);
        }
    }
}

typedef struct triangles {
    uint32_t count;
    double corners[LIMIT][3][3];
} triangles;

static void decode(const model *model, whittle_cut_choice choice, triangles *decoded)
{
    whittle_cut_cluster cluster;
    int32_t positions[LIMIT][3];
    uint8_t corners[LIMIT][3];
    assert_true(whittle_cut_describe_cluster(model->all, choice.page, choice.cluster, &cluster));
    assert_int_equal(
        whittle_cut_decode(model->all, choice.page, choice.cluster, positions[0], NULL, corners[0]),
        WHITTLE_CUT_OK);
    decoded->count = cluster.triangle_count;
    for (uint32_t face = 0; face < decoded->count; face++)
        for (int corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                decoded->corners[face][corner][axis] =
                    model->info->origin[axis] + model->info->grid * positions[corners[face][corner]][axis];
}

static uint64_t point_key(const double point[3])
{
    uint64_t bits[3];
    memcpy(bits, point, sizeof bits);
    return hash_mix(hash_mix(hash_mix(bits[0]) + bits[1]) + bits[2]);
}

static bool is_near_boundary(const double point[3], double error)
{
    return fmax(fabs(point[0] - 0.5), fabs(point[1] - 0.5)) > 0.5 - error;
}

/* Each edge is walked as often one way as the other, but at the boundary. The sheet covers the square once.
 */
static void assert_has_no_crack_or_overlap(const model *model, const selection *got)
{
    double error = 0, area = 0;
    for (uint32_t i = 0; i < got->cut.cluster_count; i++) {
        whittle_cut_cluster cluster;
        whittle_cut_describe_cluster(model->all, got->clusters[i].page, got->clusters[i].cluster, &cluster);
        error = fmax(error, cluster.own.error);
    }
    uint64_t balance = 0;
    for (uint32_t i = 0; i < got->cut.cluster_count; i++) {
        triangles decoded;
        decode(model, got->clusters[i], &decoded);
        for (uint32_t edge = 0; edge < 3 * decoded.count; edge++) {
            const double *a = decoded.corners[edge / 3][edge % 3],
                         *b = decoded.corners[edge / 3][(edge + 1) % 3];
            area += (a[0] * b[1] - a[1] * b[0]) / 2;
            if (model->shape != OPEN || !is_near_boundary(a, error) || !is_near_boundary(b, error))
                balance +=
                    hash_mix(point_key(a) + 3 * point_key(b)) - hash_mix(point_key(b) + 3 * point_key(a));
        }
    }
    assert_int_equal(balance, 0);
    assert_true(model->shape != OPEN || fabs(area - 1) <= 4 * error);
}

static selection first, second;

static void cuts_of_any_resident_set_are_valid(void **state)
{
    model *model = *state;
    bool resident[MOST_PAGES] = {true};
    add_page(model, 0);
    for (int trial = 0; trial < TRIALS; trial++) {
        const double share = draw(model, 0.7, 1.1);
        for (uint32_t page = model->info->page_count - 1; page > 0; page--) {
            resident[page] = draw(model, 0, 1) < share + (page < 6 ? 0.15 : 0);
            resident[page] ? add_page(model, page) : whittle_cut_remove_page(model->some, page);
        }
        camera camera;
        draw_camera(model, false, &camera);
        camera.query.geometry_only = trial % 2 == 1;
        select_cut(model->some, &camera.query, &first);
        assert_is_brute_force(model, &camera, resident, &first);
        assert_has_no_crack_or_overlap(model, &first);
    }
}

static void budgets_get_the_finest_cut_that_fits(void **state)
{
    model *model = *state;
    for (int trial = 0; trial < TRIALS; trial++) {
        camera camera;
        draw_camera(model, false, &camera);
        const uint64_t budget = camera.query.max_triangles = (uint64_t)exp2(draw(model, 7, 15));
        camera.query.max_error = 0;
        select_cut(model->all, &camera.query, &first);
        assert_true(first.cut.counts.triangles <= budget);
        assert_has_no_crack_or_overlap(model, &first);
        camera.query.max_triangles = 0;
        camera.query.max_error = first.cut.error;
        select_cut(model->all, &camera.query, &second);
        assert_memory_equal(first.chosen, second.chosen, sizeof first.chosen);
        camera.query.max_error = nextafter(first.cut.error, 0);
        select_cut(model->all, &camera.query, &second);
        assert_true(second.cut.counts.triangles > budget);
    }
}

static bool is_visible(const camera *camera, double corners[3][3])
{
    vec3 world[3], normal;
    bool inside = false;
    for (int corner = 0; corner < 3; corner++) {
        vec4 clip;
        to_world(camera, corners[corner], world[corner]);
        glm_mat4_mulv((vec4 *)camera->view_projection,
                      (vec4){world[corner][0], world[corner][1], world[corner][2], 1}, clip);
        const float w = 0.9999f * clip[3];
        inside |= fabsf(clip[0]) < w && fabsf(clip[1]) < w && clip[2] < w &&
                  clip[2] > (camera->depth == WHITTLE_DEPTH_ZERO_TO_ONE ? 0 : -w);
    }
    glm_vec3_sub(world[1], world[0], world[1]);
    glm_vec3_sub(world[2], world[0], world[2]);
    glm_vec3_cross(world[1], world[2], normal);
    return inside && glm_vec3_dot(normal, world[0]) < 0;
}

static void culling_drops_no_visible_triangle(void **state)
{
    model *model = *state;
    uint64_t by_group = 0, by_sphere = 0, by_box = 0, by_cone = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        camera camera;
        draw_camera(model, trial % 2, &camera);
        select_cut(model->all, &camera.query, &first);
        camera.query.frustum = &camera.frustum;
        camera.query.cull_backfaces = true;
        select_cut(model->all, &camera.query, &second);
        uint32_t kept = 0;
        for (const whittle_cut_choice *at = first.clusters; at < first.clusters + first.cut.cluster_count;
             at++) {
            triangles decoded = {0};
            if (second.chosen[at->page][at->cluster])
                kept++;
            else
                decode(model, *at, &decoded);
            for (uint32_t face = 0; face < decoded.count; face++)
                assert_false(is_visible(&camera, decoded.corners[face]));
        }
        const whittle_cut_counts *counts = &second.cut.counts;
        assert_int_equal(kept, second.cut.cluster_count);
        assert_int_equal(counts->tested_clusters,
                         kept + counts->culled_by_sphere + counts->culled_by_box + counts->culled_by_cone);
        by_group += counts->groups_culled_by_sphere + counts->groups_culled_by_box;
        by_sphere += counts->culled_by_sphere;
        by_box += counts->culled_by_box;
        by_cone += counts->culled_by_cone;
    }
    assert_true(by_group && by_sphere && by_box && (by_cone || model->shape == ISLANDS));
}

static void streaming_ends_at_the_full_cut(void **state)
{
    model *model = *state;
    for (int trial = 0; trial < TRIALS; trial++) {
        camera camera;
        draw_camera(model, trial % 2, &camera);
        camera.query.frustum = &camera.frustum;
        camera.query.max_triangles = trial % 3 ? 0 : 5000;
        whittle_cut_remove_page(model->some, (uint32_t)draw(model, 0, 10));
        for (select_cut(model->some, &camera.query, &first); first.cut.wanted_count;
             select_cut(model->some, &camera.query, &first)) {
            for (uint32_t i = 1; i < first.cut.wanted_count; i++)
                assert_true(first.wanted[i - 1].priority >= first.wanted[i].priority);
            whittle_cut_request best[2];
            whittle_cut few = {.wanted = best, .wanted_capacity = 2};
            whittle_cut_select(model->some, &camera.query, &few);
            assert_true(few.wanted_count == first.cut.wanted_count && best[0].page == first.wanted[0].page);
            assert_memory_equal(&best[0].range, &model->pages[best[0].page].range, sizeof(whittle_cut_range));
            add_page(model, best[0].page);
        }
        select_cut(model->all, &camera.query, &second);
        assert_memory_equal(first.chosen, second.chosen, sizeof first.chosen);

        for (uint32_t page = 0; page < model->info->page_count; page++) /* the used pages suffice */
            whittle_cut_remove_page(model->some, page);
        for (uint32_t i = 0; i < first.cut.used_count; i++)
            add_page(model, first.used[i]);
        select_cut(model->some, &camera.query, &first);
        assert_true(camera.query.max_triangles || !memcmp(first.chosen, second.chosen, sizeof first.chosen));
    }
}

/* Damage fails the checksum. With the checksum mended, it still must not lead outside the page. */
static void damaged_pages_are_refused_or_harmless(void **state)
{
    model *model = *state;
    for (uint32_t page = 0; page < model->info->page_count; page++)
        add_page(model, page);
    for (int trial = 0; trial < 50 * TRIALS; trial++) {
        const whittle_cut_page *original = &model->pages[(int)draw(model, 0, 8)];
        const size_t size = original->range.size;
        page_record *copy = memcpy(malloc(size), stream_at(model, original->range.offset), size);
        ((uint8_t *)copy)[(size_t)draw(model, 0, trial % 2 ? 400 : (double)size) % size] ^=
            (uint8_t)draw(model, 1, 256);
        assert_int_equal(whittle_cut_add_page(model->some, copy, size, NULL), WHITTLE_CUT_DAMAGED);
        if (copy->group.size == size)
            copy->checksum = page_checksum(copy);
        whittle_cut_page added;
        if (whittle_cut_add_page(model->some, copy, size, &added) == WHITTLE_CUT_OK) {
            int32_t positions[3 * LIMIT];
            whittle_cut_word rows[2 * LIMIT];
            uint8_t corners[3 * LIMIT];
            for (uint32_t i = 0; i < added.cluster_count; i++)
                assert_int_not_equal(
                    whittle_cut_decode(model->some, added.number, i, positions, rows, corners),
                    WHITTLE_CUT_MISUSE);
            const whittle_cut_query query = whittle_cut_defaults();
            whittle_cut cut = {0};
            assert_int_equal(whittle_cut_select(model->some, &query, &cut), WHITTLE_CUT_OK);
            add_page(model, added.number);
        }
        free(copy);
    }
}

static shape next_shape;

static int open_next_model(void **state)
{
    return open_model(state, next_shape);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cuts_of_any_resident_set_are_valid),
                                       cmocka_unit_test(budgets_get_the_finest_cut_that_fits),
                                       cmocka_unit_test(culling_drops_no_visible_triangle),
                                       cmocka_unit_test(streaming_ends_at_the_full_cut),
                                       cmocka_unit_test(damaged_pages_are_refused_or_harmless)};
    const char *names[] = {"closed", "open", "textured", "islands"};
    int failed = 0;
    for (next_shape = CLOSED; next_shape <= ISLANDS; next_shape++)
        failed += cmocka_run_group_tests_name(names[next_shape], tests, open_next_model, close_model);
    return failed;
}
