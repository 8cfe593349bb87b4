#include "qem/attributes.h"
#include "qem/field_rules.h"
#include "qem/float3.h"
#include "qem/scene_rows.h"

/* A slip of a vertex in a pose, beside a move of the same length at rest. */
static const float MOTION_WEIGHT = 1;

static bool same_bits(float4 a, float4 b)
{
    typedef uint64_t halves __attribute__((vector_size(16)));
    const halves difference = (halves)a ^ (halves)b;
    return !(difference[0] | difference[1]);
}

static float4 load_value(channel *channel, const mesh *mesh, local_index v)
{
    const uint32_t width = channel->attribute->width;
    const attribute_word *words = mesh_row(mesh, v) + channel->attribute->offset;
    float4 value = {0};
    if (!channel->influences) {
        for (uint32_t word = 0; word < width; word++)
            value[word] = words[word].real;
        return channel->scale == 1 ? value : value * channel->scale; /* a label must keep its bits */
    }
    uint64_t hash = 0;
    for (uint32_t word = 0; word < width; word++)
        hash = hash_mix(hash + words[word].label);
    memcpy(channel->influences + (size_t)v * width, words, width * sizeof *words);
    memcpy(&value, &hash, sizeof hash);
    return value;
}

/* `chain` links the wedges of one point. The search stops at MAX_FAN, or it would be quadratic in a huge fan.
 */
static void load_channel(patch *patch, channel *channel, const mesh *mesh, const local_index *points,
                         local_index *chain)
{
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        const float4 value = channel->values[v] = load_value(channel, mesh, v);
        channel->wedge_of[v] = channel->merged_into[v] = v;
        chain[v] = NO_INDEX;
        if (points[v] == v)
            continue;
        local_index wedge = points[v];
        for (int steps = 0; wedge != NO_INDEX && !same_bits(channel->values[wedge], value); steps++)
            wedge = steps < MAX_FAN ? chain[wedge] : NO_INDEX;
        if (wedge != NO_INDEX) {
            channel->wedge_of[v] = wedge;
            continue;
        }
        chain[v] = chain[points[v]];
        chain[points[v]] = v;
        patch->flags[points[v]] |= POINT_SEAM;
        channel->seamed = true;
    }
}

/* The squared length on the surface of one unit of texture, so that a slip counts as the distance it is. */
static float texture_scale(const patch *patch, const channel *channel, const mesh *mesh)
{
    enum { SAMPLES = 512 }; /* chosen */
    double surface = 0, texture = 0;
    for (size_t face = 0; face < mesh->face_count; face += mesh->face_count / SAMPLES | 1) {
        const local_index *corners = mesh->corners + 3 * face;
        const float4 normal = spoke_normal(patch, patch->points[corners[0]], (spoke){corners[1], corners[2]});
        const float4 u = channel->values[corners[1]] - channel->values[corners[0]];
        const float4 v = channel->values[corners[2]] - channel->values[corners[0]];
        const float area = fabsf(u[0] * v[1] - u[1] * v[0]);
        if (area > 0 && area < INFINITY) {
            surface += float3_length(normal);
            texture += area;
        }
    }
    return texture > 0 ? (float)fmin(surface / texture, 0x1p60) : 1;
}

static float weight_of(attribute_kind kind, const qem_options *options)
{
    const float weight = kind == ATTRIBUTE_COLOR      ? options->color_weight
                         : kind == ATTRIBUTE_NORMAL   ? options->normal_weight
                         : kind == ATTRIBUTE_TEXCOORD ? options->texture_weight
                         : kind == ATTRIBUTE_MOTION   ? MOTION_WEIGHT
                                                      : 0;
    return weight * weight;
}

/* Brings the range of a field that counts near 1. */
static float scale_of_field(const field_rule *rule)
{
    return rule && rule->weight > 0 ? ldexpf(1, (int)fmax(-120, fmin(-ilogb(rule->upper - rule->lower), 120)))
                                    : 1;
}

static bool needs_channel(const mesh *mesh, const attribute *attribute, const local_index *points,
                          const qem_options *options)
{
    for (local_index v = 1; v < mesh->vertex_count; v++)
        for (uint32_t word = attribute->offset; word < attribute->offset + attribute->width; word++)
            if (mesh_row(mesh, v)[word].label != mesh_row(mesh, 0)[word].label)
                return !stays_with_point(mesh, attribute, points);
    return options->importance && options->importance->offset == attribute->offset;
}

