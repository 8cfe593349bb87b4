#include "measure/cover.h"
#include "measure/subtriangles.h"

/* The sources of a batch are flooded together, which fills the vectors, and each has a bit in the targets'
 * marks. Scans need two to three pairs for each face; crossed slivers would need a quadratic number. */
enum { BATCH = 64, PAIRS_PER_FACE = 16, LEAST_PAIRS = 4096 };

/* A source is shrunk by this share times its aspect ratio, which is well over the rounding of its weights. An
 * open edge that both meshes have then passes outside it. */
static const float SHRINKING = 0x1p-18f;

/* A point's weights for the shrunk face's second and third corner, and its height, are the products of its
 * offset from `corner` with the `axes`, less their fourth words. */
typedef struct source_frames {
    float4 corner[BATCH]; /* in the fourth word, what shrinking and rounding may add to a gap */
    float4 axes[3][BATCH];
} source_frames;

typedef struct flood {
    cover_job *job;
    source_frames frames;
    const local_index *faces; /* of the batch */
    uint64_t centred, failed; /* a bit for each of those */
    uint64_t *marks;          /* for each target, the sources that it is paired with */
    /* The pairs: a source's place in the batch, a target, and their gap, or -1 where they do not overlap. */
    uint32_t count;
    uint32_t *slots, *targets;
    float *gaps;
} flood;

SIMD_INLINE simd_triangles gather_faces(const cover_mesh *mesh, const local_index *faces)
{
    uint32_t corners[3 * SIMD_WIDTH];
#pragma GCC unroll 8
    for (size_t lane = 0; lane < SIMD_WIDTH; lane++)
        memcpy(corners + 3 * lane, mesh->corners + 3 * (size_t)faces[lane], sizeof(local_index[3]));
    return simd_gather_triangles(mesh->points, corners);
}

/* Gives the lanes whose faces are too thin. */
SIMD_INLINE unsigned frame_sources(source_frames *frames, size_t first, simd_triangles at)
{
    const simd3 ab = simd3_sub(at.b, at.a), ac = simd3_sub(at.c, at.a), bc = simd3_sub(at.c, at.b);
    const simd3 cross = simd3_cross(ab, ac);
    const simd squared = simd_max(simd_max(simd3_dot(ab, ab), simd3_dot(ac, ac)), simd3_dot(bc, bc));
    const simd area = simd_sqrt(simd3_dot(cross, cross)), inverse = 1 / area;
    const simd margin = SHRINKING * squared * inverse, widening = 1 / (1 - 3 * margin);
    const simd3 up = simd3_scale(cross, inverse);
    const simd slack = simd_fma(4 * margin, simd_sqrt(squared), simd_of(ROUNDING));
    simd_to_float4((simd4){at.a, slack}, frames->corner + first);
    simd_to_float4((simd4){simd3_scale(simd3_cross(ac, up), inverse * widening), margin * widening},
                   frames->axes[0] + first);
    simd_to_float4((simd4){simd3_scale(simd3_cross(up, ab), inverse * widening), margin * widening},
                   frames->axes[1] + first);
    simd_to_float4((simd4){.xyz = up}, frames->axes[2] + first);
    return simd_bits(~((margin < 0.01f) & (area > 1e-17f)));
}

/* A corner of a target, as the source sees it. */
typedef struct seen_point {
    simd weights[3], height;
} seen_point;

SIMD_INLINE seen_point see(const simd4 axes[3], simd3 offset)
{
    const simd b = simd3_dot(offset, axes[0].xyz) - axes[0].w, c = simd3_dot(offset, axes[1].xyz) - axes[1].w;
    return (seen_point){{1 - b - c, b, c}, simd3_dot(offset, axes[2].xyz)};
}

