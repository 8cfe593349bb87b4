/* Small meshes for the unit tests, and a fixture that gives each test an arena as its state. */
#pragma once
#include "measure/validity.h"
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof *(array)))

int arena_set_up(void **state);
int arena_tear_down(void **state);
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, arena_set_up, arena_tear_down)

#define assert_near(value, wanted, slack) assert_float_equal((float)(value), (float)(wanted), (float)(slack))

/* From 0 up to 1. */
double next_random(uint64_t *seed);

/* These have float positions and no attributes, and each vertex's id is its index. */
mesh shape_of(const double (*points)[3], uint32_t point_count, const local_index (*faces)[3],
              uint32_t face_count, arena *arena);
#define SHAPE(points, faces, arena) shape_of(points, COUNT_OF(points), faces, COUNT_OF(faces), arena)
/* Squares of size 1 that face up, with vertices row by row. */
mesh sheet(uint32_t side, arena *arena);
/* A closed ring of radii 1 and 0.4. */
mesh ring(uint32_t side, arena *arena);

void place_vertex(mesh *mesh, local_index v, double x, double y, double z);
/* Gives every corner a vertex of its own, with a row of zeroes in `layout`. */
mesh split_corners(const mesh *whole, const layout *layout, arena *arena);

const double *corner_at(const mesh *mesh, uint32_t face, uint32_t corner);
/* Seen from above, so negative for a face that looks down. */
double area_from_above(const mesh *mesh, uint32_t face);
validity validity_of(const mesh *mesh, arena *arena);
void assert_same_mesh(const mesh *a, const mesh *b);
/* No more damage of any kind but folds, and the same topology. */
void assert_no_worse(const mesh *after, const mesh *before, arena *arena);
void assert_same_topology(const mesh *after, const mesh *before, arena *arena);