bool attributes_are_needed(const mesh *mesh, const local_index *points, const qem_options *options)
{
    for (uint32_t i = 0; i < mesh->layout->count; i++)
        if (needs_channel(mesh, &mesh->layout->attributes[i], points, options))
            return true;
    return false;
}

/* The seams of these kinds follow those of another, or mean nothing. */
static bool holds_lines(attribute_kind kind)
{
    return kind != ATTRIBUTE_FIELD && kind != ATTRIBUTE_VECTOR;
}

static void add_texture(patch *patch, channel *channel, const mesh *mesh, arena *arena)
{
    patch_attributes *attributes = patch->attributes;
    channel->unit = UNIT_TEXTURE;
    channel->unscaled_weight = layout_is_scene(mesh->layout) ? channel->weight : 0;
    channel->weight *= texture_scale(patch, channel, mesh);
    if (!attributes->texture) {
        attributes->texture = channel;
        attributes->texture_centres = ARENA_NEW(arena, local_index, 3 * (size_t)mesh->face_count);
        attributes->texture_spokes = ARENA_NEW(arena, spoke, 3 * (size_t)mesh->face_count + SIMD_WIDTH);
    }
}

static void add_channel(patch *patch, const attribute *attribute, const mesh *mesh, const local_index *points,
                        const qem_options *options, arena *arena)
{
    patch_attributes *attributes = patch->attributes;
    const size_t vertices = mesh->vertex_count;
    const attribute_kind kind = attribute->kind;
    const field_rule *rule = rule_of_field(options->fields, attribute);
    const float scale = scale_of_field(rule);
    const float weight =
        rule ? (float)fmin(rule->weight * rule->weight / scale / scale, 0x1p20) : weight_of(kind, options);
    channel *channel = attributes->channels_end++;
    *channel = (struct channel){
        .attribute = arena_copy(arena, attribute, 1, sizeof *attribute),
        .unit = kind == ATTRIBUTE_MOTION ? UNIT_LENGTH : UNIT_EDGE,
        .rule = rule,
        .scale = scale,
        .influences = kind == ATTRIBUTE_INFLUENCES
                          ? ARENA_NEW(arena, attribute_word, vertices * attribute->width)
                          : NULL,
        .weight =
            kind == ATTRIBUTE_MOTION ? (float)fmin(weight * patch->scale * patch->scale, 0x1p60) : weight,
        .wedge_of =
            ARENA_NEW(arena, local_index, vertices + attributes->face_capacity - attributes->face_count),
        .merged_into = ARENA_NEW(arena, local_index, vertices),
        .values = ARENA_NEW(arena, float4, vertices),
        .slopes = ARENA_NEW(arena, float4, weight > 0 ? vertices * attribute->width : 0)};
    if (arena_failed(arena))
        return;
    if (options->importance && options->importance->offset == attribute->offset)
        attributes->importance = channel;
    attributes->blends |= weight == 0 && (!holds_labels(kind) || channel->influences);
    load_channel(patch, channel, mesh, points, patch->partners);
    attributes->has_lines |= kind == ATTRIBUTE_TEXCOORD || (channel->seamed && holds_lines(kind));
    channel->names_regions =
        options->keeps_regions && channel->seamed && may_name_regions(mesh->layout, attribute);
    attributes->has_regions |= channel->names_regions;
    channel->first_wedge = ARENA_NEW(arena, local_index, channel->seamed ? vertices : 0);
    channel->next_wedge = ARENA_NEW(arena, local_index, channel->seamed ? vertices : 0);
    if (kind == ATTRIBUTE_TEXCOORD)
        add_texture(patch, channel, mesh, arena);
}