/* The largest gap on the part of an edge that passes over the source, or -1 if none does. */
SIMD_INLINE simd gap_on_edge(const seen_point *from, const seen_point *to)
{
    simd enters = {0}, leaves = simd_of(1);
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        const simd at = from->weights[i] / (from->weights[i] - to->weights[i]);
        enters = simd_max(simd_keep(from->weights[i] < 0, at), enters);
        leaves = simd_min(simd_select(to->weights[i] < 0, at, leaves), leaves);
    }
    const simd rise = to->height - from->height;
    const simd gap = simd_max(simd_abs(simd_fma(enters, rise, from->height)),
                              simd_abs(simd_fma(leaves, rise, from->height)));
    return simd_select(enters <= leaves, gap, simd_of(-1));
}

/* Twice the area of an edge and a corner of the source. Both faces at the edge get the same bits. */
SIMD_INLINE simd area_to_corner(const seen_point *from, const seen_point *to, int corner)
{
    const int next = (corner + 1) % 3, previous = (corner + 2) % 3;
    return from->weights[next] * to->weights[previous] - from->weights[previous] * to->weights[next];
}

SIMD_INLINE void add_pair(flood *flood, uint32_t *count, uint32_t slot, local_index target)
{
    const uint64_t known = flood->marks[target];
    flood->marks[target] = known | (uint64_t)1 << slot;
    flood->slots[*count] = slot;
    flood->targets[*count] = target;
    *count += (uint32_t)(~known >> slot & 1);
}

/* Measures up to eight pairs, and adds those of their targets' neighbours. A target that does not overlap its
 * source leads on toward the centre. */
SIMD_INLINE void flood_pairs(flood *flood, uint32_t first, uint32_t count)
{
    const cover_mesh *mesh = flood->job->target;
    const simd_int live = LANE_NUMBERS < (int32_t)count;
    uint32_t slots[SIMD_WIDTH], targets[SIMD_WIDTH];
    simd_store(slots, simd_keep(live, simd_load(flood->slots + first)));
    simd_store(targets, simd_keep(live, simd_load(flood->targets + first)));
    const simd_triangles at = gather_faces(mesh, targets);
    const simd4 corner = simd_gather(flood->frames.corner, 1, slots, 1);
    const simd4 axes[3] = {simd_gather(flood->frames.axes[0], 1, slots, 1),
                           simd_gather(flood->frames.axes[1], 1, slots, 1),
                           simd_gather(flood->frames.axes[2], 1, slots, 1)};
    const seen_point points[3] = {see(axes, simd3_sub(at.a, corner.xyz)),
                                  see(axes, simd3_sub(at.b, corner.xyz)),
                                  see(axes, simd3_sub(at.c, corner.xyz))};
    simd gap = simd_of(-1), to_centre[3] = {{0}};
    simd_int passes[3];
#pragma GCC unroll 3
    for (int side = 0; side < 3; side++) {
        const simd found = gap_on_edge(&points[side], &points[(side + 1) % 3]);
        passes[side] = found >= 0;
        gap = simd_max(found, gap);
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        simd areas[3], rise = {0};
#pragma GCC unroll 3
        for (int side = 0; side < 3; side++) {
            areas[side] = area_to_corner(&points[side], &points[(side + 1) % 3], i);
            rise = simd_fma(areas[side], points[(side + 2) % 3].height, rise);
            to_centre[side] += areas[side];
        }
        const simd_int is_inside = simd_min(simd_min(areas[0], areas[1]), areas[2]) >= 0;
        gap = simd_max(simd_select(is_inside, simd_abs(rise / (areas[0] + areas[1] + areas[2])), gap), gap);
    }
    const simd least = simd_min(simd_min(to_centre[0], to_centre[1]), to_centre[2]);
    const simd area =
        (points[1].weights[1] - points[0].weights[1]) * (points[2].weights[2] - points[0].weights[2]) -
        (points[1].weights[2] - points[0].weights[2]) * (points[2].weights[1] - points[0].weights[1]);
    const simd_int overlaps = gap >= 0, is_near = gap <= flood->job->limit;
    simd_store(flood->gaps + first, simd_select(overlaps, gap + corner.w, gap));

    const simd4 beyond = simd_gather((const float4 *)mesh->across, 1, targets, 1);
    const simd_int across[3] = {(simd_int)beyond.xyz.x, (simd_int)beyond.xyz.y, (simd_int)beyond.xyz.z};
    const simd_int is_open =
        (passes[0] & (across[0] < 0)) | (passes[1] & (across[1] < 0)) | (passes[2] & (across[2] < 0));
    const simd_int goes_on = live & (area > 0) & is_near & ~is_open;
    for (unsigned lanes = simd_bits(live & overlaps & ~goes_on); lanes; lanes &= lanes - 1)
        flood->failed |= (uint64_t)1 << slots[__builtin_ctz(lanes)];
    const unsigned centred = simd_bits(goes_on & overlaps & (least >= 0));
    uint64_t centred_slots = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < SIMD_WIDTH; lane++)
        centred_slots |= (uint64_t)(centred >> lane & 1) << slots[lane];
    flood->centred |= centred_slots;

    unsigned next = 0;
