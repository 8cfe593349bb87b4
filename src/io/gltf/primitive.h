/* The meshes of a glTF file, as lists of primitives whose vertices and triangles are numbered end to end. */
#pragma once
#include "io/gltf/accessor.h"

typedef struct vertex_stream {
    accessor accessor;
    const attribute *attribute; /* in the source's first table; NULL for positions, joints and weights */
    const char *semantic;
} vertex_stream;

typedef struct primitive {
    const json_t *draco; /* until it is decoded */
    const json_t *morph_targets;
    accessor indices;
    bool indexed;
    uint32_t mode, label;
    uint32_t number, part; /* in its mesh, and in a kept scene */
    uint32_t stream_count;
    vertex_stream *streams; /* the positions come first */
    double texcoord_map[6]; /* u = [0] u + [1] v + [2], and v likewise */
    /* Within the mesh. One that shares an earlier primitive's vertices adds none, and has that one's base. */
    uint64_t first_vertex, added_vertices, base, first_face, face_count;
} primitive;

typedef struct gltf_mesh {
    primitive *primitives; /* NULL until it is planned */
    size_t primitive_count;
    uint64_t vertex_count, face_count;
    uint32_t copies,
        copies_here; /* for a kept scene: in the scene that has the most, and in the one in hand */
    double reach;    /* the largest coordinate that its accessors declare */
} gltf_mesh;

typedef struct mesh_planner {
    gltf *gltf;
    const uint32_t *labels;
    double (*texcoord_maps)[6]; /* for each material; NULL to leave coordinates as they are */
    bool has_materials;
    bool mixes_materials;    /* a vertex has faces of several */
    uint64_t matte_material; /* the index that stands for no material, or UINT64_MAX */
} mesh_planner;

/* Imports the extras too. Both are false on failure. */
bool planner_open(mesh_planner *planner, gltf *gltf);
/* Checks a mesh, and adds its attributes to the source's first table. */
bool plan_mesh(mesh_planner *planner, const json_t *described, gltf_mesh *mesh);

/* The accessor of a set, such as JOINTS_1; or NULL. */
const accessor *find_set(const primitive *primitive, const char *stem, unsigned set);

/* To an empty layout. */
void add_part_label(layout *layout);

/* Gives the accessors of a primitive with `draco` their bytes. False on failure. */
bool draco_decode(gltf *gltf, primitive *primitive);
