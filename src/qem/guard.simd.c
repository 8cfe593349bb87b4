/* After Klein, Liebich and Strasser, "Mesh reduction with error control", 1996. */
#include "qem/guard.h"
#include "mesh/pages.h"
#include "qem/costs.h"
#include "qem/field_guard.h"
#include "qem/float3.h"
#include "qem/merged_fan.h"

/* Shares of the squared tolerance. Where the witnesses and the quadrics' estimate are both this near, the new
 * edges need no tracing. On a terrain and a casting, 0.1 for the first lets more faces exceed the limit, and
 * takes 7 to 10% more time for the further tries. */
static const float SAFE_FOR_WITNESSES = 0.03f, SAFE_FOR_ESTIMATE = 0.002f;
/* Of the squared limit on the distance from a plane: with an estimate below this, no plane is tested. Chosen.
 */
static const float SAFE_FOR_PLANES = 0.001f;

/* The faces that a collapse leaves. */
typedef struct new_fan {
    uint32_t count;
    spoke spokes[MERGED_FAN_CAPACITY];
    local_index faces[MERGED_FAN_CAPACITY];
    flat_triangles flat[2 * MAX_FAN / SIMD_WIDTH];
} new_fan;

SIMD_INLINE uint32_t take_witnesses(guard *guard, local_index first, uint32_t moving)
{
    for (local_index witness = first; witness != NO_INDEX; witness = guard->next_witness[witness])
        guard->moving[moving++] = witness;
    return moving;
}

/* Also lists the witnesses of all the faces that change, after the `moving` that are listed already. */
SIMD_INLINE void gather_fan(guard *guard, const patch *patch, edge edge, uint32_t moving, new_fan *fan)
{
    for (int end = 0; end < 1 + (edge.a != edge.b); end++) {
        const local_index point = end ? edge.b : edge.a;
        for (const spoke *at = fan_of(patch, point); at < fan_of(patch, point + 1); at++) {
            const bool listed = end && spoke_holds(*at, edge.a);
            moving = take_witnesses(guard, listed ? NO_INDEX : guard->first_at_face[spoke_face(patch, at)],
                                    moving);
        }
    }
    fan->count = list_merged_fan(patch, edge, fan->spokes, fan->faces);
    guard->moving_count = moving;
    float least = guard->squared_tolerances[guard->witness_of[patch->sources[edge.a]]];
    for (uint32_t i = 0; i < moving; i++) {
        const float own = guard->squared_tolerances[guard->moving[i]];
        least = own < least ? own : least;
    }
    guard->squared_tolerance = least;
}

SIMD_INLINE float tolerance_at(const guard *guard, local_index witness)
{
    return guard->is_strict ? guard->squared_tolerance : guard->squared_tolerances[witness];
}

/* A squared distance with a small number in its lowest bits, so that the minimum also tells which it was. */
SIMD_INLINE simd numbered(simd squared, uint32_t first)
{
    return (simd)(((simd_int)(squared + FLT_MIN) & ~0xff) | (LANE_NUMBERS + (int32_t)first));
}

/* The old face nearest to the new point, as a spoke of one of its corners. */
typedef struct nearest_face {
    float squared;
    local_index centre;
    uint32_t spoke;
} nearest_face;

SIMD_INLINE void search_fan(const old_surface *old, local_index centre, float4 place, nearest_face *best)
{
    const uint32_t start = old->fan_start[centre], size = old->fan_start[centre + 1] - start;
    for (uint32_t first = 0; first < size && first < MAX_FAN; first += SIMD_WIDTH) {
        const flat_triangles flat =
            flatten(old->points, old->spokes + start + first, old->points[centre], place);
        const simd squared =
            numbered(flat_distance_squared(&flat, (simd3){flat.x.w, flat.y.w, flat.z.w}), first);
        const simd least =
            simd_least(simd_select(LANE_NUMBERS < (int32_t)(size - first), squared, simd_of(FLT_MAX)));
        if (least[0] < best->squared)
            *best = (nearest_face){least[0], centre, start + ((uint32_t)((simd_int)least)[0] & 0xff)};
    }
}

