#include "measure/contacts.h"
#include "measure/geometry.h"
#include "measure/screen.h"

/* In pairs of faces that are screened; an exact test takes as long as many of those. Scans need about 30 for
 * each face. The rest is enough for a fan of 10,000 faces, whose boxes all overlap. */
enum { EFFORT_PER_FACE = 1024, LEAST_EFFORT = 1 << 26, EXACT_EFFORT = 32 };

enum { GROUP_FACES = 16 };

float_error float_error_in(const float_space *space, const layout *layout)
{
    const double *origin = space->origin, size = fabs(origin[0]) + fabs(origin[1]) + fabs(origin[2]);
    const double absolute = 0x1p-100 + space->scale * (layout->doubles ? 0x1p-52 * size : 0x1p-149);
    return (float_error){layout->doubles ? 0x1p-23f : 0, (float)fmin(absolute, 0x1p60)};
}

float4 named_point_in(const float_space *space, const double position[3], uint32_t name)
{
    float4 point = {0, 0, 0, (attribute_word){.label = name}.real};
    for (int axis = 0; axis < 3; axis++) {
        const double value = (position[axis] - space->origin[axis]) * space->scale;
        point[axis] = (float)(value < -0x1p100 ? -0x1p100 : value > 0x1p100 ? 0x1p100 : value);
    }
    return point;
}

/* Floats keep their origin, and so stay exact. Doubles get one on the surface, which no stray vertex moves
 * away. The scale leaves most of float's range to small faces. */
static float_space space_of(const mesh *mesh)
{
    const box bounds = mesh_bounds(mesh);
    const double extent = box_extent(&bounds);
    float_space space = {.scale = isnormal(extent) ? ldexp(1, (int)fmin(24 - ilogb(extent), 1000)) : 1};
    if (mesh->layout->doubles && mesh->face_count)
        memcpy(space.origin, corner_position(mesh, mesh->face_count / 2, 0), sizeof space.origin);
    return space;
}

bool mesh_tree_build(mesh_tree *index, const mesh *mesh, const float_space *space, uint32_t first_name,
                     arena *arena)
{
    float4 *points = ARENA_NEW(arena, float4, mesh->vertex_count);
    index->space = space ? *space : space_of(mesh);
    index->tree = (face_tree){points, mesh->corners, .error = float_error_in(&index->space, mesh->layout)};
    const arena_mark mark = arena_save(arena);
    const local_index *names = mesh_points(mesh, arena);
    for (local_index v = 0; names && v < mesh->vertex_count; v++)
        points[v] = named_point_in(&index->space, mesh->vertices[v].position, first_name + names[v]);
    arena_restore(arena, mark);
    return SIMD_PICK(face_tree_open)(&index->tree, mesh->face_count, arena) &&
           SIMD_PICK(face_tree_build)(&index->tree, mesh->face_count, arena);
}

typedef struct contact_search {
    const mesh *mesh;
    contact_taker *take;
    void *context;
    const local_index *faces; /* by slot */
    uint32_t first;           /* slot of the group in hand */
    int64_t effort_left;
} contact_search;

static bool test_pair(void *context, uint32_t in_group, uint32_t slot)
{
    contact_search *search = context;
    const local_index face = search->faces[search->first + in_group], other = search->faces[slot];
    const exact_face a = exact_face_of(search->mesh, face), b = exact_face_of(search->mesh, other);
    const contact kind = face == other ? CONTACT_NONE : contact_of(&a, &b);
    if (kind)
        search->take(search->context, face, other, kind);
    return (search->effort_left -= EXACT_EFFORT) >= 0;
}

static bool test_pair_in_group(void *context, uint32_t in_group, uint32_t other)
{
    return test_pair(context, in_group, ((contact_search *)context)->first + other);
}

/* A group is a run of leaves of one node. */
static uint32_t end_of_group(const face_tree *tree, uint32_t begin)
{
    const uint32_t node = tree->slot_parents[begin] / NODE_WIDTH;
    uint32_t end = begin;
    while (end < tree->slot_count && tree->slot_parents[end] / NODE_WIDTH == node) {
        const uint32_t next =
            end + leaf_size(tree->nodes[node].children[tree->slot_parents[end] % NODE_WIDTH]);
        if (next - begin > GROUP_FACES)
            break;
        end = next;
    }
    return end;
}

bool find_contacts(const mesh *mesh, const bool *wanted, contact_taker *take, void *context, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    mesh_tree index;
    if (!mesh_tree_build(&index, mesh, NULL, 0, scratch))
        return false;
    const face_tree *tree = &index.tree;
    __typeof__(&face_tree_find_portable) find = SIMD_PICK(face_tree_find);
    __typeof__(&screen_pairs_portable) screen = SIMD_PICK(screen_pairs);
    contact_search search = {mesh,        take, context,
                             tree->faces, 0,    LEAST_EFFORT + (int64_t)EFFORT_PER_FACE * mesh->face_count};
    for (uint32_t end = 0; search.first < tree->slot_count && search.effort_left >= 0; search.first = end) {
        end = end_of_group(tree, search.first);
        const uint32_t count = end - search.first;
        named_face faces[GROUP_FACES];
        bool is_wanted = !wanted;
        for (uint32_t i = 0; i < count; i++) {
            faces[i] = tree_face(tree, tree->faces[search.first + i]);
            is_wanted = is_wanted || wanted[tree->faces[search.first + i]];
        }
        if (!is_wanted)
            continue;
        /* Where all groups search, each pair is found from the earlier one. */
        const uint32_t found = find(tree, faces, count, wanted ? 0 : end);
        search.effort_left -= (int64_t)found * count;
        screen(&(screening){faces, count, tree, tree->found, found, test_pair,
                            wanted ? NULL : test_pair_in_group, &search});
    }
    arena_restore(scratch, mark);
    return search.effort_left >= 0;
}
