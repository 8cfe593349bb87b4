// The closest peer, file to file: CGAL's Lindstrom-Turk edge collapse. Usage: IN.ply OUT.ply TRIANGLES
#include "arrays.h"
#include <CGAL/Simple_cartesian.h>
#include <CGAL/Surface_mesh.h>
#include <CGAL/Surface_mesh_simplification/edge_collapse.h>

using Point = CGAL::Simple_cartesian<double>::Point_3;
using Surface = CGAL::Surface_mesh<Point>;

static Surface surface_of(const arrays &mesh)
{
    Surface surface;
    for (const float *at = mesh.positions; at < mesh.positions + 3 * mesh.vertex_count; at += 3)
        surface.add_vertex(Point(at[0], at[1], at[2]));
    using Vertex = Surface::Vertex_index;
    for (const uint32_t *at = mesh.indices; at < mesh.indices + 3 * mesh.triangle_count; at += 3)
        if (surface.add_face(Vertex(at[0]), Vertex(at[1]), Vertex(at[2])) == Surface::null_face()) {
            fputs("the mesh is not manifold, or not consistently wound\n", stderr);
            exit(EXIT_FAILURE);
        }
    return surface;
}

// The arrays must have room, as the input's do.
static void refill(arrays &mesh, const Surface &surface)
{
    float *position = mesh.positions;
    for (const Point &point : surface.points())
        for (int axis = 0; axis < 3; axis++)
            *position++ = static_cast<float>(point[axis]);
    uint32_t *index = mesh.indices;
    for (const auto face : surface.faces())
        for (const auto vertex : surface.vertices_around_face(surface.halfedge(face)))
            *index++ = vertex.idx();
    mesh.vertex_count = surface.number_of_vertices();
    mesh.triangle_count = surface.number_of_faces();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const size_t target = strtoull(argv[3], nullptr, 10);
    arrays mesh = arrays_load(argv[1]);
    Surface surface = surface_of(mesh);
    // Lindstrom and Turk's cost and placement are the defaults.
    CGAL::Surface_mesh_simplification::edge_collapse(
        surface, [&](const auto &...) { return surface.number_of_faces() <= target; });
    surface.collect_garbage();
    refill(mesh, surface);
    arrays_save(argv[2], &mesh);
    arrays_free(&mesh);
    return 0;
}
