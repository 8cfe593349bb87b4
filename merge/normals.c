/* The corners at a point form fans, which end at creases and borders, and each fan has one normal. A chunk
 * smooths the points that it alone has. The corners of shared points meet in a bin picked by the point's id.
 */
#include "merge/normals.h"
#include "io/words.h"
#include "measure/geometry.h"
#include "mesh/disjoint_sets.h"
#include "store/driver.h"
#include "store/send_buffer.h"

/* A point has about six corners. Near ids lie in the same few chunks, which makes for few, large records. */
enum { POINTS_PER_BIN = 4096, IDS_TOGETHER = 256 };

typedef struct corner {
    uint64_t leaving,
        arriving;            /* hashes of the point with the face's next point, and with its previous one */
    float normal[3], weight; /* the face's, until the corner is smoothed; all 0 if it has no area */
    uint64_t order;          /* of the chunk */
    uint32_t number, chunk;  /* among the chunk's corners, and among the rank's chunks */
    int rank;
} corner;

typedef struct corner_normal {
    uint32_t number;
    float normal[3];
} corner_normal;

typedef struct smoother {
    layout layout;
    uint32_t offset; /* of the normal in a row */
    float crease_cosine;
    double scale; /* of lengths, so that areas fit in floats */
    uint64_t bins;
    send_buffer buffer;
    store *normals;
} smoother;

static uint64_t *hash_points(const mesh *chunk, arena *scratch)
{
    uint64_t *hashes = ARENA_NEW(scratch, uint64_t, chunk->vertex_count);
    for (local_index v = 0; hashes && v < chunk->vertex_count; v++)
        hashes[v] = point_key(&chunk->vertices[v]);
    return hashes;
}

/* The weight is the area times the angle, so that slivers do not tilt the large faces beside them. The
 * angle's chord stands for it, since acos has other bits on other processors. */
static corner corner_of(const mesh *chunk, const uint64_t *hashes, uint32_t number, double scale)
{
    const local_index *face = chunk->corners + number - number % 3;
    const local_index at = face[number % 3], next = face[(number + 1) % 3], previous = face[(number + 2) % 3];
    double a[3], b[3], cross[3];
    for (int axis = 0; axis < 3; axis++) {
        a[axis] = (chunk->vertices[next].position[axis] - chunk->vertices[at].position[axis]) * scale;
        b[axis] = (chunk->vertices[previous].position[axis] - chunk->vertices[at].position[axis]) * scale;
    }
    cross3(a, b, cross);
    const double square = dot3(cross, cross);
    corner made = {hash_mix(3 * hashes[at] + hashes[next]), hash_mix(3 * hashes[at] + hashes[previous]),
                   .number = number};
    if (square > 0) {
        const double length = sqrt(square);
        for (int axis = 0; axis < 3; axis++)
            made.normal[axis] = (float)(cross[axis] / length);
        made.weight = (float)(length * sqrt(fmax(1 - cosine3(a, b), 0)));
    }
    return made;
}

static float dot(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* For each corner, another of its fan, as a disjoint-set forest. A face without area joins one neighbour. */
static uint32_t *join_fans(const corner *corners, uint32_t count, float crease_cosine, arena *scratch)
{
    const size_t mask = hash_table_size(count) - 1;
    uint32_t *fans = ARENA_NEW(scratch, uint32_t, count), *table = ARENA_NEW(scratch, uint32_t, mask + 1);
    if (arena_failed(scratch))
        return NULL;
    memset(table, 0xff, (mask + 1) * sizeof *table);
    for (uint32_t i = 0; i < count; i++) {
        size_t slot = corners[i].arriving & mask;
        while (table[slot] != NO_INDEX && corners[table[slot]].arriving != corners[i].arriving)
            slot = (slot + 1) & mask;
        table[slot] = fans[i] = i;
    }
    for (uint32_t i = 0; i < count; i++) {
        size_t slot = corners[i].leaving & mask;
        while (table[slot] != NO_INDEX && corners[table[slot]].arriving != corners[i].leaving)
            slot = (slot + 1) & mask;
        if (table[slot] != NO_INDEX &&
            (corners[i].weight == 0 ||
             dot(corners[i].normal, corners[table[slot]].normal) >= crease_cosine)) {
            const uint32_t fan = find_root(fans, i);
            fans[fan] = find_root(fans, table[slot]);
        }
    }
    return fans;
}

/* Replaces the corners' normals by those of their fans. A face that looks away from its fan keeps its own. */
static void smooth_corners(corner *corners, uint32_t count, float crease_cosine, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    uint32_t *fans = join_fans(corners, count, crease_cosine, scratch);
    attribute_word(*sums)[3] = arena_take_zeroed(scratch, count, sizeof *sums);
    if (arena_failed(scratch))
        return;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t fan = find_root(fans, i);
        for (int axis = 0; axis < 3; axis++)
            sums[fan][axis].real += corners[i].weight * corners[i].normal[axis];
    }
    for (uint32_t i = 0; i < count; i++)
        if (fans[i] == i)
            normalize_words(sums[i]);
    for (uint32_t i = 0; i < count; i++) {
        float smooth[3], *own = corners[i].normal;
        memcpy(smooth, sums[find_root(fans, i)], sizeof smooth);
        if (dot(smooth, corners[i].weight > 0 ? own : smooth) > 0)
            memcpy(own, smooth, sizeof smooth);
        else if (dot(own, own) == 0)
            own[2] = 1;
    }
    arena_restore(scratch, mark);
}

