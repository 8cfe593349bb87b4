/* All faces are projected along one direction, near their normals. Two are apart if an edge of one has the
 * other outside, but for the edge's own ends. That holds for nearly all neighbours on a sheet, however flat.
 * The few pairs that are left may still lie on one side of each other's planes. */
#include "measure/screen.h"

/* Above what underflow can take from a determinant. */
#define LEAST_DOUBT 0x1p-100f
/* Below it, no determinant overflows. */
#define MOST_REACH 0x1p40f

typedef struct view {
    simd3 origin, across[2];
    float origin_size;
    float_error error;
} view;

/* Eight faces in a view. */
typedef struct lanes {
    simd x[3], y[3];
    simd_int names[3];
    /* Edge k leads from corner k to the next. Its line is where a x + b y + c is 0, which rises to `area` at
     * the third corner. */
    simd a[3], b[3], c[3], area;
    simd3 corners[3]; /* from the origin */
    simd reach;       /* the largest sum of a corner's absolute coordinates */
} lanes;

/* Bounds on the error of determinants of points within a reach r, whose coordinates are off by up to e. With
 * u = 2^-24, an area is off by under 96 u r^2 + 48 e r + 72 e^2, and a volume by under 96 u r^3 + 72 e r^2.
 */
typedef struct doubt {
    simd area, volume;
    simd_int is_finite;
} doubt;

SIMD_INLINE doubt doubt_within(const view *view, simd reach)
{
    const simd error = view->error.relative * (reach + view->origin_size) + view->error.absolute,
               wide = reach + 4 * error, area = wide * (0x1p-17f * wide + 64 * error) + LEAST_DOUBT;
    return (doubt){area, 2 * wide * area + LEAST_DOUBT, wide < MOST_REACH};
}

SIMD_INLINE void place_corner(lanes *faces, int corner, const view *view, simd4 point)
{
    const simd3 at = faces->corners[corner] = simd3_sub(point.xyz, view->origin);
    const simd reach = simd_abs(at.x) + simd_abs(at.y) + simd_abs(at.z);
    faces->names[corner] = (simd_int)point.w;
    faces->reach = corner ? simd_max(faces->reach, reach) : reach;
}

SIMD_INLINE void project(lanes *faces, const view *view)
{
    simd *x = faces->x, *y = faces->y;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        x[k] = simd3_dot(faces->corners[k], view->across[0]);
        y[k] = simd3_dot(faces->corners[k], view->across[1]);
    }
    const simd area = simd_fma(x[1] - x[0], y[2] - y[0], -((y[1] - y[0]) * (x[2] - x[0])));
    const simd_int sign = (simd_int)area & INT32_MIN;
    /* Where the sign is in doubt, so is the edges' inside, and no point is outside their lines. */
    const simd_int is_sure = simd_abs(area) > doubt_within(view, faces->reach).area;
    faces->area = simd_keep(is_sure, simd_abs(area));
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        faces->a[k] = (simd)(((simd_int)(y[k] - y[(k + 1) % 3]) ^ sign) & is_sure);
        faces->b[k] = (simd)(((simd_int)(x[(k + 1) % 3] - x[k]) ^ sign) & is_sure);
        faces->c[k] = -simd_fma(faces->a[k], x[k], faces->b[k] * y[k]);
    }
}

SIMD_INLINE simd3 normals_of(const simd3 corners[3])
{
    return simd3_cross(simd3_sub(corners[1], corners[0]), simd3_sub(corners[2], corners[0]));
}

/* Any two directions would be right, so long as no component passes 1. These are at right angles to the
 * normal, after Duff and others, "Building an orthonormal basis, revisited", 2017. */
SIMD_INLINE void look_along(view *view, simd3 normals)
{
    const simd3 sum = {simd_sum(normals.x), simd_sum(normals.y), simd_sum(normals.z)};
    const simd length = simd_sqrt(simd3_dot(sum, sum));
    const simd3 n = simd3_keep((length > 0x1p-60f) & (length < INFINITY), simd3_scale(sum, 1 / length));
    const simd sign = simd_select(n.z < 0, simd_of(-1), simd_of(1)), k = -1 / (sign + n.z),
               xy = n.x * n.y * k;
    view->across[0] = (simd3){1 + sign * n.x * n.x * k, sign * xy, -sign * n.x};
    view->across[1] = (simd3){xy, sign + n.y * n.y * k, -n.y};
}