/* While the face found is too far, moves on to that face's other corners. */
SIMD_INLINE void search_beyond(const old_surface *old, float4 place, float enough, nearest_face *best)
{
    for (float before = FLT_MAX; best->squared > enough && best->squared < 0.99f * before;) {
        const spoke face = old->spokes[best->spoke];
        before = best->squared;
        search_fan(old, face.next, place, best);
        search_fan(old, face.previous, place, best);
    }
}

/* The largest squared distance of a witness from the new faces, or INFINITY if one exceeds its tolerance.
 * Raises `field_change` likewise. */
SIMD_INLINE float move_witnesses(guard *guard, const new_fan *fan, float4 place, float *field_change)
{
    simd farthest = {0};
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        const simd3 at = simd3_sub(simd3_of(guard->old.points[guard->moving[i]]), simd3_of(place));
        simd best = simd_of(FLT_MAX);
        for (uint32_t first = 0; first < fan->count; first += SIMD_WIDTH) {
            const flat_triangles *flat = &fan->flat[first / SIMD_WIDTH];
            best = simd_min(numbered(flat_distance_squared(flat, flat_coordinates(flat, at)), first), best);
        }
        best = simd_least(best);
        farthest = simd_max(farthest, best);
        const uint32_t nearest = (uint32_t)((simd_int)best)[0] & (2 * MAX_FAN - 1);
        guard->moving_to[i] = fan->faces[nearest];
        if (guard->fields) { /* the padding repeats the first face */
            const float change =
                change_at_witness(guard->fields, guard->moving[i], guard->old.points[guard->moving[i]],
                                  nearest < fan->count ? nearest : 0);
            *field_change = change > *field_change ? change : *field_change;
            if (change > guard->squared_tolerance)
                break;
        }
        if (best[0] > tolerance_at(guard, guard->moving[i]))
            return INFINITY;
    }
    return farthest[0];
}

/* Starts at the nearest witness. */
SIMD_INLINE nearest_face find_nearest_face(const guard *guard, float4 place)
{
    const old_surface *old = &guard->old;
    uint64_t nearest = UINT64_MAX; /* a squared distance's bits, then the witness */
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        const float4 gap = float3_between(place, old->points[guard->moving[i]]);
        const attribute_word squared = {.real = float3_dot(gap, gap)};
        const uint64_t key = (uint64_t)squared.label << 32 | guard->moving[i];
        nearest = key < nearest ? key : nearest;
    }
    nearest_face best = {.squared = FLT_MAX};
    if (guard->moving_count)
        search_fan(old, (local_index)nearest, place, &best);
    search_beyond(old, place, guard->traces_fields ? 0 : guard->squared_tolerance, &best);
    return best;
}

/* Most witnesses lie over the fan of the point that they were merged into, and the rest just beyond it. */
void SIMD_NAME(guard_place_witnesses)(guard *guard, const patch *patch, const local_index *chains)
{
    const old_surface now = {patch->points, patch->fan_start, .spokes = patch->spokes};
    flat_triangles flat[MAX_FAN / SIMD_WIDTH];
    for (local_index point = 0; point < patch->point_count; point++) {
        const uint32_t start = patch->fan_start[point],
                       size = fan_size(patch, point) < MAX_FAN ? fan_size(patch, point) : MAX_FAN;
        const float4 centre = patch->points[point];
        for (uint32_t first = 0; chains[point] != NO_INDEX && first < size; first += SIMD_WIDTH)
            flat[first / SIMD_WIDTH] = flatten(patch->points, patch->spokes + start + first, centre, centre);
        for (local_index witness = chains[point], next; witness != NO_INDEX; witness = next) {
            const float4 place = guard->old.points[witness];
            const simd3 at = simd3_sub(simd3_of(place), simd3_of(centre));
            simd least = simd_of(FLT_MAX);
            for (uint32_t first = 0; first < size; first += SIMD_WIDTH) {
                const flat_triangles *faces = &flat[first / SIMD_WIDTH];
                const simd squared =
                    numbered(flat_distance_squared(faces, flat_coordinates(faces, at)), first);
                least = simd_select(LANE_NUMBERS < (int32_t)(size - first), simd_min(squared, least), least);
            }
            least = simd_least(least);
            const uint32_t nearest = (uint32_t)((simd_int)least)[0] & 0xff;
            nearest_face best = {least[0], point, start + (nearest < size ? nearest : 0)};
            search_beyond(&now, place, SAFE_FOR_WITNESSES * guard->squared_tolerances[witness], &best);
            next = guard->next_witness[witness];
            list_witness(guard, witness, patch->spoke_corners[best.spoke] / 4);
        }
    }
}

