#include "io/stitched.h"
#include "store/send_buffer.h"

typedef struct stitched_map {
    const stitched_mesh *mesh;
    chunk_writer *write;
    void *writer;
} stitched_map;

static void number_vertices(work_unit *unit, void *context)
{
    const stitched_map *map = context;
    const stitch_start *start = &map->mesh->starts[unit->index];
    local_index *owned = ARENA_NEW(unit->scratch, local_index, start->vertex_count);
    uint64_t *numbers = arena_take_filled(unit->scratch, start->vertex_count, sizeof *numbers, 0xff);
    size_t count = 0;
    const numbering *followers = store_read_items(
        map->mesh->numbers, start->turn, sizeof *followers,
        unit->map->access == CHUNK_CONSUME ? STORE_CONSUME : STORE_KEEP, unit->scratch, &count);
    if (task_failed(unit->task))
        return;
    for (size_t i = 0; i < count; i++)
        numbers[followers[i].vertex] = followers[i].number;
    uint32_t owned_count = 0;
    for (local_index v = 0; v < start->vertex_count; v++) {
        const bool own = numbers[v] == UINT64_MAX;
        owned[owned_count] = v;
        numbers[v] = own ? start->vertex + owned_count : numbers[v];
        owned_count += own;
    }
    map->write(map->writer,
               &(stitched_chunk){unit->mesh, unit->index, start->vertex, start->face, owned_count, owned,
                                 numbers, unit_face_rows(unit), map->mesh->set->face_layout.width,
                                 start->piece},
               unit->scratch);
}

whittle_status map_stitched(const stitched_mesh *mesh, chunk_access access, chunk_writer *write, void *writer)
{
    return map_clusters(mesh->set, &(cluster_map){number_vertices, &(stitched_map){mesh, write, writer},
                                                  access, .shows_progress = access == CHUNK_CONSUME});
}