/* Gives the faces' largest reach. Lanes past the last face repeat it. */
SIMD_INLINE simd open_view(view *view, const screening *screening, lanes *own)
{
    const float4 origin = screening->faces->corners[0];
    view->origin = simd3_of(origin);
    view->origin_size = fabsf(origin[0]) + fabsf(origin[1]) + fabsf(origin[2]);
    view->error = screening->tree->error;
    simd3 normals = {{0}, {0}, {0}};
    simd reach = {0};
    for (uint32_t first = 0; first < screening->count; first += SIMD_WIDTH) {
        const simd_int wanted = LANE_NUMBERS + (int32_t)first, is_face = wanted < (int32_t)screening->count;
        uint32_t numbers[SIMD_WIDTH];
        simd_store(numbers, (simd)((wanted & is_face) | (~is_face & ((int32_t)screening->count - 1))));
        lanes *faces = &own[first / SIMD_WIDTH];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++)
            place_corner(faces, k, view, simd_gather(screening->faces->corners + k, 3, numbers, 1));
        normals = simd3_add(normals, simd3_keep(is_face, normals_of(faces->corners)));
        reach = simd_max(reach, faces->reach);
    }
    look_along(view, normals);
    for (uint32_t first = 0; first < screening->count; first += SIMD_WIDTH)
        project(&own[first / SIMD_WIDTH], view);
    return simd_greatest(reach);
}

/* One of a `lanes`, in all lanes. */
SIMD_INLINE simd spread(const void *lanes, uint32_t lane)
{
    float value;
    memcpy(&value, (const float *)lanes + lane, sizeof value);
    return simd_of(value);
}

/* Whether corner i of one face is corner k of the others. */
typedef struct shared_corners {
    simd_int are[3][3];
} shared_corners;

SIMD_INLINE shared_corners shared_with(const lanes *own, uint32_t lane, const lanes *others)
{
    shared_corners shared;
#pragma GCC unroll 9
    for (int i = 0; i < 9; i++)
        shared.are[i / 3][i % 3] = (simd_int)spread(&own->names[i / 3], lane) == others->names[i % 3];
    return shared;
}

/* Only the sign bits count. Adding the doubt to a line moves it outward. */
SIMD_INLINE simd_int parted_by_edges(const lanes *own, uint32_t lane, const lanes *others, simd doubt)
{
    const shared_corners shared = shared_with(own, lane, others);
    simd_int parted = {0};
#pragma GCC unroll 3
    for (int edge = 0; edge < 3; edge++) {
        const int end = (edge + 1) % 3;
        const simd a = spread(&own->a[edge], lane), b = spread(&own->b[edge], lane),
                   c = spread(&own->c[edge], lane) + doubt, other_c = others->c[edge] + doubt;
        simd_int by_own = ~(simd_int){0}, by_others = by_own;
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            by_own &= (simd_int)simd_fma(a, others->x[k], simd_fma(b, others->y[k], c)) |
                      shared.are[edge][k] | shared.are[end][k];
            by_others &= (simd_int)simd_fma(others->a[edge], spread(&own->x[k], lane),
                                            simd_fma(others->b[edge], spread(&own->y[k], lane), other_c)) |
                         shared.are[k][edge] | shared.are[k][end];
        }
        parted |= by_own | by_others;
    }
    return parted;
}

/* On a regular grid, the faces that lie opposite at a corner have edges in line. A line through that corner,
 * along the far edge, parts them. */
SIMD_INLINE simd_int parted_at_corners(const lanes *own, uint32_t lane, const lanes *others,
                                       const shared_corners *shared, simd doubt)
{
    simd_int parted = {0};
    for (int edge = 0; edge < 3; edge++) {
        simd_int beyond = ~(simd_int){0};
        for (int k = 0; k < 3; k++)
            beyond &=
                (simd_fma(spread(&own->a[edge], lane), others->x[k],
                          simd_fma(spread(&own->b[edge], lane), others->y[k], spread(&own->c[edge], lane))) >
                 spread(&own->area, lane) + 2 * doubt) |
                shared->are[(edge + 2) % 3][k];
        parted |= beyond;
    }
    return parted;
}

