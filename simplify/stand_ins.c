#include "simplify/stand_ins.h"
#include "store/driver.h"

/* Past the order of any cluster or run of faces. */
#define FIRST_ORDER ((uint64_t)1 << 62)
#define HAS_FACES UINT64_MAX

typedef struct chooser {
    const kept_scene *scene;
    /* For each mesh: HAS_FACES, or the complement of the order of the chunk that has its stand-in, less 1. */
    uint64_t *marks;
    distributed_mesh next;
} chooser;

static uint64_t mark_of(const work_unit *unit)
{
    return ~unit->order - 1;
}

static uint64_t *mark_of_face(const chooser *chooser, const mesh *chunk, size_t face)
{
    return &chooser->marks[mesh_number(chooser->scene, chunk, chunk->corners[3 * face])];
}

/* Keeps the faces whose meshes have this chunk's mark, or with `marks` those that are the first to get it. */
static void keep_marked(work_unit *unit, const chooser *chooser, bool marks)
{
    mesh *chunk = &unit->mesh;
    size_t kept = 0;
    for (size_t face = 0; face < chunk->face_count; face++) {
        uint64_t *mark = mark_of_face(chooser, chunk, face);
        if ((*mark == mark_of(unit)) == marks)
            continue;
        *mark = mark_of(unit);
        for (size_t corner = 0; corner < 3; corner++)
            chunk->corners[3 * kept + corner] = chunk->corners[3 * face + corner];
        kept++;
    }
    chunk->face_count = (uint32_t)kept;
    mesh_drop_unused(chunk, unit->scratch);
}

static void keep_first_faces(work_unit *unit, void *chooser)
{
    keep_marked(unit, chooser, true);
}

whittle_status stand_ins_choose(distributed_mesh *faces, distributed_mesh *mesh, const kept_scene *scene)
{
    arena *scratch = &mesh->task->scratch;
    const arena_mark mark = arena_save(scratch);
    chooser chooser = {scene, .marks = ARENA_ZEROED(scratch, uint64_t, scene->mesh_count)};
    map_clusters(mesh, &(cluster_map){keep_first_faces, &chooser, CHUNK_KEEP, .result = faces});
    arena_restore(scratch, mark);
    return mesh->task->error.status;
}

static void mark_present(work_unit *unit, void *chooser)
{
    for (size_t face = 0; face < unit->mesh.face_count; face++)
        *mark_of_face(chooser, &unit->mesh, face) = HAS_FACES;
}

static void offer_faces(work_unit *unit, void *chooser)
{
    for (size_t face = 0; face < unit->mesh.face_count; face++) {
        uint64_t *mark = mark_of_face(chooser, &unit->mesh, face);
        *mark = *mark > mark_of(unit) ? *mark : mark_of(unit);
    }
}

static void add_chunk(work_unit *unit, void *context)
{
    chunk_add(&((chooser *)context)->next, unit->order, &unit->mesh);
}

static void add_offered(work_unit *unit, void *context)
{
    chooser *chooser = context;
    keep_marked(unit, chooser, false);
    chunk_add(&chooser->next, FIRST_ORDER + unit->order, &unit->mesh);
}

uint64_t stand_ins_needed(distributed_mesh *faces, distributed_mesh *mesh, const kept_scene *scene, bool adds)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    chooser chooser = {scene, .marks = ARENA_ZEROED(&task->scratch, uint64_t, scene->mesh_count)};
    map_clusters(mesh, &(cluster_map){mark_present, &chooser, .access = CHUNK_KEEP});
    map_clusters(faces, &(cluster_map){offer_faces, &chooser, .access = CHUNK_KEEP});
    comm_max(&task->comm, chooser.marks, scene->mesh_count);
    uint64_t needed = 0;
    for (uint32_t i = 0; i < scene->mesh_count && !task_failed(task); i++)
        needed += chooser.marks[i] && chooser.marks[i] != HAS_FACES ? scene->meshes[i].copies : 0;
    if (adds && needed) {
        distributed_open(&chooser.next, task, &mesh->layout);
        map_clusters(mesh, &(cluster_map){add_chunk, &chooser, .access = CHUNK_CONSUME});
        map_clusters(faces, &(cluster_map){add_offered, &chooser, .access = CHUNK_KEEP});
        distributed_seal(&chooser.next);
        distributed_replace(mesh, &chooser.next);
    }
    arena_restore(&task->scratch, mark);
    return needed;
}