static void send_shared_corners(work_unit *unit, void *context)
{
    smoother *smoother = context;
    const mesh *chunk = &unit->mesh;
    const comm *comm = &unit->task->comm;
    const uint64_t *hashes = hash_points(chunk, unit->scratch);
    for (uint32_t number = 0; hashes && number < 3 * chunk->face_count; number++) {
        const vertex *at = &chunk->vertices[chunk->corners[number]];
        if (!(at->tag & VERTEX_SHARED))
            continue;
        const uint32_t bin = (uint32_t)(hash_mix(vertex_id(at) / IDS_TOGETHER) % smoother->bins);
        corner *sent = send_buffer_add(&smoother->buffer, (int)(bin % (uint32_t)comm->size), bin);
        *sent = corner_of(chunk, hashes, number, smoother->scale);
        sent->order = unit->order;
        sent->chunk = (uint32_t)unit->index;
        sent->rank = comm->rank;
    }
}

/* In the mesh's order, so that sums do not depend on how the corners arrived. */
static corner *sort_corners(const corner *corners, size_t count, arena *scratch)
{
    corner *sorted = ARENA_NEW(scratch, corner, count);
    keyed *keys = ARENA_NEW(scratch, keyed, 2 * count);
    if (arena_failed(scratch))
        return NULL;
    for (size_t i = 0; i < count; i++)
        keys[i] = (keyed){corners[i].number, i};
    sort_keyed(keys, keys + count, count);
    for (size_t i = 0; i < count; i++)
        keys[i].key = corners[keys[i].value].order;
    sort_keyed(keys, keys + count, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = corners[keys[i].value];
    return sorted;
}

static void answer_shared_corners(task *task, smoother *smoother, store *asked)
{
    arena *scratch = &task->scratch;
    send_buffer_open(&smoother->buffer, task, smoother->normals, sizeof(corner_normal));
    const arena_mark mark = arena_save(scratch);
    for (size_t i = 0; i < store_bin_count(asked) && progress_step(task, PROGRESS_UNCHANGED, 1); i++) {
        size_t count = 0;
        corner *corners = store_read_items(asked, (uint32_t)store_bin(asked, i), sizeof *corners,
                                           STORE_CONSUME, scratch, &count);
        corners = sort_corners(corners, count, scratch);
        if (!corners)
            break;
        smooth_corners(corners, (uint32_t)count, smoother->crease_cosine, scratch);
        for (const corner *at = corners; at < corners + count && !task_failed(task); at++)
            *(corner_normal *)send_buffer_add(&smoother->buffer, at->rank, at->chunk) =
                (corner_normal){at->number, {at->normal[0], at->normal[1], at->normal[2]}};
        arena_restore(scratch, mark);
    }
    send_buffer_exchange(&smoother->buffer);
}

/* Fills in the normal of each corner of the chunk. */
static void find_normals(work_unit *unit, const smoother *smoother, float (*normals)[3])
{
    const mesh *chunk = &unit->mesh;
    const arena_mark mark = arena_save(unit->scratch);
    size_t answer_count = 0;
    const corner_normal *answers = store_read_items(smoother->normals, (uint32_t)unit->index, sizeof *answers,
                                                    STORE_CONSUME, unit->scratch, &answer_count);
    for (size_t i = 0; i < answer_count; i++)
        memcpy(normals[answers[i].number], answers[i].normal, sizeof *normals);
    arena_restore(unit->scratch, mark);
    const uint64_t *hashes = hash_points(chunk, unit->scratch);
    corner *corners = ARENA_NEW(unit->scratch, corner, 3 * (size_t)chunk->face_count - answer_count);
    if (task_failed(unit->task))
        return;
    uint32_t count = 0;
    for (uint32_t number = 0; number < 3 * chunk->face_count; number++)
        if (!(chunk->vertices[chunk->corners[number]].tag & VERTEX_SHARED))
            corners[count++] = corner_of(chunk, hashes, number, smoother->scale);
    smooth_corners(corners, count, smoother->crease_cosine, unit->scratch);
    for (uint32_t i = 0; i < count; i++)
        memcpy(normals[corners[i].number], corners[i].normal, sizeof *normals);
    arena_restore(unit->scratch, mark);
}

/* Numbers the different pairs of a vertex and a normal by first use. Gives their count, the pair of each
 * corner in `pairs`, and the first corner of each pair in `firsts`. */
static uint32_t number_pairs(const mesh *chunk, float (*normals)[3], local_index *pairs, uint32_t *firsts,
                             arena *scratch)
{
    const size_t mask = hash_table_size(3 * (size_t)chunk->face_count) - 1;
    uint32_t *table = ARENA_NEW(scratch, uint32_t, mask + 1), count = 0;
    if (arena_failed(scratch))
        return 0;
    memset(table, 0xff, (mask + 1) * sizeof *table);
    for (uint32_t number = 0; number < 3 * chunk->face_count; number++) {
        const local_index v = chunk->corners[number];
        const float *own = normals[number];
        uint32_t bits[3];
        memcpy(bits, own, sizeof bits);
        size_t slot =
            hash_mix(hash_mix((uint64_t)bits[0] << 32 | bits[1]) + ((uint64_t)bits[2] << 32 | v)) & mask;
        for (; table[slot] != NO_INDEX; slot = (slot + 1) & mask) {
            const float *known = normals[table[slot]];
            if (chunk->corners[table[slot]] == v && known[0] == own[0] && known[1] == own[1] &&
                known[2] == own[2])
                break;
        }
        if (table[slot] == NO_INDEX) {
            table[slot] = firsts[count] = number;
            pairs[number] = count++;
        }
        pairs[number] = pairs[table[slot]];
    }
    return count;
}

static void set_normals(work_unit *unit, void *context)
{
    const smoother *smoother = context;
    const mesh old = unit->mesh;
    const size_t corner_count = 3 * (size_t)old.face_count;
    float(*normals)[3] = arena_take(unit->scratch, corner_count, sizeof *normals);
    if (normals)
        find_normals(unit, smoother, normals);
    uint32_t *pairs = ARENA_NEW(unit->scratch, uint32_t, corner_count),
             *firsts = ARENA_NEW(unit->scratch, uint32_t, corner_count),
             *copies = ARENA_ZEROED(unit->scratch, uint32_t, old.vertex_count);
    const uint32_t count = number_pairs(&old, normals, pairs, firsts, unit->scratch);
    mesh *made = &unit->mesh;
    if (!mesh_allocate(made, &smoother->layout, count, old.face_count, unit->scratch))
        return;
    made->error = old.error;
    memcpy(made->corners, pairs, corner_count * sizeof *pairs);
    for (local_index v = 0; v < count; v++)
        copies[old.corners[firsts[v]]]++;
    for (local_index v = 0; v < count; v++) {
        const local_index source = old.corners[firsts[v]];
        made->vertices[v] = old.vertices[source];
        made->vertices[v].tag |= copies[source] > 1 ? VERTEX_SHARED : 0;
        if (old.layout->width)
            memcpy(mesh_row(made, v), mesh_row(&old, source), old.layout->width * sizeof(attribute_word));
        memcpy(mesh_row(made, v) + smoother->offset, normals[firsts[v]], sizeof *normals);
    }
}

whittle_status smooth_normals(distributed_mesh *mesh, float crease_cosine)
{
    task *task = mesh->task;
    const double diagonal = box_diagonal(&mesh->bounds);
    smoother smoother = {mesh->layout, .crease_cosine = crease_cosine,
                         .scale = diagonal > 0 ? 1 / diagonal : 1,
                         .bins = mesh->shared_vertices / POINTS_PER_BIN + 1};
    const attribute *normal = layout_find(&smoother.layout, ATTRIBUTE_NORMAL, NULL);
    normal = normal ? normal : layout_add(&smoother.layout, ATTRIBUTE_NORMAL, "normal", SCALAR_FLOAT32, 3);
    if (!normal)
        return fail(&task->error, WHITTLE_BAD_INPUT,
                    "the mesh has %d attributes, which leaves no room for normals", MAX_ATTRIBUTES);
    smoother.offset = normal->offset;
    smoother.normals = store_create(task);
    store *asked = store_create(task);
    const arena_mark mark = arena_save(&task->scratch);
    send_buffer_open(&smoother.buffer, task, asked, sizeof(corner));
    map_clusters(mesh, &(cluster_map){send_shared_corners, &smoother, .access = CHUNK_KEEP});
    send_buffer_exchange(&smoother.buffer);
    arena_restore(&task->scratch, mark);
    answer_shared_corners(task, &smoother, asked);
    arena_restore(&task->scratch, mark);
    store_destroy(asked);
    map_clusters(mesh,
                 &(cluster_map){set_normals, &smoother, CHUNK_CONSUME, mesh, .layout = &smoother.layout});
    store_destroy(smoother.normals);
    return task->error.status;
}