/* Whether the corners that are not shared lie on one side of a plane, and there are some. */
SIMD_INLINE simd_int parted_by_plane(const simd3 plane[3], const simd3 corners[3],
                                     const simd_int is_shared[3], simd doubt)
{
    const simd3 normal = normals_of(plane);
    simd_int above = ~(is_shared[0] & is_shared[1] & is_shared[2]), below = above;
    for (int k = 0; k < 3; k++) {
        const simd height = simd3_dot(normal, simd3_sub(corners[k], plane[0]));
        above &= (height > doubt) | is_shared[k];
        below &= (height < -doubt) | is_shared[k];
    }
    return above | below;
}

__attribute__((noinline)) static simd_int parted_otherwise(const lanes *own, uint32_t lane,
                                                           const lanes *others, const doubt *doubt)
{
    const shared_corners shared = shared_with(own, lane, others);
    simd3 corners[3];
    simd_int own_shared[3], others_shared[3];
    for (int k = 0; k < 3; k++) {
        const simd3 *at = &own->corners[k];
        corners[k] = (simd3){spread(&at->x, lane), spread(&at->y, lane), spread(&at->z, lane)};
        own_shared[k] = shared.are[k][0] | shared.are[k][1] | shared.are[k][2];
        others_shared[k] = shared.are[0][k] | shared.are[1][k] | shared.are[2][k];
    }
    return parted_at_corners(own, lane, others, &shared, doubt->area) |
           parted_by_plane(corners, others->corners, others_shared, doubt->volume) |
           parted_by_plane(others->corners, corners, own_shared, doubt->volume);
}

/* The `wanted` lanes that may meet one of the faces. */
SIMD_INLINE unsigned suspects(const lanes *all, uint32_t face, const lanes *others, const doubt *doubt,
                              unsigned wanted)
{
    const lanes *own = &all[face / SIMD_WIDTH];
    const uint32_t lane = face % SIMD_WIDTH;
    wanted &= ~simd_bits(parted_by_edges(own, lane, others, doubt->area) & doubt->is_finite);
    return wanted ? wanted & ~simd_bits(parted_otherwise(own, lane, others, doubt) & doubt->is_finite) : 0;
}

SIMD_INLINE unsigned first_lanes(uint32_t count)
{
    return count < SIMD_WIDTH ? (1u << count) - 1 : (1u << SIMD_WIDTH) - 1;
}

SIMD_INLINE bool screen_own(const screening *screening, const lanes *own, const doubt *doubt)
{
    for (uint32_t face = 1; face < screening->count; face++)
        for (uint32_t first = 0; first < face; first += SIMD_WIDTH)
            for (unsigned left =
                     suspects(own, face, &own[first / SIMD_WIDTH], doubt, first_lanes(face - first));
                 left; left &= left - 1)
                if (!screening->with_own(screening->context, face, first + (uint32_t)__builtin_ctz(left)))
                    return false;
    return true;
}

bool SIMD_NAME(screen_pairs)(const screening *screening)
{
    const face_tree *tree = screening->tree;
    lanes own[MOST_SCREENED / SIMD_WIDTH], others;
    view view;
    const simd reach = open_view(&view, screening, own);
    doubt doubt = doubt_within(&view, reach);
    if (screening->with_own && !screen_own(screening, own, &doubt))
        return false;
    for (uint32_t first = 0; first < screening->slot_count; first += SIMD_WIDTH) {
        const uint32_t count = screening->slot_count - first;
        local_index corners[3 * SIMD_WIDTH];
        for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
            const size_t face = tree->faces[screening->slots[first + (lane < count ? lane : 0)]];
            memcpy(corners + 3 * lane, tree->corners + 3 * face, sizeof(local_index[3]));
        }
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++)
            place_corner(&others, k, &view, simd_gather(tree->points, 1, corners + k, 3));
        project(&others, &view);
        doubt = doubt_within(&view, simd_max(reach, others.reach));
        for (uint32_t face = 0; face < screening->count; face++)
            for (unsigned left = suspects(own, face, &others, &doubt, first_lanes(count)); left;
                 left &= left - 1)
                if (!screening->with_tree(screening->context, face,
                                          screening->slots[first + (uint32_t)__builtin_ctz(left)]))
                    return false;
    }
    return true;
}