bool attributes_load(patch *patch, const mesh *mesh, const local_index *points, const qem_options *options,
                     arena *arena)
{
    patch_attributes *attributes = patch->attributes = ARENA_NEW(arena, struct patch_attributes, 1);
    if (!attributes)
        return false;
    *attributes = (struct patch_attributes){
        .vertex_count = mesh->vertex_count,
        .channels = ARENA_NEW(arena, channel, mesh->layout->count + mesh->layout->width / 4),
        .face_count = mesh->face_count,
        .face_capacity = mesh->face_count + mesh->face_count / 8 + MESH_SPARE,
        .spare_vertices =
            mesh->vertex_capacity > mesh->vertex_count ? mesh->vertex_capacity - mesh->vertex_count : 0,
        .texture_share = 1};
    attributes->channels_end = attributes->channels;
    attributes->vertices = ARENA_NEW(arena, local_index, 3 * (size_t)attributes->face_capacity);
    if (attributes->vertices)
        memcpy(attributes->vertices, mesh->corners, 3 * sizeof(local_index) * mesh->face_count);
    for (const attribute *whole = mesh->layout->attributes;
         whole < mesh->layout->attributes + mesh->layout->count; whole++) {
        attribute slice = *whole;
        for (uint32_t left = whole->width; left && !arena_failed(arena); left -= slice.width) {
            slice.offset = whole->offset + whole->width - left;
            slice.width = left < 4 || whole->kind == ATTRIBUTE_INFLUENCES ? left : 4;
            if (needs_channel(mesh, &slice, points, options))
                add_channel(patch, &slice, mesh, points, options, arena);
        }
    }
    return !arena_failed(arena);
}

local_index attributes_add_face(patch_attributes *attributes, const local_index link[2], local_index third,
                                local_index apex)
{
    const local_index added = attributes->vertex_count + attributes->added_faces++;
    for (channel *channel = attributes->channels; channel < attributes->channels_end; channel++) {
        const attribute *attribute = channel->attribute;
        const bool of_face = attribute->per_face || attribute->kind == ATTRIBUTE_MATERIAL ||
                             (attribute->kind == ATTRIBUTE_TEXCOORD && channel->seamed);
        channel->wedge_of[added] = channel->wedge_of[of_face ? apex : third];
    }
    memcpy(attributes->vertices + 3 * (size_t)attributes->face_count,
           (local_index[3]){link[0], link[1], added}, sizeof(local_index[3]));
    return attributes->face_count++;
}

void attributes_compact(patch_attributes *attributes)
{
    for (channel *channel = attributes->channels; channel < attributes->channels_end; channel++)
        for (local_index v = 0, count = attributes->vertex_count; v < count; v++)
            channel->wedge_of[v] = channel->merged_into[channel->wedge_of[v]];
}

static bool same_wedges(const patch_attributes *attributes, local_index a, local_index b)
{
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++)
        if (channel->wedge_of[a] != channel->wedge_of[b])
            return false;
    return true;
}

static void store_value(const channel *channel, local_index wedge, attribute_word *row)
{
    const uint32_t width = channel->attribute->width;
    const float4 value =
        channel->scale == 1 ? channel->values[wedge] : channel->values[wedge] / channel->scale;
    memcpy(row + channel->attribute->offset,
           channel->influences ? (const void *)(channel->influences + (size_t)wedge * width) : &value,
           width * sizeof *row);
}

uint32_t attributes_store(const patch *patch, mesh *mesh, arena *scratch)
{
    const patch_attributes *attributes = patch->attributes;
    const uint32_t most = attributes->vertex_count + attributes->added_vertices;
    local_index *owners = ARENA_NO_INDICES(scratch, most); /* an old vertex for each new */
    local_index *chain = ARENA_NO_INDICES(scratch, most);
    if (arena_failed(scratch))
        return 0;
    /* A point's first row takes its own index, where the patch has stored it; the others follow. */
    uint32_t count = patch->point_count;
    for (size_t corner = 0; corner < 3 * (size_t)patch->face_count; corner++) {
        const local_index point = patch->corners[corner];
        const local_index old =
            attributes->vertices[3 * (size_t)patch->face_sources[corner / 3] + corner % 3];
        local_index v = point;
        owners[point] = owners[point] == NO_INDEX ? old : owners[point];
        for (int steps = 0;
             patch->flags[point] & POINT_SEAM && v != NO_INDEX && !same_wedges(attributes, owners[v], old);
             steps++)
            v = steps < MAX_FAN || count == most ? chain[v] : NO_INDEX;
        if (v == NO_INDEX) {
            v = count++;
            owners[v] = old;
            chain[v] = chain[point];
            chain[point] = v;
            mesh->vertices[point].tag |= VERTEX_SHARED;
            mesh->vertices[v] = mesh->vertices[point];
        }
        mesh->corners[corner] = v;
    }
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++)
        for (local_index v = 0; v < count; v++)
            if (owners[v] != NO_INDEX)
                store_value(channel, channel->wedge_of[owners[v]], mesh_row(mesh, v));
    return count;
}

