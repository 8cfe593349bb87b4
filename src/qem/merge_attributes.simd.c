/* What a collapse does to attributes.
 * Hoppe, "New quadric metric for simplifying meshes with appearance attributes", 1999. */
#include "mesh/influences.h"
#include "mesh/rounding.h"
#include "qem/field_rules.h"
#include "qem/float3.h"
#include "qem/wedges.h"

/* The collapse as attributes see it. */
typedef struct move {
    edge edge;
    float4 from_a, from_b;
    float along; /* 0 at a, 1 at b */
    /* The old face under the new point, and its corners' weights there; NULL where the edge has to do. */
    const spoke *under;
    float weights[3];
} move;

/* The weighted mean of what each face around the pair extrapolates to, less the value of its first wedge. */
SIMD_INLINE float4 solved_change(const channel *channel, wedge_pair pair, const move *move)
{
    const uint32_t width = channel->attribute->width;
    const float4 base = channel->values[first_wedge_of(pair)];
    float4 sum = {0};
    float weight = 0;
    for (int end = 0; end < 2; end++) {
        const local_index wedge = end ? pair.b : pair.a;
        if (wedge == NO_INDEX)
            continue;
        const float4 *slopes = channel->slopes + (size_t)wedge * width;
        float4 change = (channel->values[wedge] - base) * slopes[0][3];
        for (uint32_t word = 0; word < width; word++)
            change[word] += float3_dot(slopes[word], end ? move->from_b : move->from_a);
        sum += change;
        weight += slopes[0][3];
    }
    return sum / weight;
}

SIMD_INLINE float4 solved_value(const channel *channel, wedge_pair pair, const move *move)
{
    const float4 base = channel->values[first_wedge_of(pair)],
                 value = base + solved_change(channel, pair, move);
    return float4_square(value) < INFINITY ? value : base;
}