#pragma GCC unroll 3
    for (int side = 0; side < 3; side++)
        next |= simd_bits(goes_on & (across[side] >= 0) &
                          (passes[side] | (~overlaps & (to_centre[side] == least))))
                << SIMD_WIDTH * side;
    uint32_t end = flood->count;
    for (; next; next &= next - 1) {
        const int bit = __builtin_ctz(next);
        add_pair(flood, &end, slots[bit % SIMD_WIDTH], ((const local_index *)across)[bit]);
    }
    flood->count = end;
}

static void start_batch(flood *flood, uint32_t count)
{
    flood->count = 0;
    flood->centred = flood->failed = 0;
    for (uint32_t first = 0; first < count; first += SIMD_WIDTH) {
        local_index faces[SIMD_WIDTH];
        simd_store(faces,
                   simd_keep(LANE_NUMBERS < (int32_t)(count - first), simd_load(flood->faces + first)));
        flood->failed |=
            (uint64_t)frame_sources(&flood->frames, first, gather_faces(flood->job->source, faces)) << first;
    }
    uint32_t end = 0;
    for (uint32_t slot = 0; slot < count; slot++) {
        const local_index seed = flood->job->seeds[flood->faces[slot]];
        if (seed != NO_INDEX && !(flood->failed >> slot & 1))
            add_pair(flood, &end, slot, seed);
    }
    flood->count = end;
}

/* Links the errors of the sources that are covered within the limit, and lists the others. */
SIMD_INLINE void finish_batch(flood *flood, uint32_t count, bool from_second)
{
    cover_job *job = flood->job;
    const float *carried = job->errors.carried;
    const float limit = job->limit * (1 - 0x1p-21f);
    uint64_t covered = flood->centred & ~flood->failed;
    for (uint32_t pair = 0; pair < flood->count; pair++) {
        const uint32_t slot = flood->slots[pair], face = flood->faces[slot], target = flood->targets[pair];
        const float gap = flood->gaps[pair];
        flood->marks[target] = 0;
        covered &= ~((uint64_t)((gap >= 0) & (carried[from_second ? target : face] + gap > limit)) << slot);
        if (from_second)
            job->met[target] = face;
    }
    for (uint64_t left = ~covered & UINT64_MAX >> (BATCH - count); left; left &= left - 1)
        job->uncovered[job->uncovered_count++] = flood->faces[__builtin_ctzll(left)];
    for (uint32_t pair = 0; pair < flood->count; pair++) {
        const uint32_t slot = flood->slots[pair], face = flood->faces[slot], target = flood->targets[pair];
        const float gap = flood->gaps[pair];
        link_face_errors(&job->errors, from_second ? target : face, from_second ? face : target,
                         ((covered >> slot & 1) & (gap >= 0)) ? gap : -INFINITY);
    }
}

