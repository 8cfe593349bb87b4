/* A cluster in the form that the kernel works on: float points near unit scale, and for each the fan of faces
 * around it.
 *
 * Within a pass the fans stay as they were built. A collapse moves both its ends to the new place and gives
 * them one name, so a fan read through `points` always shows the current surface; a face whose corners
 * share a name is gone. Each point takes part in at most one collapse a pass. */
#pragma once
#include "mesh/mesh.h"
#include "mesh/simd.h"
#include "qem/qem.h"

enum {
    POINT_LOCKED = 1,
    POINT_IRREGULAR = 2, /* may have an edge that is open, non-manifold or between unlike windings */
    POINT_OPEN = 4,
    POINT_MISORIENTED = 8,
    POINT_SEAM = 16, /* has several rows of attributes */
    POINT_MOVED = 32,
    POINT_USED = 64,       /* in a collapse of this pass */
    POINT_DISPLACED = 128, /* has an error radius */
    POINT_PENALISED = 256, /* an edge or a component at it may cost more than its quadrics say */
    POINT_JUNCTION = 512,  /* of labelled regions; see regions.h */
    POINT_CORNER = 1024,   /* where their junctions meet or end */
    POINT_PINCHED = 2048   /* open, with other than one open edge each way */
};

typedef uint16_t point_flags;

/* The fourth word of a point is its name: the index of the point it now is, with one bit where the surface
 * bends sharply, and another where it may have an acute edge (see folds.h). */
#define NAME_SHARP 0x80000000u
#define NAME_ACUTE 0x40000000
#define NAME_FLAGS (NAME_SHARP | NAME_ACUTE)

/* A fan's faces fit a 64-bit mask. Points with more wait until collapses around them have removed some. */
enum { MAX_FAN = 64 };

typedef struct edge {
    local_index a, b;
} edge;

/* One face of a point's fan, as its other two corners in order. */
typedef struct spoke {
    local_index next, previous;
} spoke;

/* A point's squared distances to its faces' planes, relative to the point itself, so only the 3 x 3 part is
 * left. Normals are twice their faces' areas long. */
typedef struct quadric {
    float4 diagonal;     /* xx, yy, zz, and once features are held, the point's flags */
    float4 off_diagonal; /* xy, xz, yz, unused */
    float4 normal;       /* the normals' sum, and the sum of their lengths */
    float4 unit_normal;  /* the sum of their directions and their number; once summed, the mean normal */
} quadric;

enum { QUADRIC_VECTORS = sizeof(quadric) / sizeof(float4) };

typedef struct patch_attributes patch_attributes;
typedef struct step_check step_check;

/* A word of the rows that stays with its point. */
typedef struct point_label {
    uint32_t offset;
    const uint32_t *values; /* for each vertex of the mesh */
} point_label;

typedef struct patch {
    uint32_t point_count, face_count;
    uint32_t listed_faces; /* within a pass, those that are gone as well */
    uint32_t point_capacity, face_capacity;
    float4 *points;
    point_flags *flags;
    local_index *sources;  /* for each point, a vertex of the mesh */
    local_index *partners; /* for each used point, the other end of its collapse */
    uint8_t *ring_slots;   /* for each point; scratch for the one_ring in hand */
    /* For each vertex of the mesh, so read through `sources`: about how far the input lies from the surface
     * around the point. Quadrics of the current faces cannot tell, as they forget what has gone. */
    float *radii;
    local_index *corners;
    uint32_t *fan_start;
    spoke *spokes;
    quadric *quadrics;
    /* For each open point, once features are held: the ends of an open edge that leaves it and of one that
     * arrives, or else the point itself. */
    spoke *boundary_spokes;
    /* These two are NULL unless there are attributes, or indexed spokes were asked for. */
    local_index *face_sources;    /* for each listed face, its index in the mesh */
    uint32_t *spoke_corners;      /* for each spoke, four times that index plus the corner */
    patch_attributes *attributes; /* NULL for positions alone */
    double origin[3], scale;
    int exponent; /* the costs' unit of length is 2 to this power, in the points' units */
    float grid;   /* in the points' units; 0 for none */
    float crease_cosine;
    float4 facing; /* for each axis, 1 or -1 if every face looks that way, else 0 */
    bool has_fans; /* false from a compaction until they are built again */
    bool has_unused_points, has_penalties;
    qem_tally tally;
    int64_t closed_edges; /* a lower bound on how many fewer edges are open than at first */
    /* For a scene; see scene_rows.h. */
    const uint32_t *copies; /* for each vertex of the mesh; NULL if all are placed once */
    uint64_t repeats;       /* the placed faces, less `face_count` */
    point_label *labels;
    uint32_t label_count;
    step_check *checks; /* a list, or NULL; see checks.h */
} patch;

static inline uint64_t placed_faces(const patch *patch)
{
    return patch->face_count + patch->repeats;
}

static inline uint32_t point_copies(const patch *patch, local_index point)
{
    return patch->copies ? patch->copies[patch->sources[point]] : 1;
}

