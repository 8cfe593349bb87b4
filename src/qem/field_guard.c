#include "qem/field_guard.h"
#include "qem/wedges.h"

static double limited_value(const channel *channel, float4 words)
{
    return in_limits(channel->rule,
                     joined_words(channel->attribute, (float[2]){words[0], words[1]}) / channel->scale);
}

static void read_point(const field_guard *guard, const patch *patch, local_index point, double *row)
{
    for (uint32_t i = 0; i < guard->rules->limited_count; i++) {
        const channel *channel = guard->channels[i];
        row[i] = channel ? limited_value(channel, channel->values[plain_wedge(patch, channel, point)]) : 0;
    }
}

static void lock_jumps(patch *patch, const channel *channel)
{
    for (local_index point = 0; channel->seamed && point < patch->point_count; point++)
        for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++)
            if (spoke_wedge(patch, channel, face, 0) != plain_wedge(patch, channel, point))
                patch->flags[point] |= POINT_LOCKED;
}

field_guard *field_guard_open(patch *patch, const field_rules *rules, double length, arena *arena)
{
    const patch_attributes *attributes = patch->attributes;
    const size_t width = rules->limited_count;
    field_guard *guard = attributes ? ARENA_ZEROED(arena, field_guard, 1) : NULL;
    if (!guard)
        return NULL;
    bool varies = false;
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++) {
        if (!channel->rule || channel->rule->limit == 0)
            continue;
        guard->channels[channel->rule - rules->items] = channel;
        lock_jumps(patch, channel);
        varies = true;
    }
    guard->rules = rules;
    guard->squared_length = length * length;
    guard->old = ARENA_NEW(arena, double, width * patch->point_count);
    guard->fan = ARENA_NEW(arena, double, width *(1 + 4 * MAX_FAN));
    if (!varies || arena_failed(arena))
        return NULL;
    for (local_index point = 0; point < patch->point_count; point++)
        read_point(guard, patch, point, guard->old + point * width);
    return guard;
}

static double *corner_row(const field_guard *guard, uint32_t face, uint32_t corner)
{
    return guard->fan + (size_t)(corner ? 2 * face + corner : 0) * guard->rules->limited_count;
}

static float as_squared_length(const field_guard *guard, const double *changes)
{
    const double squared = guard->squared_length * largest_square(guard->rules, changes);
    return squared < 0x1p120 ? (float)squared : INFINITY;
}

float field_guard_load_fan(field_guard *guard, const patch *patch, edge edge, float4 place, bool stays,
                           const spoke *spokes, uint32_t count)
{
    read_point(guard, patch, edge.a, guard->fan);
    for (uint32_t i = 0; !stays && i < guard->rules->limited_count; i++)
        if (guard->channels[i])
            guard->fan[i] = limited_value(guard->channels[i],
                                          SIMD_PICK(merged_value)(patch, guard->channels[i], edge, place));
    float spread = 0;
    double changes[MAX_ATTRIBUTES];
    for (uint32_t face = 0; face < count; face++) {
        const float4 corners[3] = {place, patch->points[spokes[face].next],
                                   patch->points[spokes[face].previous]};
        for (int corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                guard->faces[face].corners[corner][axis] = corners[corner][axis];
        frame_triangle(&guard->faces[face]);
        read_point(guard, patch, spokes[face].next, corner_row(guard, face, 1));
        read_point(guard, patch, spokes[face].previous, corner_row(guard, face, 2));
        for (uint32_t i = 0; i < guard->rules->limited_count; i++)
            changes[i] = corner_row(guard, face, 1)[i] - guard->fan[i];
        const float change = as_squared_length(guard, changes);
        spread = change > spread ? change : spread;
    }
    return spread;
}

/* As differences, so that a field that is the same all around gives 0 exactly. */
static float change_between(const field_guard *guard, const local_index witnesses[3],
                            const float old_weights[3], uint32_t face, const double weights[3])
{
    const size_t width = guard->rules->limited_count;
    double changes[MAX_ATTRIBUTES];
    for (size_t i = 0; i < width; i++) {
        const double centre = guard->fan[i], first = guard->old[witnesses[0] * width + i];
        changes[i] = centre - first;
        for (uint32_t corner = 1; corner < 3; corner++)
            changes[i] += weights[corner] * (corner_row(guard, face, corner)[i] - centre) -
                          old_weights[corner] * (guard->old[witnesses[corner] * width + i] - first);
    }
    return as_squared_length(guard, changes);
}

float change_at_witness(const field_guard *guard, local_index witness, float4 at, uint32_t face)
{
    double weights[3];
    find_foot(&guard->faces[face], (double[3]){at[0], at[1], at[2]}, weights);
    return change_between(guard, (local_index[3]){witness, witness, witness}, (float[3]){1}, face, weights);
}

float change_on_edge(const field_guard *guard, const local_index witnesses[3], const float weights[3],
                     uint32_t face, float along)
{
    return change_between(guard, witnesses, weights, face, (double[3]){1 - along, along, 0});
}
