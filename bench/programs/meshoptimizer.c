/* The fastest peer, file to file. Usage: IN.ply OUT.ply TRIANGLES */
#include "arrays.h"
#include <math.h>
#include <meshoptimizer.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    arrays mesh = arrays_load(argv[1]);
    const size_t stride = 3 * sizeof(float), wanted = 3 * (size_t)strtoull(argv[3], NULL, 10);
    const size_t kept = meshopt_simplify(mesh.indices, mesh.indices, 3 * mesh.triangle_count, mesh.positions,
                                         mesh.vertex_count, stride, wanted, INFINITY, 0, NULL);
    mesh.triangle_count = kept / 3;
    /* This drops the unused vertices, so that they cost no time in writing. */
    float *all = mesh.positions;
    mesh.positions = malloc(mesh.vertex_count * stride);
    mesh.vertex_count =
        meshopt_optimizeVertexFetch(mesh.positions, mesh.indices, kept, all, mesh.vertex_count, stride);
    arrays_save(argv[2], &mesh);
    arrays_free(&mesh);
    free(all);
    return 0;
}