/* An old face relative to the new point, and a point inside it that is about the nearest. */
typedef struct trace_start {
    float4 corners[3], foot;
    uint32_t numbers[3];
    local_index points[3];
    float weights[3]; /* of the corners, at the foot */
} trace_start;

SIMD_INLINE trace_start start_from(const old_surface *old, nearest_face under, float4 place)
{
    const spoke face = old->spokes[under.spoke];
    const local_index points[3] = {under.centre, face.next, face.previous};
    trace_start start;
    for (uint32_t i = 0; i < 3; i++) {
        start.corners[i] = float3_between(place, old->points[points[i]]);
        start.points[i] = points[i];
        start.numbers[i] = turned_corner(old->spoke_corners[under.spoke], i);
    }
    const float4 *at = start.corners, normal = float3_cross(at[1] - at[0], at[2] - at[0]);
    const float least = 1e-3f * float3_dot(normal, normal) + FLT_MIN;
    float total = 0;
    start.foot = (float4){0};
    for (uint32_t i = 0; i < 3; i++) {
        const float share = float3_dot(float3_cross(at[(i + 1) % 3], at[(i + 2) % 3]), normal);
        const float weight = start.weights[i] = share > least ? share : least;
        start.foot += weight * at[i];
        total += weight;
    }
    start.foot /= total;
    for (uint32_t i = 0; i < 3; i++)
        start.weights[i] /= total;
    return start;
}

/* Steps along a new edge from the share `along` to its end, each time as far as the tolerance has room for.
 */
static bool stays_near_by_search(const guard *guard, float4 place, float4 end, float along)
{
    enum { MOST_STEPS = 256 };
    const float OVERSTEP = 1.02f; /* or steps would dwindle; any more would reach the limit itself */
    const float tolerance = sqrtf(guard->squared_tolerance), length = float3_length(end);
    while (along < 1) {
        const float4 at = place + end * along;
        float distance = INFINITY;
        nearest_lower(&guard->old.nearest, (double[3]){at[0], at[1], at[2]}, 0, 1, &distance);
        if (distance > tolerance)
            return false;
        along += fmaxf((OVERSTEP * tolerance - distance) / length, 1.0f / MOST_STEPS);
    }
    return true;
}

/* Eight old edges, and where eight new ones cross them. */
typedef struct crossings {
    simd_int right, left;    /* corners at the old edges' ends */
    simd toward_left, along; /* shares of the old edges, and of the new */
} crossings;

/* The new edges are those of the fan's faces from `first` on. */
static bool keeps_fields(const guard *guard, const crossings *at, unsigned lanes, uint32_t first)
{
    for (; lanes; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        const local_index right = guard->old.points_at[at->right[lane]],
                          left = guard->old.points_at[at->left[lane]];
        if (change_on_edge(guard->fields, (local_index[3]){right, left, left},
                           (float[3]){0, at->toward_left[lane], 0}, first + (uint32_t)lane,
                           fmaxf(at->along[lane], 0)) > guard->squared_tolerance)
            return false;
    }
    return true;
}

/* Eight new edges, from the origin to `end`, each followed along the line in which a plane through it cuts
 * the old surface. One that leaves the surface at a boundary, as over a concavity or a hole, goes on by
 * searching. */
