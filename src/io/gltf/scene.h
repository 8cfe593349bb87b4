/* The default scene of a glTF file, flattened to placed meshes that are numbered end to end. */
#pragma once
#include "io/gltf/primitive.h"

enum { MAX_NODE_DEPTH = 256, MAX_PLACEMENTS = 1 << 21 };
/* A scene may expand to this many triangles, or vertices, and one more for each byte of its buffers. */
#define MAX_EXPANSION ((uint64_t)1 << 31)

/* Rows of a 3 x 4 matrix. cglm has no doubles, which georeferenced offsets need. */
typedef struct affine {
    double rows[3][4];
} affine;

typedef struct placement {
    affine world;
    const gltf_mesh *mesh;
    uint64_t first_vertex, first_face;
} placement;

typedef struct scene {
    mesh_planner planner;
    gltf_mesh *meshes;
    placement *placements;
    size_t placement_count, capacity, visits;
    uint64_t vertex_count, face_count;
    bool far_from_origin; /* floats would lose what the meshes have in their own frames */
} scene;

/* False on failure. Close it then too. */
bool scene_open(scene *scene, gltf *gltf);
void scene_close(scene *scene);

bool affine_is_identity(const affine *matrix);
/* The matrix for normals, up to a positive factor. Returns whether `matrix` mirrors. */
bool affine_for_normals(const affine *matrix, double normals[3][3]);
