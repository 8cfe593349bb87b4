/* A patch's attributes. Each is a channel with seams of its own, so that a split normal cannot tear a
 * texture.
 *
 * A wedge is one value of a channel at one point, numbered by the mesh's first vertex that had it. */
#pragma once
#include "qem/patch.h"

/* What a change of a channel's value is worth beside a move of the surface. */
typedef enum channel_unit {
    UNIT_EDGE,    /* the local edge length */
    UNIT_TEXTURE, /* a length that its weight holds, and that gives way with the seams */
    UNIT_LENGTH   /* a length that its weight holds */
} channel_unit;

typedef struct channel {
    const attribute *attribute; /* or up to four words of a wide one */
    channel_unit unit;
    /* If not 0, takes the place of `weight`, with each face's own scale of the texture. The meshes of a scene
     * have none in common. */
    float unscaled_weight;
    attribute_word *influences; /* if it holds those, a row for each wedge; `values` are then their hashes */
    float weight;               /* 0 for a channel that costs nothing and is only carried along */
    const struct field_rule *rule; /* of a real field, or NULL */
    float scale;                   /* a power of two that `values` hold, since a field may have any size */
    bool seamed;
    bool names_regions;                    /* see regions.h */
    local_index *wedge_of;                 /* for each vertex of the mesh */
    local_index *merged_into;              /* for each wedge, within a pass */
    local_index *first_wedge, *next_wedge; /* lists the wedges of each point on a seam, in a seamed channel */
    float4 *values;                        /* for each wedge */
    float4 *slopes; /* for each wedge and word: the faces' weighted gradients summed, and their weights */
} channel;

struct patch_attributes {
    uint32_t vertex_count;
    channel *channels, *channels_end;
    channel *texture;    /* among them, or NULL */
    channel *importance; /* likewise; it is blended along edges only, so that locking values do not spread */
    local_index *vertices; /* the mesh's corners, and then those of the faces that cuts have added */
    uint32_t added_faces;  /* each has a vertex of its own in `wedge_of`, past the mesh's */
    uint32_t face_count, face_capacity; /* of `vertices` */
    uint32_t added_vertices;            /* at most this many more are stored */
    uint32_t spare_vertices;            /* that the mesh has room for */
    float texture_share; /* of their full weight, for texture coordinates and all seams that hold lines */
    local_index *texture_centres; /* with a texture, the wedges at each spoke's own corner */
    spoke *texture_spokes;        /* and at its other two */
    bool has_regions;             /* some channel names them */
    bool has_lines;               /* a texture, or seams that hold their lines */
    bool blends;                  /* some channel is interpolated and not solved for */
};

/* The materials of a textured mesh are pages of its atlas. */
static inline bool may_name_regions(const layout *layout, const attribute *attribute)
{
    return attribute->kind == ATTRIBUTE_LABEL ||
           (attribute->kind == ATTRIBUTE_MATERIAL && !layout_find(layout, ATTRIBUTE_TEXCOORD, NULL));
}

/* The mesh's vertex at a spoke's own corner (`turn` 0), its next (1) or its previous (2). */
static inline local_index spoke_vertex(const patch *patch, const spoke *spoke, uint32_t turn)
{
    const uint32_t corner = turned_corner(patch->spoke_corners[spoke - patch->spokes], turn);
    return patch->attributes->vertices[corner - corner / 4];
}

static inline local_index spoke_wedge(const patch *patch, const channel *channel, const spoke *spoke,
                                      uint32_t turn)
{
    return channel->wedge_of[spoke_vertex(patch, spoke, turn)];
}

/* The one wedge of a point that is on no seam. */
static inline local_index plain_wedge(const patch *patch, const channel *channel, local_index point)
{
    return channel->wedge_of[patch->sources[point]];
}

static inline float float4_square(float4 a)
{
    const float4 squares = a * a;
    return squares[0] + squares[1] + squares[2] + squares[3];
}

/* An attribute with one value all over the mesh, such as a lone material, needs no channel. `points` is
 * from mesh_points, and needed only for a scene. */
bool attributes_are_needed(const mesh *mesh, const local_index *points, const qem_options *options);

/* Sets the patch's `attributes` and seam flags. `points` is from mesh_points. False on failure. */
bool attributes_load(patch *patch, const mesh *mesh, const local_index *points, const qem_options *options,
                     arena *arena);
/* Adds a face on two vertices of a neighbour and on `third`, and gives its number. Its third corner takes the
 * neighbour's material, face labels and place in the texture from `apex`, since a face must not mix those.
 * The patch must be stored after the next compaction. */
local_index attributes_add_face(patch_attributes *attributes, const local_index link[2], local_index third,
                                local_index apex);
/* Ends a pass: the wedges that merged become one. */
void attributes_compact(patch_attributes *attributes);
/* Gives each point a vertex for every distinct row at it, and returns their number. */
uint32_t attributes_store(const patch *patch, mesh *mesh, arena *scratch);

/* Lists the point's wedges, and tells whether it is still on a seam. If not, its source becomes a vertex with
 * its one row. */
bool attributes_update_seam(patch *patch, local_index point);
/* Lists the spokes' wedges of the texture, for a pass. */
void attributes_list_texture_spokes(const patch *patch);
/* How firmly the edge between two faces of one fan holds its line: 0 where they share every value. */
float attributes_seam_strength(const patch *patch, const spoke *left, const spoke *right);