SIMD_INLINE bool traces_stay_near(const guard *guard, const trace_start *start, float4 place, simd3 end,
                                  simd3 up, simd_int live, uint32_t first)
{
    enum { MOST_STEPS = 256 };
    const simd3 foot = simd3_of(start->foot), leftward = simd3_cross(up, simd3_sub(end, foot));
    simd3 right = foot, left = foot;
    simd right_side = {0}, left_side = {0}, sides[3];
    simd_int corner = {0}, tracing = {0};
    crossings crossed = {0};
    for (int i = 0; i < 3; i++)
        sides[i] = simd3_dot(leftward, simd3_of(start->corners[i] - start->foot));
    for (int i = 0; i < 3; i++) {
        const int next = (i + 1) % 3, previous = (i + 2) % 3;
        const simd_int ahead = (sides[next] <= 0) & (sides[previous] > 0);
        right = simd3_select(ahead, simd3_of(start->corners[next]), right);
        left = simd3_select(ahead, simd3_of(start->corners[previous]), left);
        right_side = simd_select(ahead, sides[next], right_side);
        left_side = simd_select(ahead, sides[previous], left_side);
        corner |= ahead & (int32_t)start->numbers[i];
        crossed.right |= ahead & (int32_t)start->numbers[next];
        crossed.left |= ahead & (int32_t)start->numbers[previous];
        tracing |= ahead;
    }
    simd traced = simd_keep(tracing, simd_of(1)); /* the share of the edge that was traced */
    const simd inverse = 1 / (simd3_dot(end, end) + FLT_MIN), tolerance = simd_of(guard->squared_tolerance);
    for (int step = 0; step < MOST_STEPS; step++) {
        const simd3 at = simd3_fma(simd3_sub(left, right), right_side / (right_side - left_side), right);
        const simd along = simd3_dot(at, end) * inverse;
        const simd3 to_end = simd3_sub(at, end), gap = simd3_fma(end, -simd_max(along, simd_of(0)), at);
        tracing &=
            (along < 0.999f) & (simd3_dot(to_end, to_end) > (guard->traces_fields ? (simd){0} : tolerance));
        uint32_t corners[SIMD_WIDTH];
        simd_store(corners, (simd)corner);
        const simd squared = simd3_dot(gap, gap);
        for (unsigned far = simd_bits(tracing & (squared > tolerance)); far; far &= far - 1)
            if (guard->is_strict ||
                squared[__builtin_ctz(far)] > guard->squared_at_edges[corners[__builtin_ctz(far)]])
                return false;
        if (guard->traces_fields) {
            crossed.toward_left = right_side / (right_side - left_side), crossed.along = along;
            if (!keeps_fields(guard, &crossed, simd_bits(tracing & live), first))
                return false;
        }
        if (!simd_bits(tracing))
            break;
        const simd4 beyond = simd_gather(guard->old.beyond, 1, corners, 1);
        const simd3 point = simd3_sub(beyond.xyz, simd3_of(place));
        const simd side = simd3_dot(leftward, simd3_sub(point, foot));
        const simd_int on_left = side > 0, far_corner = (simd_int)beyond.w,
                       turned = (far_corner & 3) + 2 + on_left;
        right = simd3_select(on_left, right, point), right_side = simd_select(on_left, right_side, side);
        left = simd3_select(on_left, point, left), left_side = simd_select(on_left, side, left_side);
        crossed.right = (crossed.right & on_left) | (far_corner & ~on_left);
        crossed.left = (far_corner & on_left) | (crossed.left & ~on_left);
        traced = simd_select(tracing & (far_corner < 0), simd_max(along, simd_of(0)), traced);
        tracing &= far_corner >= 0;
        corner = ((far_corner & ~3) + turned - ((turned > 2) & 3)) & (far_corner >= 0);
    }
    for (unsigned lost = guard->old.nearest.face_count ? simd_bits(live & (traced < 1)) : 0; lost;
         lost &= lost - 1) {
        const int lane = __builtin_ctz(lost);
        if (!stays_near_by_search(guard, place, (float4){end.x[lane], end.y[lane], end.z[lane]},
                                  traced[lane]))
            return false;
    }
    return true;
}

/* Each edge's plane halves the angle between its two faces, so that on a crease it lies in neither. */
SIMD_INLINE bool edges_stay_near(guard *guard, const patch *patch, const new_fan *fan,
                                 const trace_start *start, float4 place)
{
    float4 normals[2 * MAX_FAN];
    uint32_t twins[2 * MAX_FAN + SIMD_WIDTH];
    for (uint32_t first = 0; first < fan->count; first += SIMD_WIDTH)
        simd_to_float4(fan->flat[first / SIMD_WIDTH].z, normals + first);
    for (uint32_t i = 0; i < fan->count; i++)
        guard->arrivals[current_point(patch, fan->spokes[i].previous)] = (uint8_t)i;
    for (uint32_t i = 0; i < round_up(fan->count, SIMD_WIDTH); i++) {
        const local_index next = current_point(patch, fan->spokes[i].next), twin = guard->arrivals[next];
        twins[i] = twin < fan->count && current_point(patch, fan->spokes[twin].previous) == next ? twin : i;
    }
    for (uint32_t first = 0; first < fan->count; first += SIMD_WIDTH) {
        const simd3 end =
            simd3_sub(simd_gather(patch->points, 1, &fan->spokes[first].next, 2).xyz, simd3_of(place));
        const simd3 up =
            simd3_add(fan->flat[first / SIMD_WIDTH].z.xyz, simd_gather(normals, 1, twins + first, 1).xyz);
        if (!traces_stay_near(guard, start, place, end, up, LANE_NUMBERS < (int32_t)(fan->count - first),
                              first))
            return false;
    }
    return true;
}

