#include "qem/paint.h"
#include "qem/triple.h"

static bool same_bits(quad a, quad b)
{
    typedef uint64_t halves __attribute__((vector_size(16)));
    const halves difference = (halves)a ^ (halves)b;
    return !(difference[0] | difference[1]);
}

/* `chain` links the sides of one point. The search is cut short, or a huge fan would cost its square. */
static void load_coat(patch *patch, coat *coat, const mesh *mesh, const local_index *points,
                      local_index *chain)
{
    const attribute *attribute = coat->attribute;
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        quad value = {0};
        for (uint32_t word = 0; word < attribute->width; word++)
            value[word] = mesh_row(mesh, v)[attribute->offset + word].real;
        coat->values[v] = value;
        coat->side_of[v] = coat->merged_into[v] = v;
        chain[v] = NO_INDEX;
        if (points[v] == v)
            continue;
        local_index side = points[v];
        for (int steps = 0; side != NO_INDEX && !same_bits(coat->values[side], value); steps++)
            side = steps < MAX_FAN ? chain[side] : NO_INDEX;
        if (side != NO_INDEX) {
            coat->side_of[v] = side;
            continue;
        }
        chain[v] = chain[points[v]];
        chain[points[v]] = v;
        patch->flags[points[v]] |= POINT_SEAM;
        coat->seamed = true;
    }
}

