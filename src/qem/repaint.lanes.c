/* Hoppe, "New quadric metric for simplifying meshes with appearance attributes", 1999. */
#include "qem/repaint.h"
#include "mesh/rounding.h"
#include "qem/triple.h"

/* The collapse as attributes see it. */
typedef struct move {
    edge edge;
    triple from_a, from_b;
    float along; /* 0 at a, 1 at b */
    /* The old face under the new point, and its corners' weights there; NULL where the edge has to do. */
    const spoke *under;
    float weights[3];
} move;

/* The weighted mean of what each face around the pair extrapolates to. */
LANES_INLINE quad solved_value(const coat *coat, side_pair pair, const move *move)
{
    const uint32_t width = coat->attribute->width;
    const quad base = coat->values[pair.a != NO_INDEX ? pair.a : pair.b];
    quad sum = {0};
    float weight = 0;
    for (int end = 0; end < 2; end++) {
        const local_index side = end ? pair.b : pair.a;
        if (side == NO_INDEX)
            continue;
        const quad *slopes = coat->slopes + (size_t)side * width;
        quad change = (coat->values[side] - base) * slopes[0][3];
        for (uint32_t word = 0; word < width; word++)
            change[word] += triple_dot(triple_of(slopes[word]), end ? move->from_b : move->from_a);
        sum += change;
        weight += slopes[0][3];
    }
    const quad value = base + sum / weight;
    return quad_square(value) < INFINITY ? value : base;
}

static void find_face_under(const patch *patch, move *move)
{
    float best = -INFINITY;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? move->edge.b : move->edge.a;
        const triple to = end ? move->from_b : move->from_a;
        for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++) {
            const triple u = triple_between(patch->points[point], patch->points[face->next]);
            const triple v = triple_between(patch->points[point], patch->points[face->previous]);
            const triple normal = triple_cross(u, v),
                         scaled = triple_scale(normal, 1 / triple_dot(normal, normal));
            const float next = triple_dot(triple_cross(to, v), scaled),
                        previous = triple_dot(triple_cross(u, to), scaled);
            const float own = 1 - next - previous;
            if (own > best && next > best && previous > best) {
                best = fminf(own, fminf(next, previous));
                const float total = fmaxf(own, 0) + fmaxf(next, 0) + fmaxf(previous, 0);
                move->under = face;
                move->weights[0] = fmaxf(own, 0) / total;
                move->weights[1] = fmaxf(next, 0) / total;
                move->weights[2] = fmaxf(previous, 0) / total;
            }
        }
    }
}

/* A double is held as the sum of two words. */
static quad blend(const attribute *attribute, const quad values[3], const float weights[3])
{
    if (attribute->kind != ATTRIBUTE_FIELD || attribute->width != 2)
        return values[0] + (values[1] - values[0]) * weights[1] + (values[2] - values[0]) * weights[2];
    const double base = (double)values[0][0] + values[0][1];
    double value = base;
    for (int i = 1; i < 3; i++)
        value += ((double)values[i][0] + values[i][1] - base) * weights[i];
    const double high = round_to_float(value);
    return (quad){(float)high, (float)(value - high)};
}

static quad carried_value(const patch *patch, const coat *coat, side_pair pair, const move *move)
{
    if (pair.a == NO_INDEX || pair.b == NO_INDEX)
        return coat->values[pair.a != NO_INDEX ? pair.a : pair.b];
    const quad a = coat->values[pair.a], b = coat->values[pair.b], nearer = move->along <= 0.5f ? a : b;
    const attribute *attribute = coat->attribute;
    if (attribute->kind == ATTRIBUTE_LABEL || attribute->kind == ATTRIBUTE_MATERIAL)
        return nearer;
    quad values[3] = {a, b, a};
    const local_index side = move->under ? spoke_side(patch, coat, move->under, 0) : NO_INDEX;
    const bool on_face = !coat->steers && (side == pair.a || side == pair.b);
    for (uint32_t corner = 0; on_face && corner < 3; corner++)
        values[corner] = coat->values[spoke_side(patch, coat, move->under, corner)];
    const quad value = blend(attribute, values, on_face ? move->weights : (float[]){0, move->along, 0});
    return isfinite(value[0] + value[1] + value[2] + value[3]) ? value
                                                               : nearer; /* NaN often means "no data" */
}

LANES_INLINE quad new_value(const patch *patch, const coat *coat, side_pair pair, const move *move)
{
    quad value = coat->weight > 0 ? solved_value(coat, pair, move) : carried_value(patch, coat, pair, move);
    if (coat->attribute->kind == ATTRIBUTE_COLOR)
        for (int word = 0; word < 4; word++)
            value[word] = value[word] < 0 ? 0 : value[word] > 1 ? 1 : value[word];
    if (coat->attribute->kind == ATTRIBUTE_NORMAL)
        value = quad_square(value) > 1e-12f ? value / sqrtf(quad_square(value))
                                            : coat->values[pair.a != NO_INDEX ? pair.a : pair.b];
    return value;
}

typedef struct plan {
    local_index first_end;
    uint32_t count;
    side_pair pairs[MAX_SIDE_PAIRS];
    quad values[MAX_SIDE_PAIRS];
} plan;