/* An open fan has one edge more than faces, and no face has that edge as its `next`. */
static bool last_edge_stays_near(const guard *guard, const patch *patch, const new_fan *fan, float4 place)
{
    for (uint32_t i = 0; i < fan->count && guard->old.nearest.face_count; i++) {
        const local_index end = current_point(patch, fan->spokes[i].previous);
        bool traced = false;
        for (uint32_t other = 0; other < fan->count; other++)
            traced |= current_point(patch, fan->spokes[other].next) == end;
        if (!traced && !stays_near_by_search(guard, place, named(patch->points[end], 0) - place, 0))
            return false;
    }
    return true;
}

/* Whether the point of an old open edge that is nearest to the new point stays near the fan. Its ends may,
 * while the new point cuts a notch between them. */
static bool open_edge_stays_near(const guard *guard, const new_fan *fan, float4 place, edge edge)
{
    const float4 from = float3_between(place, guard->old.points[edge.a]),
                 along = float3_between(guard->old.points[edge.a], guard->old.points[edge.b]);
    const float share = -float3_dot(from, along) / float3_dot(along, along);
    if (!(share > 0 && share < 1))
        return true;
    simd_int is_near = {0};
    for (const flat_triangles *flat = fan->flat;
         flat < fan->flat + (fan->count + SIMD_WIDTH - 1) / SIMD_WIDTH; flat++)
        is_near |= flat_distance_squared(flat, flat_coordinates(flat, simd3_of(from + along * share))) <=
                   tolerance_at(guard, edge.a);
    return simd_bits(is_near);
}

static bool boundary_stays_near(const guard *guard, const new_fan *fan, float4 place)
{
    const old_surface *old = &guard->old;
    for (const local_index *witness = guard->moving; witness < guard->moving + guard->moving_count;
         witness++) {
        const uint32_t start = old->fan_start[*witness], size = old->fan_start[*witness + 1] - start;
        for (uint32_t at = start; at < start + size && size <= MAX_FAN; at++)
            for (uint32_t turn = 1; turn < 3; turn++)
                if ((attribute_word){.real = old->beyond[turned_corner(old->spoke_corners[at], turn)][3]}
                            .label == NO_INDEX &&
                    !open_edge_stays_near(
                        guard, fan, place,
                        (edge){*witness, turn == 2 ? old->spokes[at].next : old->spokes[at].previous}))
                    return false;
    }
    return true;
}

/* Where witnesses are this many for each face, a field can do little between them. Chosen. */
enum { DENSE_WITNESSES = 2 };

SIMD_INLINE bool allows_fan(guard *guard, const patch *patch, edge edge, float4 place, bool is_flip,
                            new_fan *fan)
{
    if (!fan->count)
        return false;
    for (uint32_t first = 0; first < fan->count; first += SIMD_WIDTH)
        fan->flat[first / SIMD_WIDTH] = flatten(patch->points, fan->spokes + first, place, place);
    const float spread = guard->fields ? field_guard_load_fan(guard->fields, patch, edge, place, is_flip,
                                                              fan->spokes, fan->count)
                                       : 0;
    float field_change = 0;
    const float farthest = move_witnesses(guard, fan, place, &field_change);
    if (farthest == INFINITY || field_change > guard->squared_tolerance)
        return false;
    const float safe = SAFE_FOR_WITNESSES * guard->squared_tolerance;
    guard->traces_fields =
        field_change > safe || (spread > safe && guard->moving_count < DENSE_WITNESSES * fan->count);
    const bool at_boundary = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_OPEN;
    if (!at_boundary && !is_flip && !guard->traces_fields && farthest < safe &&
        !estimate_exceeds(patch, edge, place, SAFE_FOR_ESTIMATE * guard->squared_tolerance))
        return true;
    const nearest_face under = find_nearest_face(guard, place);
    if (under.squared > tolerance_at(guard, under.centre))
        return false;
    const trace_start start = start_from(&guard->old, under, place);
    if (guard->traces_fields &&
        change_on_edge(guard->fields, start.points, start.weights, 0, 0) > guard->squared_tolerance)
        return false;
    return edges_stay_near(guard, patch, fan, &start, place) &&
           (!at_boundary ||
            (last_edge_stays_near(guard, patch, fan, place) && boundary_stays_near(guard, fan, place)));
}

