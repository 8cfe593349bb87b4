/* A patch's attributes. Each is a coat with seams of its own, so that a split normal cannot tear a texture.
 *
 * A side is one value of a coat at one point, numbered by the mesh's first vertex that had it. */
#pragma once
#include "qem/patch.h"

typedef struct coat {
    const attribute *attribute;
    float weight; /* 0 for a coat that costs nothing and is only carried along */
    bool seamed;
    bool steers; /* the importance: it is blended along edges only, so that locked values do not spread */
    local_index *side_of;                /* for each vertex of the mesh */
    local_index *merged_into;            /* for each side, within a pass */
    local_index *first_side, *next_side; /* lists the sides of each point on a seam, in a seamed coat */
    quad *values;                        /* for each side */
    quad *slopes; /* for each side and word: the faces' weighted gradients summed, and their weights */
} coat;

struct paint {
    uint32_t coat_count, vertex_count;
    coat *coats;
    local_index *vertices; /* the mesh's corners, and then those of the faces that cuts have added */
    uint32_t added_faces;  /* each has a vertex of its own in `side_of`, past the mesh's */
    uint32_t face_count, face_capacity; /* of `vertices` */
    uint32_t added_vertices,
        spare_vertices;  /* at most this many more are stored, and the mesh has room for */
    float texture_share; /* of their full weight, for texture coordinates and all seams that hold lines */
    coat *texture;       /* or NULL */
    local_index *texture_centres; /* with a texture, the sides at each spoke's own corner */
    spoke *texture_spokes;        /* and at its other two */
    bool has_lines;               /* a texture, or seams that hold their lines */
    bool blends;                  /* some coat is interpolated and not solved for */
};

/* The mesh's vertex at a spoke's own corner (`turn` 0), its next (1) or its previous (2). */
static inline local_index spoke_vertex(const patch *patch, const spoke *spoke, uint32_t turn)
{
    const uint32_t corner = turned_corner(patch->spoke_corners[spoke - patch->spokes], turn);
    return patch->paint->vertices[corner - corner / 4];
}

static inline local_index spoke_side(const patch *patch, const coat *coat, const spoke *spoke, uint32_t turn)
{
    return coat->side_of[spoke_vertex(patch, spoke, turn)];
}

/* The one side of a point that is on no seam. */
static inline local_index plain_side(const patch *patch, const coat *coat, local_index point)
{
    return coat->side_of[patch->sources[point]];
}

static inline float quad_square(quad a)
{
    const quad squares = a * a;
    return squares[0] + squares[1] + squares[2] + squares[3];
}

/* An attribute with one value all over the mesh, such as a lone material, needs no coat. */
bool paint_is_needed(const mesh *mesh, const qem_options *options);

/* `points` is from mesh_points. Sets the patch's `paint` and seam flags. False when `arena` has failed. */
bool paint_load(patch *patch, const mesh *mesh, const local_index *points, const qem_options *options,
                arena *arena);
/* Adds a face on two vertices of a neighbour and on `third`, and gives its number. Its third corner takes the
 * neighbour's material, face labels and place in the texture from `apex`, since a face must not mix those.
 * The patch must be stored after the next compaction. */
local_index paint_add_face(paint *paint, const local_index rim[2], local_index third, local_index apex);
/* Ends a pass: the sides that merged become one. */
void paint_compact(paint *paint);
/* Gives each point a vertex for every distinct row at it, and returns their number. */
uint32_t paint_store(const patch *patch, mesh *mesh, arena *scratch);

/* Lists the point's sides, and tells whether it is still on a seam. If not, its source becomes a vertex with
 * its one row. */
bool paint_settle_seam(patch *patch, local_index point);
/* Lists the spokes' sides of the texture, for a pass. */
void paint_list_texture_spokes(const patch *patch);
/* How firmly the edge between two faces of one fan holds its line: 0 where they share every value. */
float paint_seam_strength(const patch *patch, const spoke *left, const spoke *right);