/* Gives whether there are several. */
static bool list_wedges(const patch *patch, channel *channel, local_index point)
{
    const uint32_t size = fan_size(patch, point);
    local_index wedges[MAX_FAN], list = NO_INDEX;
    const local_index unlisted = NO_INDEX - 1;
    for (uint32_t i = 0; i < size; i++) {
        wedges[i] = spoke_wedge(patch, channel, fan_of(patch, point) + i, 0);
        channel->next_wedge[wedges[i]] = unlisted;
    }
    for (uint32_t i = 0; i < size; i++) {
        const bool fresh = channel->next_wedge[wedges[i]] == unlisted;
        channel->next_wedge[wedges[i]] = fresh ? list : channel->next_wedge[wedges[i]];
        list = fresh ? wedges[i] : list;
    }
    channel->first_wedge[point] = list;
    return list != NO_INDEX && channel->next_wedge[list] != NO_INDEX;
}

bool attributes_update_seam(patch *patch, local_index point)
{
    bool seam = false;
    for (channel *channel = patch->attributes->channels; channel < patch->attributes->channels_end; channel++)
        seam |= channel->seamed && list_wedges(patch, channel, point);
    if (!seam && fan_size(patch, point)) {
        const float radius = point_radius(patch, point);
        patch->sources[point] = spoke_vertex(patch, fan_of(patch, point), 0);
        patch->radii[patch->sources[point]] = radius;
    }
    return seam;
}

void attributes_list_texture_spokes(const patch *patch)
{
    const patch_attributes *attributes = patch->attributes;
    if (!attributes->texture)
        return;
    uint32_t *restrict cursor = patch->partners;
    local_index *restrict centres = attributes->texture_centres;
    spoke *restrict spokes = attributes->texture_spokes;
    const local_index *wedge_of = attributes->texture->wedge_of;
    const size_t count = patch->face_count;
    memcpy(cursor, patch->fan_start, patch->point_count * sizeof *cursor);
    for (size_t face = 0; face < count; face++) {
        const local_index *vertices = attributes->vertices + 3 * (size_t)patch->face_sources[face];
        const local_index wedges[3] = {wedge_of[vertices[0]], wedge_of[vertices[1]], wedge_of[vertices[2]]};
        for (size_t turn = 0; turn < 3; turn++) {
            const uint32_t at = cursor[patch->corners[3 * face + turn]]++;
            centres[at] = wedges[turn];
            spokes[at] = (spoke){wedges[(turn + 1) % 3], wedges[(turn + 2) % 3]};
        }
    }
    memset(spokes + 3 * count, 0, SIMD_WIDTH * sizeof *spokes);
}

float attributes_seam_strength(const patch *patch, const spoke *left, const spoke *right)
{
    const patch_attributes *attributes = patch->attributes;
    float strength = 0;
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++) {
        const local_index a = spoke_wedge(patch, channel, left, 0), b = spoke_wedge(patch, channel, right, 0);
        const attribute_kind kind = channel->attribute->kind;
        /* Of the tangents' own seams only a change of sign counts, where a texture is mirrored. */
        if (a == b || !holds_lines(kind) ||
            (kind == ATTRIBUTE_TANGENT && channel->values[a][3] * channel->values[b][3] > 0))
            continue;
        /* Faceted shading is all seams, so seams of colours and normals count by the size of their jump. */
        const bool graded = kind == ATTRIBUTE_COLOR || kind == ATTRIBUTE_NORMAL;
        strength =
            fmaxf(strength, graded ? fminf(1, 4 * channel->weight *
                                                  float4_square(channel->values[a] - channel->values[b]))
                                   : 1);
    }
    return strength * attributes->texture_share;
}