LANES_INLINE void plan_coat(const patch *patch, const coat *coat, const move *move, plan *plan)
{
    plan->first_end = move->edge.a;
    plan->count = pair_sides(patch, coat, move->edge, plan->pairs);
    for (uint32_t i = 0; i < plan->count; i++)
        plan->values[i] = plan->pairs[i].follows == NO_INDEX ? new_value(patch, coat, plan->pairs[i], move)
                                                             : plan->values[plan->pairs[i].follows];
}

LANES_INLINE void apply_plan(coat *coat, const plan *plan)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        const side_pair pair = plan->pairs[i],
                        leader = pair.follows == NO_INDEX ? pair : plan->pairs[pair.follows];
        const local_index survivor = leader.a != NO_INDEX ? leader.a : leader.b;
        for (int end = 0; end < 2; end++) {
            const local_index side = end ? pair.b : pair.a;
            if (side != NO_INDEX) {
                coat->values[side] = plan->values[i];
                coat->merged_into[side] = survivor;
            }
        }
    }
}

LANES_INLINE lanes texture_areas(lanes3 centre, lanes3 next, lanes3 previous)
{
    return (next.x - centre.x) * (previous.y - centre.y) - (next.y - centre.y) * (previous.x - centre.x);
}

/* Whether none of eight faces of one end flips, or all but vanishes, in the texture. Sets a bit in `kept` for
 * each of the first pairs that still has a face. Faces that are gone have two equal corners, and so no area.
 */
LANES_INLINE bool keeps_faces(const patch *patch, local_index point, local_index other, uint32_t first,
                              const plan *plan, uint32_t *kept)
{
    const paint *paint = patch->paint;
    const size_t start = patch->fan_start[point] + first;
    const lanes low = lanes_load(patch->spokes + start), high = lanes_load(patch->spokes + start + LANES / 2);
    const int_lanes stays =
        (LANE_NUMBERS < (int32_t)(fan_size(patch, point) - first)) &
        ((int_lanes)LANES_SHUFFLE(low, high, 0, 2, 4, 6, 8, 10, 12, 14) != (int32_t)other) &
        ((int_lanes)LANES_SHUFFLE(low, high, 1, 3, 5, 7, 9, 11, 13, 15) != (int32_t)other);
    const quad *values = paint->texture->values;
    const lanes3 next = lanes_gather(values, 1, &paint->texture_spokes[start].next, 2).xyz;
    const lanes3 previous = lanes_gather(values, 1, &paint->texture_spokes[start].previous, 2).xyz;
    const int_lanes sides = (int_lanes)lanes_load(paint->texture_centres + start);
    int_lanes flips = {0};
    for (uint32_t i = 0; i < plan->count; i++) {
        const side_pair pair = plan->pairs[i];
        const local_index side =
            pair.a != NO_INDEX && (pair.b == NO_INDEX || point == plan->first_end) ? pair.a : pair.b;
        const lanes before = texture_areas(lanes3_of(values[side]), next, previous);
        const int_lanes own = stays & (sides == (int32_t)side) & (lanes_abs(before) > 0);
        flips |= own & ~(texture_areas(lanes3_of(plan->values[i]), next, previous) / before > 1e-3f);
        const uint32_t leader = pair.follows == NO_INDEX ? i : pair.follows;
        *kept |= (uint32_t)(leader < 32 && lanes_bits(own)) << leader % 32;
    }
    return !lanes_bits(flips);
}

/* Also counts the islands whose last faces go. */
LANES_INLINE bool keeps_texture(patch *patch, edge edge, const plan *plan, bool may_flip)
{
    uint32_t kept = 0;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        for (uint32_t first = 0; first < fan_size(patch, point); first += LANES)
            if (!keeps_faces(patch, point, end ? edge.a : edge.b, first, plan, &kept) && !may_flip)
                return false;
    }
    for (uint32_t i = 0; i < plan->count && i < 32; i++)
        patch->tally.texture_islands +=
            plan->pairs[i].a != NO_INDEX && plan->pairs[i].b != NO_INDEX && !(kept >> i & 1);
    return true;
}

bool LANES_NAME(repaint)(patch *patch, edge edge, quad place, bool may_flip)
{
    const quad a = patch->points[edge.a], b = patch->points[edge.b];
    const triple span = triple_between(a, b);
    move move = {.edge = edge, .from_a = triple_between(a, place), .from_b = triple_between(b, place)};
    const float along = triple_dot(move.from_a, span) / triple_dot(span, span);
    move.along = along > 0 ? along < 1 ? along : 1 : 0;

    if (patch->paint->blends)
        find_face_under(patch, &move);
    coat *const coats = patch->paint->coats, *const end = coats + patch->paint->coat_count,
                *texture = patch->paint->texture;
    plan plan;
    if (texture) {
        plan_coat(patch, texture, &move, &plan);
        if (!keeps_texture(patch, edge, &plan, may_flip))
            return false;
        apply_plan(texture, &plan);
    }
    for (coat *coat = coats; coat < end; coat++) {
        if (coat != texture) {
            plan_coat(patch, coat, &move, &plan);
            apply_plan(coat, &plan);
        }
    }
    return true;
}