/* The squared length on the surface of one unit of texture, so that a slip counts as the distance it is. */
static float texture_scale(const patch *patch, const coat *coat, const mesh *mesh)
{
    enum { SAMPLES = 512 };
    double surface = 0, texture = 0;
    for (size_t face = 0; face < mesh->face_count; face += mesh->face_count / SAMPLES | 1) {
        const local_index *corners = mesh->corners + 3 * face;
        const triple normal = spoke_normal(patch, patch->points[corners[0]], (spoke){corners[1], corners[2]});
        const quad u = coat->values[corners[1]] - coat->values[corners[0]];
        const quad v = coat->values[corners[2]] - coat->values[corners[0]];
        const float area = fabsf(u[0] * v[1] - u[1] * v[0]);
        if (area > 0 && area < INFINITY) {
            surface += sqrtf(triple_dot(normal, normal));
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
                                                      : 0;
    return weight * weight;
}

static bool needs_coat(const mesh *mesh, const attribute *attribute, const qem_options *options)
{
    for (local_index v = 1; v < mesh->vertex_count; v++)
        for (uint32_t word = attribute->offset; word < attribute->offset + attribute->width; word++)
            if (mesh_row(mesh, v)[word].label != mesh_row(mesh, 0)[word].label)
                return true;
    return options->importance && options->importance->offset == attribute->offset;
}

bool paint_is_needed(const mesh *mesh, const qem_options *options)
{
    for (uint32_t i = 0; i < mesh->layout->count; i++)
        if (needs_coat(mesh, &mesh->layout->attributes[i], options))
            return true;
    return false;
}

bool paint_load(patch *patch, const mesh *mesh, const local_index *points, const qem_options *options,
                arena *arena)
{
    const size_t vertices = mesh->vertex_count;
    paint *paint = patch->paint = ARENA_NEW(arena, struct paint, 1);
    if (!paint)
        return false;
    *paint = (struct paint){.vertex_count = mesh->vertex_count,
                            .coats = ARENA_NEW(arena, coat, mesh->layout->count),
                            .face_count = mesh->face_count,
                            .face_capacity = mesh->face_count + mesh->face_count / 8 + MESH_SPARE,
                            .spare_vertices = mesh->vertex_capacity > mesh->vertex_count
                                                  ? mesh->vertex_capacity - mesh->vertex_count
                                                  : 0,
                            .texture_share = 1};
    paint->vertices = ARENA_NEW(arena, local_index, 3 * (size_t)paint->face_capacity);
    if (paint->vertices)
        memcpy(paint->vertices, mesh->corners, 3 * sizeof(local_index) * mesh->face_count);
    for (uint32_t i = 0; i < mesh->layout->count && !arena_failed(arena); i++) {
        const attribute *attribute = &mesh->layout->attributes[i];
        if (!needs_coat(mesh, attribute, options))
            continue;
        coat *coat = &paint->coats[paint->coat_count++];
        const float weight = weight_of(attribute->kind, options);
        *coat = (struct coat){
            .attribute = attribute,
            .weight = weight,
            .steers = options->importance && options->importance->offset == attribute->offset,
            .side_of = ARENA_NEW(arena, local_index, vertices + paint->face_capacity - paint->face_count),
            .merged_into = ARENA_NEW(arena, local_index, vertices),
            .values = ARENA_NEW(arena, quad, vertices),
            .slopes = ARENA_NEW(arena, quad, weight > 0 ? vertices * attribute->width : 0)};
        if (arena_failed(arena))
            break;
        paint->blends |=
            weight == 0 && attribute->kind != ATTRIBUTE_LABEL && attribute->kind != ATTRIBUTE_MATERIAL;
        load_coat(patch, coat, mesh, points, patch->partners);
        paint->has_lines |=
            attribute->kind == ATTRIBUTE_TEXCOORD || (coat->seamed && attribute->kind != ATTRIBUTE_FIELD);
        coat->first_side = ARENA_NEW(arena, local_index, coat->seamed ? vertices : 0);
        coat->next_side = ARENA_NEW(arena, local_index, coat->seamed ? vertices : 0);
        if (attribute->kind == ATTRIBUTE_TEXCOORD) {
            coat->weight *= texture_scale(patch, coat, mesh);
            paint->texture = coat;
            paint->texture_centres = ARENA_NEW(arena, local_index, 3 * (size_t)mesh->face_count);
            paint->texture_spokes = ARENA_NEW(arena, spoke, 3 * (size_t)mesh->face_count + LANES);
        }
    }
    return !arena_failed(arena);
}

local_index paint_add_face(paint *paint, const local_index rim[2], local_index third, local_index apex)
{
    const local_index added = paint->vertex_count + paint->added_faces++;
    for (coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++) {
        const attribute *attribute = coat->attribute;
        const bool of_face = attribute->per_face || attribute->kind == ATTRIBUTE_MATERIAL ||
                             (attribute->kind == ATTRIBUTE_TEXCOORD && coat->seamed);
        coat->side_of[added] = coat->side_of[of_face ? apex : third];
    }
    memcpy(paint->vertices + 3 * (size_t)paint->face_count, (local_index[3]){rim[0], rim[1], added},
           sizeof(local_index[3]));
    return paint->face_count++;
}

void paint_compact(paint *paint)
{
    for (coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++)
        for (local_index v = 0, count = paint->vertex_count; v < count; v++)
            coat->side_of[v] = coat->merged_into[coat->side_of[v]];
}

static bool same_sides(const paint *paint, local_index a, local_index b)
{
    for (const coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++)
        if (coat->side_of[a] != coat->side_of[b])
            return false;
    return true;
}

uint32_t paint_store(const patch *patch, mesh *mesh, arena *scratch)
{
    const paint *paint = patch->paint;
    const uint32_t most = paint->vertex_count + paint->added_vertices;
    local_index *owners = ARENA_NEW(scratch, local_index, most); /* an old vertex for each new */
    local_index *chain = ARENA_NEW(scratch, local_index, most);
    if (arena_failed(scratch))
        return 0;
    /* A point's first row takes its own index, where the patch has stored it; the others follow. */
    uint32_t count = patch->point_count;
    memset(owners, 0xff, count * sizeof *owners);
    memset(chain, 0xff, count * sizeof *chain);
    for (size_t corner = 0; corner < 3 * (size_t)patch->face_count; corner++) {
        const local_index point = patch->corners[corner],
                          old = paint->vertices[3 * (size_t)patch->face_sources[corner / 3] + corner % 3];
        local_index v = point;
        owners[point] = owners[point] == NO_INDEX ? old : owners[point];
        for (int steps = 0;
             patch->flags[point] & POINT_SEAM && v != NO_INDEX && !same_sides(paint, owners[v], old); steps++)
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
    for (const coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++)
        for (local_index v = 0; v < count; v++)
            for (uint32_t word = 0; word < coat->attribute->width && owners[v] != NO_INDEX; word++)
                mesh_row(mesh, v)[coat->attribute->offset + word].real =
                    coat->values[coat->side_of[owners[v]]][word];
    return count;
}

/* Gives whether there are several. */
static bool list_sides(const patch *patch, coat *coat, local_index point)
{
    const uint32_t size = fan_size(patch, point);
    local_index sides[MAX_FAN], list = NO_INDEX;
    const local_index unlisted = NO_INDEX - 1;
    for (uint32_t i = 0; i < size; i++) {
        sides[i] = spoke_side(patch, coat, fan_of(patch, point) + i, 0);
        coat->next_side[sides[i]] = unlisted;
    }
    for (uint32_t i = 0; i < size; i++) {
        const bool fresh = coat->next_side[sides[i]] == unlisted;
        coat->next_side[sides[i]] = fresh ? list : coat->next_side[sides[i]];
        list = fresh ? sides[i] : list;
    }
    coat->first_side[point] = list;
    return list != NO_INDEX && coat->next_side[list] != NO_INDEX;
}

bool paint_settle_seam(patch *patch, local_index point)
{
    bool seam = false;
    for (coat *coat = patch->paint->coats; coat < patch->paint->coats + patch->paint->coat_count; coat++)
        seam |= coat->seamed && list_sides(patch, coat, point);
    if (!seam && fan_size(patch, point)) {
        const float radius = point_radius(patch, point);
        patch->sources[point] = spoke_vertex(patch, fan_of(patch, point), 0);
        patch->radii[patch->sources[point]] = radius;
    }
    return seam;
}

void paint_list_texture_spokes(const patch *patch)
{
    const paint *paint = patch->paint;
    if (!paint->texture)
        return;
    uint32_t *restrict cursor = patch->partners;
    local_index *restrict centres = paint->texture_centres;
    spoke *restrict spokes = paint->texture_spokes;
    const local_index *side_of = paint->texture->side_of;
    const size_t count = patch->face_count;
    memcpy(cursor, patch->fan_start, patch->point_count * sizeof *cursor);
    for (size_t face = 0; face < count; face++) {
        const local_index *vertices = paint->vertices + 3 * (size_t)patch->face_sources[face];
        const local_index sides[3] = {side_of[vertices[0]], side_of[vertices[1]], side_of[vertices[2]]};
        for (size_t turn = 0; turn < 3; turn++) {
            const uint32_t at = cursor[patch->corners[3 * face + turn]]++;
            centres[at] = sides[turn];
            spokes[at] = (spoke){sides[(turn + 1) % 3], sides[(turn + 2) % 3]};
        }
    }
    memset(spokes + 3 * count, 0, LANES * sizeof *spokes);
}

float paint_seam_strength(const patch *patch, const spoke *left, const spoke *right)
{
    const paint *paint = patch->paint;
    float strength = 0;
    for (const coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++) {
        const local_index a = spoke_side(patch, coat, left, 0), b = spoke_side(patch, coat, right, 0);
        const attribute_kind kind = coat->attribute->kind;
        if (a == b || kind == ATTRIBUTE_FIELD)
            continue;
        /* Faceted shading is all seams, so these two count by how plainly they show. */
        const bool graded = kind == ATTRIBUTE_COLOR || kind == ATTRIBUTE_NORMAL;
        strength =
            fmaxf(strength,
                  graded ? fminf(1, 4 * coat->weight * quad_square(coat->values[a] - coat->values[b])) : 1);
    }
    return strength * paint->texture_share;
}
