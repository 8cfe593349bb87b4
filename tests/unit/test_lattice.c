/* The generator's numbering, at sizes that no test could write out. */
#include "load/generate/lattice.h"
#include "mesh/hash.h"
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void counts_land_near_the_request(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < 200; trial++) {
        const uint64_t wanted = (uint64_t)pow(10, 5 + (double)(hash_mix(trial) % 6001) / 1000);
        const lattice fitted = lattice_fit(trial % 2, wanted);
        assert_in_range(fitted.face_count, wanted - wanted / 1000, wanted + wanted / 1000);
    }
}

static void the_largest_lattices_number_past_32_bits(void **state)
{
    (void)state;
    for (int closed = 0; closed < 2; closed++) {
        const lattice huge = lattice_fit(closed, 100000000000);
        uint64_t faces = 0;
        for (uint64_t index = 0; index < huge.tile_count; index++) {
            const tile tile = lattice_tile(&huge, index);
            assert_true(tile.first_face == faces);
            faces += 2 * (uint64_t)(tile.width * tile.height);
        }
        assert_true(faces == huge.face_count);

        const tile last = lattice_tile(&huge, huge.tile_count - 1),
                   before = lattice_tile(&huge, huge.tile_count - 2);
        int32_t place[3];
        const uint64_t shared = lattice_point(&huge, &last, 0, 1, place);
        assert_true(shared == lattice_point(&huge, &before, before.width, 1, place));
        assert_in_range(shared, UINT32_MAX, huge.vertex_count - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_land_near_the_request),
                                       cmocka_unit_test(the_largest_lattices_number_past_32_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
