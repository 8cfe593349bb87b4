/* Attributes through the kernel's collapses. */
#include "qem/qem.h"
#include "shapes.h"

enum { SIDE = 8 };

/* Fills the row of a corner at (x, y), whose face is in the sheet's left half or not. */
typedef void row_filler(attribute_word *row, float x, float y, bool left);

static bool is_left(const mesh *mesh, uint32_t face)
{
    return corner_at(mesh, face, 0)[0] + corner_at(mesh, face, 1)[0] + corner_at(mesh, face, 2)[0] <
           1.5 * SIDE;
}

static const attribute_word *row_at(const mesh *mesh, uint32_t face, uint32_t corner)
{
    return mesh_row(mesh, mesh->corners[3 * face + corner]);
}

static mesh sheet_with_attribute(attribute_kind kind, uint32_t width, row_filler *fill, uint32_t target,
                                 arena *arena)
{
    layout *layout = ARENA_ZEROED(arena, struct layout, 1);
    assert_non_null(layout_add(layout, kind, "it", SCALAR_FLOAT32, width));
    const mesh plain = sheet(SIDE, arena);
    mesh result = split_corners(&plain, layout, arena);
    for (local_index v = 0; v < result.vertex_count; v++)
        fill(mesh_row(&result, v), (float)result.vertices[v].position[0],
             (float)result.vertices[v].position[1], is_left(&plain, v / 3));
    qem_options options = qem_defaults();
    options.target_faces = target;
    assert_true(qem_simplify(&result, &options, arena));
    assert_in_range(result.face_count, target, target + 1);
    assert_no_worse(&result, &plain, arena);
    return result;
}

static void assert_rows_match(const mesh *mesh, row_filler *fill, double slack)
{
    for (uint32_t corner = 0; corner < 3 * mesh->face_count; corner++) {
        const double *at = corner_at(mesh, corner / 3, corner % 3);
        attribute_word wanted[4];
        fill(wanted, (float)at[0], (float)at[1], is_left(mesh, corner / 3));
        for (uint32_t word = 0; word < mesh->layout->width; word++)
            assert_near(row_at(mesh, corner / 3, corner % 3)[word].real, wanted[word].real, slack);
    }
}

static void fill_ridge(attribute_word *row, float x, float y, bool left)
{
    (void)left;
    row[0].real = fabsf(x - 3) / SIDE, row[1].real = y / SIDE, row[2].real = 0.5f;
}

static void a_bend_in_colour_holds_its_vertices(void **state)
{
    const mesh result = sheet_with_attribute(ATTRIBUTE_COLOR, 3, fill_ridge, 8, *state);
    assert_rows_match(&result, fill_ridge, 0.02);
    for (uint32_t face = 0; face < result.face_count; face++)
        for (uint32_t corner = 0; corner < 3; corner++)
            assert_true((corner_at(&result, face, corner)[0] - 3) *
                            (corner_at(&result, face, (corner + 1) % 3)[0] - 3) >
                        -0.5);
}

static void fill_islands(attribute_word *row, float x, float y, bool left)
{
    row[0].real = left ? x : 20 - x, row[1].real = y;
}

static void a_seam_simplifies_along_itself(void **state)
{
    const mesh result = sheet_with_attribute(ATTRIBUTE_TEXCOORD, 2, fill_islands, 4, *state);
    assert_rows_match(&result, fill_islands, 0.01);
    assert_int_equal(result.vertex_count, 8);
    for (local_index v = 0; v < result.vertex_count; v++)
        assert_near(remainder(result.vertices[v].position[0], 4), 0, 0.01);
}

/* Each row of squares is sheared its own way, so that many collapses that suit the surface would flip. */
static void fill_zigzag(attribute_word *row, float x, float y, bool left)
{
    (void)left;
    row[0].real = x + 3 * fmodf(y, 2), row[1].real = y + 0.01f * y * y * y;
}

static void no_texture_triangle_flips(void **state)
{
    for (uint32_t target = 16; target < 128; target += 8) {
        const mesh result = sheet_with_attribute(ATTRIBUTE_TEXCOORD, 2, fill_zigzag, target, *state);
        for (uint32_t face = 0; face < result.face_count; face++) {
            const attribute_word *a = row_at(&result, face, 0), *b = row_at(&result, face, 1),
                                 *c = row_at(&result, face, 2);
            assert_true((b[0].real - a[0].real) * (c[1].real - a[1].real) >
                        (b[1].real - a[1].real) * (c[0].real - a[0].real));
        }
    }
}

static void fill_halves(attribute_word *row, float x, float y, bool left)
{
    (void)x, (void)y;
    row->label = left ? 3 : 9;
}

static void a_material_border_keeps_its_line(void **state)
{
    const mesh result = sheet_with_attribute(ATTRIBUTE_MATERIAL, 1, fill_halves, 4, *state);
    double areas[10] = {0};
    for (uint32_t corner = 0; corner < 3 * result.face_count; corner++) {
        const uint32_t label = row_at(&result, corner / 3, corner % 3)->label;
        assert_int_equal(label, is_left(&result, corner / 3) ? 3 : 9);
        areas[label] += area_from_above(&result, corner / 3) / 3;
    }
    assert_near(areas[3], 32, 0.1);
}

static void fill_stripes(attribute_word *row, float x, float y, bool left)
{
    (void)y, (void)left;
    row->label = fmodf(x, 2) > 0 ? 100 : UINT32_MAX;
}

static void labels_are_never_blended(void **state)
{
    const mesh result = sheet_with_attribute(ATTRIBUTE_LABEL, 1, fill_stripes, 20, *state);
    for (local_index v = 0; v < result.vertex_count; v++)
        assert_true(mesh_row(&result, v)->label == 100 || mesh_row(&result, v)->label == UINT32_MAX);
}

static void fill_ramp(attribute_word *row, float x, float y, bool left)
{
    (void)left;
    row->real = x - 2 * y;
}

static void a_linear_field_stays_right(void **state)
{
    const mesh result = sheet_with_attribute(ATTRIBUTE_FIELD, 1, fill_ramp, 20, *state);
    assert_rows_match(&result, fill_ramp, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_bend_in_colour_holds_its_vertices),
        ARENA_TEST(a_seam_simplifies_along_itself),
        ARENA_TEST(no_texture_triangle_flips),
        ARENA_TEST(a_material_border_keeps_its_line),
        ARENA_TEST(labels_are_never_blended),
        ARENA_TEST(a_linear_field_stays_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