static void find_face_under(const patch *patch, move *move)
{
    float best = -INFINITY;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? move->edge.b : move->edge.a;
        const float4 to = end ? move->from_b : move->from_a;
        for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++) {
            const float4 u = float3_between(patch->points[point], patch->points[face->next]);
            const float4 v = float3_between(patch->points[point], patch->points[face->previous]);
            const float4 normal = float3_cross(u, v), scaled = normal * (1 / float3_dot(normal, normal));
            const float next = float3_dot(float3_cross(to, v), scaled),
                        previous = float3_dot(float3_cross(u, to), scaled);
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
static float4 words_of_field(const attribute *field, double value)
{
    const double high = round_to_float(value);
    return (float4){(float)high, field->width > 1 ? (float)(value - high) : 0};
}

static float4 blend(const attribute *attribute, const float4 values[3], const float weights[3])
{
    if (attribute->kind != ATTRIBUTE_FIELD || attribute->width != 2)
        return values[0] + (values[1] - values[0]) * weights[1] + (values[2] - values[0]) * weights[2];
    const double base = (double)values[0][0] + values[0][1];
    double value = base;
    for (int i = 1; i < 3; i++)
        value += ((double)values[i][0] + values[i][1] - base) * weights[i];
    return words_of_field(attribute, value);
}

static float4 carried_value(const patch *patch, const channel *channel, wedge_pair pair, const move *move)
{
    if (pair.a == NO_INDEX || pair.b == NO_INDEX)
        return channel->values[first_wedge_of(pair)];
    const float4 a = channel->values[pair.a], b = channel->values[pair.b],
                 nearer = move->along <= 0.5f ? a : b;
    const attribute *attribute = channel->attribute;
    if (holds_labels(attribute->kind))
        return nearer;
    float4 values[3] = {a, b, a};
    const local_index wedge = move->under ? spoke_wedge(patch, channel, move->under, 0) : NO_INDEX;
    const bool on_face = channel != patch->attributes->importance && (wedge == pair.a || wedge == pair.b);
    for (uint32_t corner = 0; on_face && corner < 3; corner++)
        values[corner] = channel->values[spoke_wedge(patch, channel, move->under, corner)];
    const float4 value = blend(attribute, values, on_face ? move->weights : (float[]){0, move->along, 0});
    return isfinite(value[0] + value[1] + value[2] + value[3]) ? value
                                                               : nearer; /* NaN often means "no data" */
}

/* It stays within the input's range, where a concentration, say, is never negative. */
SIMD_INLINE float4 solved_field(const patch *patch, const channel *channel, wedge_pair pair, const move *move)
{
    const float4 base = channel->values[first_wedge_of(pair)], change = solved_change(channel, pair, move);
    const double value = ((double)base[0] + base[1]) + ((double)change[0] + change[1]);
    const double lower = channel->rule->lower * channel->scale, upper = channel->rule->upper * channel->scale;
    return isfinite(value) ? words_of_field(channel->attribute, value < lower   ? lower
                                                                : value > upper ? upper
                                                                                : value)
                           : carried_value(patch, channel, pair, move);
}

SIMD_INLINE float4 new_value(const patch *patch, const channel *channel, wedge_pair pair, const move *move)
{
    if (channel->rule && channel->weight > 0)
        return solved_field(patch, channel, pair, move);
    float4 value =
        channel->weight > 0 ? solved_value(channel, pair, move) : carried_value(patch, channel, pair, move);
    if (channel->attribute->kind == ATTRIBUTE_COLOR)
        for (int word = 0; word < 4; word++)
            value[word] = value[word] < 0 ? 0 : value[word] > 1 ? 1 : value[word];
    if (channel->attribute->kind == ATTRIBUTE_NORMAL)
        value = float4_square(value) > 1e-12f ? value / sqrtf(float4_square(value))
                                              : channel->values[first_wedge_of(pair)];
    return value;
}

typedef struct channel_plan {
    local_index first_end;
    uint32_t count;
    wedge_pair pairs[MAX_WEDGE_PAIRS];
    float4 values[MAX_WEDGE_PAIRS];
} channel_plan;

SIMD_INLINE void plan_channel(const patch *patch, const channel *channel, const move *move,
                              channel_plan *plan)
{
    plan->first_end = move->edge.a;
    plan->count = pair_wedges(patch, channel, move->edge, plan->pairs);
    for (uint32_t i = 0; i < plan->count; i++)
        plan->values[i] = plan->pairs[i].follows == NO_INDEX ? new_value(patch, channel, plan->pairs[i], move)
                                                             : plan->values[plan->pairs[i].follows];
}

SIMD_INLINE void apply_plan(channel *channel, const channel_plan *plan)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        const wedge_pair pair = plan->pairs[i],
                         leader = pair.follows == NO_INDEX ? pair : plan->pairs[pair.follows];
        const local_index survivor = first_wedge_of(leader);
        for (int end = 0; end < 2; end++) {
            const local_index wedge = end ? pair.b : pair.a;
            if (wedge != NO_INDEX) {
                channel->values[wedge] = plan->values[i];
                channel->merged_into[wedge] = survivor;
            }
        }
    }
}

/* At a seam only the edge's ends count, so that both sides of it get the same weights. */
static void blend_influences(const patch *patch, const channel *channel, const move *move,
                             const channel_plan *plan)
{
    const size_t width = channel->attribute->width;
    const bool on_face =
        move->under && !((patch->flags[move->edge.a] | patch->flags[move->edge.b]) & POINT_SEAM);
    const float along_edge[3] = {1 - move->along, move->along, 0};
    influence_sum sum;
    sum.count = 0;
    for (const wedge_pair *pair = plan->pairs; pair < plan->pairs + plan->count; pair++) {
        if (pair->a == NO_INDEX || pair->b == NO_INDEX)
            continue;
        for (uint32_t corner = 0; corner < 3; corner++) {
            const local_index wedge = on_face  ? spoke_wedge(patch, channel, move->under, corner)
                                      : corner ? pair->b
                                               : pair->a;
            influences_add_words(&sum, channel->influences + wedge * width, (uint32_t)width,
                                 (on_face ? move->weights : along_edge)[corner]);
        }
        influences_store(&sum, channel->influences + pair->a * width, (uint32_t)width);
        memmove(channel->influences + pair->b * width, channel->influences + pair->a * width,
                width * sizeof(attribute_word));
    }
}

SIMD_INLINE simd texture_areas(simd3 centre, simd3 next, simd3 previous)
{
    return (next.x - centre.x) * (previous.y - centre.y) - (next.y - centre.y) * (previous.x - centre.x);
}

