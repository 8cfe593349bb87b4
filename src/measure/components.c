#include "measure/components.h"
#include "measure/geometry.h"
#include "mesh/disjoint_sets.h"

bool components_find(components *components, const mesh *mesh, arena *arena)
{
    local_index *parents = mesh_points(mesh, arena), *numbers = ARENA_NO_INDICES(arena, mesh->vertex_count);
    *components = (struct components){.items = ARENA_NEW(arena, component, mesh->face_count),
                                      .of_face = ARENA_NEW(arena, uint32_t, mesh->face_count)};
    if (arena_failed(arena))
        return false;
    for (const local_index *face = mesh->corners; face < mesh->corners + 3 * (size_t)mesh->face_count;
         face += 3) {
        const local_index a = find_root(parents, face[0]), b = find_root(parents, face[1]),
                          c = find_root(parents, face[2]);
        const local_index lesser = a < b ? a : b, least = lesser < c ? lesser : c;
        parents[a] = least;
        parents[b] = least;
        parents[c] = least;
    }
    for (size_t face = 0; face < mesh->face_count; face++) {
        const local_index *corners = mesh->corners + 3 * face;
        local_index *number = &numbers[find_root(parents, corners[0])];
        if (*number == NO_INDEX)
            components->items[ *number = components->count++] = (component){.lowest_id = VERTEX_ID_MASK};
        component *component = &components->items[components->of_face[face] = *number];
        component->faces++;
        component->area += face_area(mesh, face);
        for (int corner = 0; corner < 3; corner++) {
            const vertex *at = &mesh->vertices[corners[corner]];
            component->locked |= (at->tag & VERTEX_LOCKED) != 0;
            component->lowest_id =
                vertex_id(at) < component->lowest_id ? vertex_id(at) : component->lowest_id;
        }
    }
    return true;
}