/* Counts faces of the point's mesh as gone, and gives how many placed faces that is. */
static inline uint64_t count_removed_faces(patch *patch, local_index point, uint32_t faces)
{
    const uint64_t placed = (uint64_t)faces * point_copies(patch, point);
    patch->face_count -= faces;
    patch->repeats -= placed - faces;
    return placed;
}

static inline float4 patch_point(const patch *patch, const double position[3])
{
    return (float4){(float)((position[0] - patch->origin[0]) * patch->scale),
                    (float)((position[1] - patch->origin[1]) * patch->scale),
                    (float)((position[2] - patch->origin[2]) * patch->scale)};
}

/* The way back. */
static inline void patch_position(const patch *patch, float4 point, double position[3])
{
    const double scale = 1 / patch->scale;
    for (int axis = 0; axis < 3; axis++)
        position[axis] = patch->origin[axis] + point[axis] * scale;
}

static inline uint32_t point_name(const patch *patch, local_index point)
{
    uint32_t name;
    memcpy(&name, (const char *)&patch->points[point] + 12, sizeof name);
    return name;
}

static inline float4 named(float4 position, uint32_t name)
{
    typedef uint32_t words __attribute__((vector_size(16)));
    words result = (words)position;
    result[3] = name;
    return (float4)result;
}

static inline local_index current_point(const patch *patch, local_index point)
{
    return point_name(patch, point) & ~NAME_FLAGS;
}

static inline uint32_t fan_size(const patch *patch, local_index point)
{
    return patch->fan_start[point + 1] - patch->fan_start[point];
}

static inline const spoke *fan_of(const patch *patch, local_index point)
{
    return patch->spokes + patch->fan_start[point];
}

static inline bool spoke_holds(spoke face, local_index point)
{
    return (face.next == point) | (face.previous == point);
}

/* A bit for each face on the edge to `other`, in the fan of `point`, which has at most MAX_FAN. */
static inline uint64_t spokes_holding(const patch *patch, local_index point, local_index other)
{
    uint64_t found = 0;
    for (uint32_t i = 0, size = fan_size(patch, point); i < size; i++)
        found |= (uint64_t)spoke_holds(fan_of(patch, point)[i], other) << i;
    return found;
}

#ifndef SIMD_AVX512
/* The lanes of the first `count` of eight spokes that do not hold `point`. */
SIMD_INLINE simd_int spokes_without(const spoke *spokes, uint32_t count, local_index point)
{
    const simd low = simd_load(spokes), high = simd_load(spokes + SIMD_WIDTH / 2);
    return (LANE_NUMBERS < (int32_t)count) &
           ((simd_int)SIMD_SHUFFLE(low, high, 0, 2, 4, 6, 8, 10, 12, 14) != (int32_t)point) &
           ((simd_int)SIMD_SHUFFLE(low, high, 1, 3, 5, 7, 9, 11, 13, 15) != (int32_t)point);
}
#endif

static inline local_index spoke_face(const patch *patch, const spoke *spoke)
{
    return patch->spoke_corners[spoke - patch->spokes] / 4;
}

static inline float point_radius(const patch *patch, local_index point)
{
    return patch->radii[patch->sources[point]];
}

static inline void raise_radius(patch *patch, local_index point, float radius)
{
    if (radius > point_radius(patch, point)) {
        patch->radii[patch->sources[point]] = radius;
        patch->flags[point] |= POINT_DISPLACED;
    }
}

/* Corners are numbered as in `spoke_corners`. */
static inline uint32_t turned_corner(uint32_t corner, uint32_t turn)
{
    return corner - corner % 4 + (0x10210u >> 4 * (corner % 4 + turn) & 3); /* a table of remainders by 3 */
}

/* For each corner of a patch with indexed spokes, the corner beyond its opposite edge; NO_INDEX at a boundary
 * and for each face's fourth number. NULL on failure. */
uint32_t *patch_opposite_corners(const patch *patch, arena *arena);

/* For each spoke, the place of its face in `corners`. NULL on failure. */
uint32_t *patch_spoke_faces(const patch *patch, arena *arena);

/* A compact patch's positions as a mesh, which borrows the corners. False when `arena` has failed. */
bool patch_as_mesh(const patch *patch, mesh *view, arena *arena);

/* Does nothing if the patch has them. */
void patch_build_fans(patch *patch);

/* Builds the fans too. False when `arena` has failed. */
bool patch_load(patch *patch, const mesh *mesh, const qem_options *options, bool index_spokes, arena *arena);
/* Writes the patch over the mesh that it was loaded from. It must be compact. */
bool patch_store(const patch *patch, mesh *mesh, arena *scratch);

/* The patch's `facing`. Collapses keep it, so a height field stays one. */
SIMD_DECLARE(float4, common_facing, (const patch *patch));

/* Ends a pass: drops the merged points and their faces. The fans are stale until rebuilt. */
void patch_compact(patch *patch);

/* For each face, its flattest edge and the squared height of the arc over that. Both have room for SIMD_WIDTH
 * more. */
typedef struct flattest_edges {
    edge *edges;
    float *sags;
} flattest_edges;

/* Sums the faces' planes, and marks the sharp points. `flattest` may be NULL. */
SIMD_DECLARE(void, sum_face_quadrics, (patch * patch, const flattest_edges *flattest));
