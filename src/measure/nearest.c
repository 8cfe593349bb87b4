#include "measure/nearest.h"
#include "measure/nearest_tree.h"
#include <float.h>
#include <string.h>

enum { BATCH = 1024 };

float_space float_space_around(const box *bounds)
{
    float_space space = {.scale = 1};
    if (bounds->lower[0] > bounds->upper[0])
        return space;
    for (int axis = 0; axis < 3; axis++)
        space.origin[axis] = bounds->lower[axis] / 2 + bounds->upper[axis] / 2;
    const double radius = box_diagonal(bounds) / 2;
    if (isnormal(radius))
        space.scale = ldexp(1, -ilogb(radius) - 1);
    return space;
}

static void enter_space(const float_space *space, const double position[3], float point[3])
{
    for (int axis = 0; axis < 3; axis++)
        point[axis] = (float)((position[axis] - space->origin[axis]) * space->scale);
}

bool nearest_build_in(nearest_index *index, const mesh *mesh, const float_space *space, arena *arena)
{
    *index = (nearest_index){.space = *space, .face_count = mesh->face_count, .corners = mesh->corners};
    index->points = ARENA_NEW(arena, float, 4 * (size_t)mesh->vertex_count);
    if (arena_failed(arena))
        return false;
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        enter_space(space, mesh->vertices[v].position, &index->points[4 * v]);
        index->points[4 * v + 3] = 0;
    }
    return !mesh->face_count || SIMD_PICK(nearest_build_tree)(index, arena);
}

bool nearest_build(nearest_index *index, const mesh *mesh, arena *arena)
{
    const box bounds = mesh_bounds(mesh);
    const float_space space = float_space_around(&bounds);
    return nearest_build_in(index, mesh, &space, arena);
}

static const double *position_at(const double *positions, size_t stride, size_t i)
{
    return (const double *)((const char *)positions + stride * i);
}

/* Seen from where a float's square overflows, the mesh is a point. */
static float distance_found(const float_space *space, const nearest_search *search, const double position[3])
{
    if (search->squared <= FLT_MAX)
        return (float)(sqrtf(search->squared) / space->scale);
    const double *origin = space->origin;
    return (float)hypot(hypot(position[0] - origin[0], position[1] - origin[1]), position[2] - origin[2]);
}

/* Gives weights to the hits that have a face. */
static void weigh_hits(const nearest_index *index, nearest_search *searches, size_t count, nearest_hit *hits)
{
    local_index faces[BATCH], places[BATCH];
    nearest_hit weighed[BATCH];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        searches[found] = searches[i];
        faces[found] = hits[i].face;
        places[found] = (local_index)i;
        found += hits[i].face != NO_INDEX;
    }
    for (size_t i = found; i % NODE_WIDTH; i++) {
        searches[i] = searches[0];
        faces[i] = 0;
    }
    SIMD_PICK(nearest_weigh)(index, searches, faces, found, weighed);
    for (size_t i = 0; i < found; i++)
        memcpy(hits[places[i]].weights, weighed[i].weights, sizeof hits->weights);
}

void nearest_improve(const nearest_index *index, const double *positions, size_t stride, size_t count,
                     const float *normals, double penalty, nearest_hit *hits)
{
    const float scaled = (float)(penalty * index->space.scale);
    for (size_t i = 0; i < count; i++)
        hits[i].face = NO_INDEX;
    for (size_t first = 0; first < count && index->face_count; first += BATCH) {
        const size_t size = count - first < BATCH ? count - first : BATCH;
        _Alignas(16) nearest_search searches[BATCH];
        local_index faces[BATCH];
        for (size_t i = 0; i < size; i++) {
            const float reach = (float)(hits[first + i].distance * index->space.scale);
            enter_space(&index->space, position_at(positions, stride, first + i), searches[i].point);
            searches[i].squared = reach * reach;
        }
        const nearest_facing facing = {normals ? normals + 3 * first : NULL, scaled * scaled};
        SIMD_PICK(nearest_search_facing)(index, searches, facing, size, faces);
        for (size_t i = 0; i < size; i++) {
            if (faces[i] == NO_INDEX && searches[i].squared <= FLT_MAX)
                continue;
            const float found =
                distance_found(&index->space, &searches[i], position_at(positions, stride, first + i));
            if (found < hits[first + i].distance || isinf(hits[first + i].distance))
                hits[first + i] = (nearest_hit){faces[i] == NO_INDEX ? 0 : faces[i], .distance = found};
        }
        weigh_hits(index, searches, size, hits + first);
    }
}

void nearest_find(const nearest_index *index, const double *positions, size_t stride, size_t count,
                  nearest_hit *hits)
{
    for (size_t i = 0; i < count; i++)
        hits[i] = (nearest_hit){NO_INDEX, {1, 0, 0}, INFINITY};
    nearest_improve(index, positions, stride, count, NULL, 0, hits);
}

void nearest_lower(const nearest_index *index, const double *positions, size_t stride, size_t count,
                   float *distances)
{
    __auto_type search = SIMD_PICK(nearest_search_tree);
    for (size_t first = 0; first < count && index->face_count; first += BATCH) {
        const size_t size = count - first < BATCH ? count - first : BATCH;
        _Alignas(16) nearest_search searches[BATCH];
        local_index faces[BATCH];
        for (size_t i = 0; i < size; i++) {
            const float reach = (float)(distances[first + i] * index->space.scale);
            enter_space(&index->space, position_at(positions, stride, first + i), searches[i].point);
            searches[i].squared = reach * reach;
        }
        search(index, searches, size, faces);
        for (size_t i = 0; i < size; i++) {
            if (faces[i] == NO_INDEX && searches[i].squared <= FLT_MAX)
                continue;
            const float found =
                distance_found(&index->space, &searches[i], position_at(positions, stride, first + i));
            distances[first + i] = found < distances[first + i] ? found : distances[first + i];
        }
    }
}
