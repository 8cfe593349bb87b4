#include "partition/edge_direction.h"
#include "measure/geometry.h"
#include "store/driver.h"
#include <string.h>

/* The place of each entry of a symmetric matrix among a unit's sums. */
static const int ENTRY[3][3] = {{0, 1, 2}, {1, 3, 4}, {2, 4, 5}};

/* Sums the outer products of the longest edges' directions, which have no sign. */
static void sum_directions(work_unit *sample, void *context)
{
    (void)context;
    const mesh *faces = &sample->mesh;
    for (size_t face = 0; face < faces->face_count; face++) {
        double longest[3] = {0};
        for (size_t corner = 0; corner < 3; corner++) {
            const double *a = corner_position(faces, face, corner),
                         *b = corner_position(faces, face, (corner + 1) % 3);
            const double edge[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
            if (dot3(edge, edge) > dot3(longest, longest))
                memcpy(longest, edge, sizeof edge);
        }
        normalize3(longest);
        for (int row = 0; row < 3; row++)
            for (int column = row; column < 3; column++)
                sample->totals.sums[ENTRY[row][column]] +=
                    (uint64_t)(int64_t)(0x1p24 * longest[row] * longest[column]);
    }
}

/* The matrix's first eigenvector, by power iteration from its heaviest axis. */
whittle_status find_edge_direction(distributed_mesh *mesh, double direction[3])
{
    enum { ITERATIONS = 32 };
    cluster_map map = {sum_directions, .access = CHUNK_SAMPLE};
    map_clusters(mesh, &map);
    double matrix[3][3];
    int heaviest = 0;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            matrix[row][column] = (double)(int64_t)map.totals.sums[ENTRY[row][column]];
        heaviest = matrix[row][row] > matrix[heaviest][heaviest] ? row : heaviest;
    }
    memcpy(direction, matrix[heaviest], sizeof matrix[heaviest]);
    for (int i = 0; i < ITERATIONS; i++) {
        const double before[3] = {direction[0], direction[1], direction[2]};
        for (int row = 0; row < 3; row++)
            direction[row] = dot3(matrix[row], before);
        normalize3(direction);
    }
    return mesh->task->error.status;
}
