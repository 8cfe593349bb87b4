/* Simplifies arrays in memory. It needs no MPI, and a large mesh gets a thread for each core. */
#include <math.h>
#include <stdio.h>
#include <whittle/whittle.h>

enum { SIDE = 200, ROW = SIDE + 1 };

static float positions[ROW * ROW][3];
static uint32_t indices[SIDE * SIDE][6];

static void make_hills(void)
{
    for (uint32_t y = 0; y < ROW; y++)
        for (uint32_t x = 0; x < ROW; x++) {
            float *position = positions[y * ROW + x];
            position[0] = (float)x;
            position[1] = (float)y;
            position[2] = 10 * sinf((float)x / 20) * cosf((float)y / 30);
            const uint32_t corners[] = {0, 1, ROW + 1, 0, ROW + 1, ROW};
            for (int corner = 0; corner < 6 && x < SIDE && y < SIDE; corner++)
                indices[y * SIDE + x][corner] = y * ROW + x + corners[corner];
        }
}

int main(void)
{
    make_hills();
    const whittle_mesh hills = {.vertex_count = ROW * ROW,
                                .triangle_count = 2 * SIDE * SIDE,
                                .positions = positions[0],
                                .indices = indices[0]};
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_triangles = 1000;

    whittle_mesh small;
    whittle_simplify_report report;
    if (whittle_simplify_mesh(NULL, &hills, &options, &small, &report) != WHITTLE_OK) {
        fprintf(stderr, "%s\n", report.outcome.message);
        return 1;
    }
    printf("%zu triangles, %zu vertices\n", small.triangle_count, small.vertex_count);
    whittle_mesh_free(&small);
    return 0;
}