bool SIMD_NAME(cover_faces)(cover_job *job, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const uint32_t capacity = 4 * job->target->face_count + LEAST_PAIRS, room = capacity + 4 * SIMD_WIDTH;
    flood flood = {job, .marks = ARENA_ZEROED(scratch, uint64_t, job->target->face_count),
                   .slots = ARENA_NEW(scratch, uint32_t, room), .targets = ARENA_NEW(scratch, uint32_t, room),
                   .gaps = ARENA_NEW(scratch, float, room)};
    int64_t work_left = LEAST_PAIRS + PAIRS_PER_FACE * ((int64_t)job->count + job->target->face_count);
    job->uncovered_count = 0;
    for (uint32_t start = 0; start < job->count && !arena_failed(scratch); start += BATCH) {
        const uint32_t count = job->count - start < BATCH ? job->count - start : BATCH;
        flood.faces = job->faces + start;
        start_batch(&flood, count);
        uint32_t first = 0;
        while (first < flood.count && flood.count < capacity && first < work_left) {
            const uint32_t lanes = flood.count - first < SIMD_WIDTH ? flood.count - first : SIMD_WIDTH;
            flood_pairs(&flood, first, lanes);
            first += lanes;
        }
        work_left -= first;
        for (; first < flood.count; first++) {
            flood.failed |= (uint64_t)1 << flood.slots[first];
            flood.gaps[first] = -1;
        }
        if (job->from_second)
            finish_batch(&flood, count, true);
        else
            finish_batch(&flood, count, false);
    }
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}

/* The uncovered faces are boxed in GROUPS. Those whose boxes meet a given one are the intersection of two
 * sets for each axis. */
enum { GROUPS = 32 * SIMD_WIDTH, BINS = 128 };

/* The bins of the face's lower corner, then of its upper. */
SIMD_INLINE simd_int bins_of_face(const cover_mesh *mesh, size_t face, float margin)
{
    const local_index *corners = mesh->corners + 3 * face;
    const float4 a = mesh->points[corners[0]], b = mesh->points[corners[1]], c = mesh->points[corners[2]];
    const simd least = simd_min(simd_min(simd_pair(a, -a), simd_pair(b, -b)), simd_pair(c, -c)) - margin;
    const simd bins =
        simd_fma(least, (simd){1, 1, 1, 1, -1, -1, -1, -1} * (BINS / 2.0f), simd_of(BINS / 2.0f));
    return __builtin_convertvector(simd_clamp(bins, simd_of(0), simd_of(BINS - 1)), simd_int);
}

uint32_t SIMD_NAME(list_near_uncovered)(const cover_job *job, local_index *targets)
{
    simd_int begun_by[3][BINS] = {0}, ending_from[3][BINS] = {0};
    for (uint64_t i = 0; i < job->uncovered_count; i++) {
        const uint64_t group = i * GROUPS / job->uncovered_count;
        const simd_int bins = bins_of_face(job->source, job->uncovered[i], job->limit);
        for (int axis = 0; axis < 3; axis++) {
            begun_by[axis][bins[axis]][group / 32] |= (int32_t)(1u << group % 32);
            ending_from[axis][bins[4 + axis]][group / 32] |= (int32_t)(1u << group % 32);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        for (int bin = 1; bin < BINS; bin++) {
            begun_by[axis][bin] |= begun_by[axis][bin - 1];
            ending_from[axis][BINS - 1 - bin] |= ending_from[axis][BINS - bin];
        }
    }
    uint32_t count = 0;
    for (local_index face = 0; face < job->target->face_count; face++) {
        const simd_int bins = bins_of_face(job->target, face, 0);
        simd_int near = ~(simd_int){0};
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            near &= begun_by[axis][bins[4 + axis]] & ending_from[axis][bins[axis]];
        targets[count] = face;
        count += simd_bits(near != 0) != 0;
    }
    return count;
}