/* The merged fan of a point with itself has each face twice. */
static void keep_first_faces(new_fan *fan, uint32_t count)
{
    fan->count = count;
    for (uint32_t padding = count; padding < count + SIMD_WIDTH; padding++) {
        fan->spokes[padding] = fan->spokes[0];
        fan->faces[padding] = fan->faces[0];
    }
}

bool SIMD_NAME(guard_allows)(guard *guard, const patch *patch, edge edge, float4 place)
{
    new_fan fan;
    gather_fan(guard, patch, edge, 0, &fan);
    if (edge.a == edge.b)
        keep_first_faces(&fan, fan.count / 2);
    return allows_fan(guard, patch, edge, place, false, &fan);
}

/* The fan of the diagonal's first end gains a face. */
bool SIMD_NAME(guard_allows_flip)(guard *guard, const patch *patch, const proposed_step *flip)
{
    const edge centre = {flip->diagonal.a, flip->diagonal.a};
    const local_index added = patch->face_sources[flip->faces[1]];
    new_fan fan;
    gather_fan(guard, patch, centre, take_witnesses(guard, guard->first_at_face[added], 0), &fan);
    const uint32_t count = fan.count / 2;
    for (uint32_t i = 0; i < count; i++)
        if (fan.faces[i] == patch->face_sources[flip->faces[0]])
            fan.spokes[i].previous = flip->diagonal.b;
    fan.spokes[count] = (spoke){flip->diagonal.b, flip->edge.b};
    fan.faces[count] = added;
    keep_first_faces(&fan, count + 1);
    return allows_fan(guard, patch, centre, float3_of(patch->points[centre.a]), true, &fan);
}

/* The quadrics weigh faces by squared area, so they miss a small, steep face among large ones. */
SIMD_INLINE bool leaves_planes(const patch *patch, local_index point, float4 place, float squared)
{
    const simd3 centre = simd3_of(patch->points[point]), move = simd3_sub(simd3_of(place), centre);
    simd_int leaves = {0};
    for (uint32_t first = 0, size = fan_size(patch, point); first < size; first += SIMD_WIDTH) {
        const spoke *spokes = fan_of(patch, point) + first;
        const simd3 normal =
            simd3_cross(simd3_sub(simd_gather(patch->points, 1, &spokes->next, 2).xyz, centre),
                        simd3_sub(simd_gather(patch->points, 1, &spokes->previous, 2).xyz, centre));
        const simd height = simd3_dot(normal, move);
        leaves |= (LANE_NUMBERS < (int32_t)(size - first)) &
                  (height * height > squared * simd3_dot(normal, normal));
    }
    return simd_bits(leaves);
}

bool SIMD_NAME(needs_guard)(const unguarded_limits *limits, const patch *patch, edge edge, float4 place,
                            float radius)
{
    const float left = limit_left(limits, patch, edge), most = limits->plane_share * left;
    if (radius > limits->limit - (1 - limits->radius_share) * left ||
        estimate_needs_guard(limits, patch, edge, place))
        return true;
    if (!estimate_exceeds(patch, edge, place, SAFE_FOR_PLANES * most * most))
        return false;
    const float4 from_a = float3_between(patch->points[edge.a], place),
                 from_b = float3_between(patch->points[edge.b], place);
    return (float3_dot(from_a, from_a) > most * most && leaves_planes(patch, edge.a, place, most * most)) ||
           (float3_dot(from_b, from_b) > most * most && leaves_planes(patch, edge.b, place, most * most));
}