/* Whether none of eight faces of one end flips, or all but vanishes, in the texture. Sets a bit in `kept` for
 * each of the first pairs that still has a face. Faces that are gone have two equal corners, and so no area.
 */
SIMD_INLINE bool keeps_faces(const patch *patch, local_index point, local_index other, uint32_t first,
                             const channel_plan *plan, uint32_t *kept)
{
    const patch_attributes *attributes = patch->attributes;
    const size_t start = patch->fan_start[point] + first;
    const simd_int stays = spokes_without(patch->spokes + start, fan_size(patch, point) - first, other);
    const float4 *values = attributes->texture->values;
    const simd3 next = simd_gather(values, 1, &attributes->texture_spokes[start].next, 2).xyz;
    const simd3 previous = simd_gather(values, 1, &attributes->texture_spokes[start].previous, 2).xyz;
    const simd_int wedges = (simd_int)simd_load(attributes->texture_centres + start);
    simd_int flips = {0};
    for (uint32_t i = 0; i < plan->count; i++) {
        const wedge_pair pair = plan->pairs[i];
        const local_index wedge =
            pair.a != NO_INDEX && (pair.b == NO_INDEX || point == plan->first_end) ? pair.a : pair.b;
        const simd before = texture_areas(simd3_of(values[wedge]), next, previous);
        const simd_int own = stays & (wedges == (int32_t)wedge) & (simd_abs(before) > 0);
        flips |= own & ~(texture_areas(simd3_of(plan->values[i]), next, previous) / before > 1e-3f);
        const uint32_t leader = pair.follows == NO_INDEX ? i : pair.follows;
        *kept |= (uint32_t)(leader < 32 && simd_bits(own)) << leader % 32;
    }
    return !simd_bits(flips);
}

/* Also counts the islands whose last faces go. Faces with one coordinate all over, as those to be baked have,
 * are none. */
SIMD_INLINE bool keeps_texture(patch *patch, edge edge, const channel_plan *plan, bool may_flip)
{
    uint32_t kept = 0;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        for (uint32_t first = 0; first < fan_size(patch, point); first += SIMD_WIDTH)
            if (!keeps_faces(patch, point, end ? edge.a : edge.b, first, plan, &kept) && !may_flip)
                return false;
    }
    const float4 *values = patch->attributes->texture->values;
    for (uint32_t i = 0; i < plan->count && i < 32; i++) {
        const wedge_pair pair = plan->pairs[i];
        patch->tally.texture_islands += pair.a != NO_INDEX && pair.b != NO_INDEX && !(kept >> i & 1) &&
                                        float4_square(values[pair.a] - values[pair.b]) > 0;
    }
    return true;
}

SIMD_INLINE move move_of(const patch *patch, edge edge, float4 place)
{
    const float4 a = patch->points[edge.a], b = patch->points[edge.b];
    const float4 span = float3_between(a, b);
    move move = {.edge = edge, .from_a = float3_between(a, place), .from_b = float3_between(b, place)};
    const float along = float3_dot(move.from_a, span) / float3_dot(span, span);
    move.along = along > 0 ? along < 1 ? along : 1 : 0;

    if (patch->attributes->blends)
        find_face_under(patch, &move);
    return move;
}

float4 SIMD_NAME(merged_value)(const patch *patch, const channel *channel, edge edge, float4 place)
{
    const move move = move_of(patch, edge, place);
    const wedge_pair pair = {plain_wedge(patch, channel, edge.a), plain_wedge(patch, channel, edge.b),
                             NO_INDEX};
    return new_value(patch, channel, pair, &move);
}

bool SIMD_NAME(merge_attributes)(patch *patch, edge edge, float4 place, bool may_flip)
{
    const move move = move_of(patch, edge, place);
    patch_attributes *attributes = patch->attributes;
    channel *texture = attributes->texture;
    channel_plan plan;
    if (texture) {
        plan_channel(patch, texture, &move, &plan);
        if (!keeps_texture(patch, edge, &plan, may_flip))
            return false;
        apply_plan(texture, &plan);
    }
    for (channel *channel = attributes->channels; channel < attributes->channels_end; channel++) {
        if (channel != texture) {
            plan_channel(patch, channel, &move, &plan);
            if (channel->influences)
                blend_influences(patch, channel, &move, &plan);
            apply_plan(channel, &plan);
        }
    }
    return true;
}
