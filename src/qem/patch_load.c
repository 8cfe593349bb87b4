/* From a mesh to a patch, and back. */
#include "qem/attributes.h"
#include "qem/emphasis.h"
#include "qem/features.h"
#include "qem/scene_rows.h"

/* Costs grow as length^6. With the extent near 2^10, float holds them for edges down to 2^-22 of it. Where
 * most points lie in a tiny part of the extent, 2^14 serves their shorter edges, and leaves less room for
 * weights and long edges. */
enum { EXTENT_EXPONENT = 10, CONCENTRATED_EXTENT_EXPONENT = 14, SAMPLES = 15 };

static void sort_sample(const mesh *mesh, int axis, double sorted[SAMPLES])
{
    for (size_t i = 0; i < SAMPLES; i++) {
        const double value = mesh->vertices[(2 * i + 1) * mesh->vertex_count / 2 / SAMPLES].position[axis];
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
}

/* Float meshes keep their origin, so that the tests see positions as the output rounds them. The others get
 * a median: float is only fine near the origin, and one stray vertex would move the bounds' centre. */
static void choose_frame(patch *patch, const mesh *mesh, const qem_options *options)
{
    const box bounds = mesh_bounds(mesh);
    const double grid = options->grid, extent = box_extent(&bounds);
    double spread = 0;
    for (int axis = 0; axis < 3; axis++) {
        double sorted[SAMPLES] = {0};
        if (mesh->vertex_count)
            sort_sample(mesh, axis, sorted);
        spread = fmax(spread, sorted[3 * SAMPLES / 4] - sorted[SAMPLES / 4]);
        const double centre = mesh->layout->doubles ? sorted[SAMPLES / 2] : 0;
        patch->origin[axis] = grid > 0 ? grid * nearbyint(centre / grid) : centre;
    }
    const int wanted =
        spread > 0 && spread < 0x1p-14 * extent ? CONCENTRATED_EXTENT_EXPONENT : EXTENT_EXPONENT;
    const int exponent = extent > 0x1p-900 ? wanted - ilogb(extent) : 0;
    patch->scale = ldexp(1, exponent);
    patch->exponent = exponent + options->unit_exponent;
    patch->grid = (float)(grid * patch->scale);
}

/* A radius in a tag is a float's top bits: four steps to a doubling, with the costs' unit of length at 160.
 */
enum { RADIUS_SHIFT = 21 };

static int radius_offset(const patch *patch)
{
    return 4 * (127 + patch->exponent) - 160;
}

static float radius_of_tag(const patch *patch, uint64_t tag)
{
    const int code = (int)((tag & VERTEX_RADIUS) >> VERTEX_RADIUS_SHIFT), bits = code + radius_offset(patch);
    return code && bits > 0 ? fminf((attribute_word){.label = (uint32_t)bits << RADIUS_SHIFT}.real, 0x1p18f)
                            : 0;
}

static uint64_t tag_with_radius(const patch *patch, uint64_t tag, float radius)
{
    const uint32_t bits = (attribute_word){.real = radius}.label + (1u << (RADIUS_SHIFT - 1));
    const int code = (int)(bits >> RADIUS_SHIFT) - radius_offset(patch);
    return (tag & ~VERTEX_RADIUS) | (uint64_t)(code < 0 ? 0 : code > 255 ? 255 : code) << VERTEX_RADIUS_SHIFT;
}

static void load_points(patch *patch, const mesh *mesh)
{
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        const vertex *from = &mesh->vertices[v];
        patch->points[v] = named(patch_point(patch, from->position), v);
        patch->flags[v] = from->tag & VERTEX_LOCKED ? POINT_LOCKED : 0;
        patch->sources[v] = v;
        patch->radii[v] = 0;
        if (from->tag & VERTEX_RADIUS)
            raise_radius(patch, v, radius_of_tag(patch, from->tag));
    }
}

/* Around a regular point each neighbour comes once as next and once as previous, so their hashes cancel. */
static void count_faces_and_flag_irregular(patch *patch, uint32_t *hashes, uint32_t *balance)
{
    for (local_index point = 0; point < patch->point_count; point++) {
        const uint32_t once = (point + 1) * 0x9e3779b1u, twice = (once ^ once >> 15) * 0x85ebca6bu;
        hashes[point] = twice ^ twice >> 13;
        balance[point] = 0;
    }
    uint32_t *counts = patch->fan_start + 2;
    memset(patch->fan_start, 0, (patch->point_count + 2) * sizeof *counts);
    const local_index *end = patch->corners + 3 * (size_t)patch->face_count;
    for (const local_index *face = patch->corners; face < end; face += 3) {
        const local_index a = face[0], b = face[1], c = face[2];
        const uint32_t hash_a = hashes[a], hash_b = hashes[b], hash_c = hashes[c];
        balance[a] += hash_b - hash_c, balance[b] += hash_c - hash_a, balance[c] += hash_a - hash_b;
        counts[a]++, counts[b]++, counts[c]++;
    }
    for (local_index point = 0; point < patch->point_count; point++)
        patch->flags[point] |= balance[point] ? POINT_IRREGULAR : 0;
}

