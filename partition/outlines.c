#include "partition/outlines.h"
#include "measure/geometry.h"

cluster_outline outline_of(const mesh *mesh, uint64_t cluster, const double apex[3])
{
    double twice_area = 0, six_volumes = 0;
    for (size_t face = 0; face < mesh->face_count; face++) {
        const double *corner = corner_position(mesh, face, 0);
        double normal[3];
        face_normal(mesh, face, normal);
        twice_area += sqrt(dot3(normal, normal));
        six_volumes +=
            dot3(normal, (double[]){corner[0] - apex[0], corner[1] - apex[1], corner[2] - apex[2]});
    }
    const double *middle = corner_position(mesh, mesh->face_count / 2, 0);
    return (cluster_outline){
        mesh_bounds(mesh), {middle[0], middle[1], middle[2]}, twice_area / 2, six_volumes / 6, cluster};
}

void outlines_gather(task *task, const cluster_outline *own, size_t count, cluster_outline *all,
                     uint32_t cluster_count)
{
    const arena_mark mark = arena_save(&task->scratch);
    const cluster_outline *found = comm_gather(&task->comm, own, count, sizeof *own, &task->scratch, &count);
    for (uint32_t cluster = 0; all && cluster < cluster_count; cluster++)
        all[cluster] = (cluster_outline){.bounds = box_empty(), .cluster = cluster};
    for (size_t i = 0; all && i < count; i++)
        all[found[i].cluster] = found[i];
    arena_restore(&task->scratch, mark);
}
