/* The placed meshes of a glTF file, numbered end to end: those of its default scene, or for a kept scene of
 * all its nodes. */
#pragma once
#include "io/gltf/affine.h"
#include "io/gltf/primitive.h"

enum { MAX_NODE_DEPTH = 256, MAX_PLACEMENTS = 1 << 21 };
/* A scene may expand to this many triangles, or vertices, and one more for each byte of its buffers. */
#define MAX_EXPANSION ((uint64_t)1 << 31)

typedef struct skin {
    affine *joints; /* from the mesh to the world, with every node as the file leaves it; NULL until opened */
    size_t joint_count;
    double (*pivots)[3]; /* of the joints, in the mesh's frame */
    struct bend *bends;  /* see kept_rows.h */
} skin;

typedef struct placement {
    affine world;
    gltf_mesh *mesh;
    const skin *skin;            /* that poses it; or NULL */
    const skin *bones;           /* its skin in a kept scene, which leaves it as it is bound; or NULL */
    const json_t *morph_weights; /* or NULL */
    uint64_t first_vertex, first_face;
} placement;

/* Neighbouring vertices, or faces, of one placed primitive. */
typedef struct slice {
    const placement *placement;
    primitive *primitive;
    uint64_t first; /* within the primitive */
    size_t count;
} slice;

typedef struct scene {
    mesh_planner planner;
    gltf_mesh *meshes;
    affine origin;
    skin *skins;
    uint64_t *parents;       /* of each node; NOT_WHOLE for a root */
    uint32_t *joint_of_node; /* scratch for plan_bends */
    placement *placements;
    size_t placement_count, capacity, visits;
    uint64_t vertex_count, face_count;
    bool far_from_origin; /* floats would lose what the meshes have in their own frames */
} scene;

/* False on failure. Close it then too. */
bool scene_open(scene *scene, gltf *gltf);
void scene_close(scene *scene);

/* The rest pose. Both take from the arena, and are false on failure. */

/* A slice of a stream, with its morph targets added at their default weights. */
bool read_morphed(gltf *gltf, const slice *slice, const vertex_stream *stream, float *values);
/* Sets `*matrices` to one for each vertex, which replaces the node's; to NULL if the slice has no skin. */
bool blend_joints(gltf *gltf, const slice *slice, affine **matrices);