/* The vertices of a seam become one point. */
static bool load_attributes(patch *patch, const mesh *mesh, const local_index *points,
                            const qem_options *options, arena *arena)
{
    points = points ? points : mesh_points(mesh, arena);
    if (!points || !attributes_load(patch, mesh, points, options, arena))
        return false;
    if (options->importance)
        lock_important_points(patch, mesh, options->importance);
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        patch->points[v] = named(patch->points[v], points[v]);
        patch->flags[points[v]] |= patch->flags[v] & POINT_LOCKED;
        raise_radius(patch, points[v], patch->radii[v]);
    }
    patch_compact(patch);
    return true;
}

static uint32_t capacity_for(uint32_t count, uint32_t capacity)
{
    return capacity < count ? count : capacity < count + MESH_SPARE ? capacity : count + MESH_SPARE;
}

bool patch_load(patch *patch, const mesh *mesh, const qem_options *options, bool index_spokes, arena *arena)
{
    const uint32_t points = capacity_for(mesh->vertex_count, mesh->vertex_capacity);
    const uint32_t faces = capacity_for(mesh->face_count, mesh->face_capacity);
    const size_t corners = 3 * (size_t)faces;
    *patch = (struct patch){.point_count = mesh->vertex_count,
                            .face_count = mesh->face_count,
                            .listed_faces = mesh->face_count,
                            .point_capacity = points,
                            .face_capacity = faces,
                            .points = ARENA_NEW(arena, float4, points),
                            .flags = ARENA_NEW(arena, point_flags, points),
                            .radii = ARENA_NEW(arena, float, points),
                            .sources = ARENA_NEW(arena, local_index, points),
                            .partners = ARENA_NEW(arena, local_index, points),
                            .ring_slots = ARENA_ZEROED(arena, uint8_t, points),
                            .corners = ARENA_NEW(arena, local_index, corners + 3 * (size_t)SIMD_WIDTH),
                            .fan_start = ARENA_NEW(arena, uint32_t, (size_t)points + 2),
                            .spokes = ARENA_NEW(arena, spoke, corners + SIMD_WIDTH),
                            .quadrics = ARENA_NEW(arena, quadric, points),
                            .boundary_spokes = ARENA_NEW(arena, spoke, points)};
    const local_index *scene_points = layout_is_scene(mesh->layout) ? mesh_points(mesh, arena) : NULL;
    const bool has_attributes = !arena_failed(arena) && attributes_are_needed(mesh, scene_points, options);
    if (has_attributes || index_spokes) {
        patch->face_sources = ARENA_NEW(arena, local_index, (size_t)faces + SIMD_WIDTH);
        patch->spoke_corners = ARENA_NEW(arena, uint32_t, corners);
    }
    if (arena_failed(arena))
        return false;
    for (local_index face = 0; patch->face_sources && face < mesh->face_count; face++)
        patch->face_sources[face] = face;
    choose_frame(patch, mesh, options);
    patch->crease_cosine = cosine_of_degrees(options->crease_angle);
    load_points(patch, mesh);
    memcpy(patch->corners, mesh->corners, 3 * sizeof(local_index) * mesh->face_count);
    if ((scene_points && !scene_rows_load(patch, mesh, scene_points, arena)) ||
        (has_attributes && !load_attributes(patch, mesh, scene_points, options, arena)))
        return false;
    if (patch->copies)
        patch_count_repeats(patch);
    count_faces_and_flag_irregular(patch, patch->partners, (uint32_t *)patch->quadrics);
    patch_build_fans(patch);
    patch->facing = SIMD_PICK(common_facing)(patch);
    return true;
}

bool patch_store(const patch *patch, mesh *mesh, arena *scratch)
{
    vertex *results = ARENA_NEW(scratch, vertex, patch->point_count);
    if (!results)
        return false;
    for (local_index point = 0; point < patch->point_count; point++) {
        vertex result = mesh->vertices[patch->sources[point]];
        if (patch->flags[point] & POINT_MOVED)
            patch_position(patch, patch->points[point], result.position);
        if (patch->flags[point] & POINT_DISPLACED)
            result.tag = tag_with_radius(patch, result.tag, point_radius(patch, point));
        results[point] = result;
    }
    memcpy(mesh->vertices, results, patch->point_count * sizeof *results);
    /* Cuts may add vertices, and nothing else writes the attributes that have one value all over. */
    const uint32_t most = patch->attributes
                              ? patch->attributes->vertex_count + patch->attributes->added_vertices
                              : patch->point_count;
    for (local_index v = mesh->vertex_count; mesh->layout->width && v < most; v++)
        memcpy(mesh_row(mesh, v), mesh_row(mesh, 0), mesh->layout->width * sizeof(attribute_word));
    mesh->vertex_count = patch->point_count;
    mesh->face_count = patch->face_count;
    if (patch->attributes)
        mesh->vertex_count = attributes_store(patch, mesh, scratch);
    else
        memcpy(mesh->corners, patch->corners, 3 * sizeof(local_index) * patch->face_count);
    if (patch->labels && !arena_failed(scratch))
        scene_rows_store(patch, mesh);
    return !arena_failed(scratch) && (!patch->has_unused_points || mesh_drop_unused(mesh, scratch));
}
