#include "shapes.h"
#include "mesh/hash.h"
#include "mesh/rounding.h"
#include <stdlib.h>
#include <string.h>

static const layout bare = {0};

int arena_set_up(void **state)
{
    arena *scratch = *state = calloc(1, sizeof *scratch);
    return !scratch || !(scratch->error = calloc(1, sizeof(error_info)));
}

int arena_tear_down(void **state)
{
    arena *scratch = *state;
    error_info *error = scratch->error;
    const bool failed = arena_failed(scratch);
    arena_destroy(scratch);
    free(error);
    free(scratch);
    return failed;
}

double next_random(uint64_t *seed)
{
    return (double)(hash_mix(*seed += 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53;
}

void place_vertex(mesh *mesh, local_index v, double x, double y, double z)
{
    mesh->vertices[v] = (vertex){{round_to_float(x), round_to_float(y), round_to_float(z)}, v};
}

mesh shape_of(const double (*points)[3], uint32_t point_count, const local_index (*faces)[3],
              uint32_t face_count, arena *arena)
{
    mesh shape;
    assert_true(mesh_allocate(&shape, &bare, point_count, face_count, arena));
    for (local_index v = 0; v < point_count; v++)
        place_vertex(&shape, v, points[v][0], points[v][1], points[v][2]);
    memcpy(shape.corners, faces, face_count * sizeof *faces);
    return shape;
}

/* Rows and columns wrap around after `row` vertices. */
static mesh squares(uint32_t side, uint32_t row, arena *arena)
{
    mesh shape;
    assert_true(mesh_allocate(&shape, &bare, row * row, 2 * side * side, arena));
    for (uint32_t i = 0; i < side * side; i++) {
        const uint32_t x = i % side, y = i / side, right = (x + 1) % row, up = (y + 1) % row;
        const local_index a = y * row + x, b = y * row + right, c = up * row + right, d = up * row + x;
        memcpy(shape.corners + 6 * (size_t)i, (local_index[]){a, b, c, a, c, d}, 6 * sizeof a);
    }
    return shape;
}

mesh sheet(uint32_t side, arena *arena)
{
    mesh shape = squares(side, side + 1, arena);
    for (local_index y = 0, v = 0; y <= side; y++)
        for (local_index x = 0; x <= side; x++)
            place_vertex(&shape, v++, x, y, 0);
    return shape;
}

mesh ring(uint32_t side, arena *arena)
{
    mesh shape = squares(side, side, arena);
    const double step = 2 * M_PI / side;
    for (local_index y = 0, v = 0; y < side; y++) {
        const double reach = 1 + 0.4 * cos(step * y);
        for (local_index x = 0; x < side; x++)
            place_vertex(&shape, v++, reach * cos(step * x), reach * sin(step * x), 0.4 * sin(step * y));
    }
    return shape;
}

mesh split_corners(const mesh *whole, const layout *layout, arena *arena)
{
    mesh split;
    assert_true(mesh_allocate(&split, layout, 3 * whole->face_count, whole->face_count, arena));
    for (local_index corner = 0; corner < split.vertex_count; corner++) {
        split.corners[corner] = corner;
        split.vertices[corner] = whole->vertices[whole->corners[corner]];
        split.vertices[corner].tag |= VERTEX_SHARED;
        for (uint32_t word = 0; word < layout->width; word++)
            mesh_row(&split, corner)[word].label = 0;
    }
    return split;
}

const double *corner_at(const mesh *mesh, uint32_t face, uint32_t corner)
{
    return mesh->vertices[mesh->corners[3 * (size_t)face + corner]].position;
}

double area_from_above(const mesh *mesh, uint32_t face)
{
    const double *a = corner_at(mesh, face, 0), *b = corner_at(mesh, face, 1), *c = corner_at(mesh, face, 2);
    return ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2;
}

validity validity_of(const mesh *mesh, arena *arena)
{
    validity counts;
    assert_true(validity_count(mesh, arena, &counts));
    return counts;
}

void assert_same_mesh(const mesh *a, const mesh *b)
{
    assert_int_equal(a->vertex_count, b->vertex_count);
    assert_int_equal(a->face_count, b->face_count);
    assert_memory_equal(a->vertices, b->vertices, a->vertex_count * sizeof(vertex));
    assert_memory_equal(a->corners, b->corners, 3 * sizeof(local_index) * a->face_count);
    assert_memory_equal(a->attributes, b->attributes,
                        sizeof(attribute_word) * a->layout->width * a->vertex_count);
}

void assert_no_worse(const mesh *after, const mesh *before, arena *arena)
{
    const validity was = validity_of(before, arena), is = validity_of(after, arena);
    assert_in_range(is.open_edges, 0, was.open_edges);
    assert_in_range(is.nonmanifold_edges, 0, was.nonmanifold_edges);
    assert_in_range(is.misoriented_edges, 0, was.misoriented_edges);
    assert_in_range(is.degenerate_faces, 0, was.degenerate_faces);
    assert_in_range(is.duplicate_faces, 0, was.duplicate_faces);
}

void assert_same_topology(const mesh *after, const mesh *before, arena *arena)
{
    const validity was = validity_of(before, arena), is = validity_of(after, arena);
    if (!was.duplicate_faces) /* a doubled face counts as a bubble, which may go */
        assert_int_equal(validity_euler(&is), validity_euler(&was));
}
