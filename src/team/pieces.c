#include "team/pieces.h"
#include "mesh/hash.h"

static const layout *sample_layout(const piece_set *set)
{
    static const layout bare[2] = {{.doubles = false}, {.doubles = true}};
    return &bare[set->layout.doubles];
}

void pieces_open(piece_set *set, team *team, const layout *layout)
{
    *set = (piece_set){.team = team, .layout = *layout, .bounds = box_empty()};
    set->meshes = store_create(team);
    set->samples = store_create(team);
}

void pieces_close(piece_set *set)
{
    store_destroy(set->meshes);
    store_destroy(set->samples);
    set->meshes = set->samples = NULL;
}

/* One face from each run of face numbers, at a hashed place: a fixed stride would alias with grids. */
static bool add_sample(piece_set *set, uint64_t order, const mesh *piece)
{
    arena *scratch = &set->team->scratch;
    const arena_mark mark = arena_save(scratch);
    const uint32_t most = piece->face_count / FACES_PER_SAMPLE + 2;
    mesh sample;
    if (!mesh_allocate(&sample, sample_layout(set), 3 * most, most, scratch))
        return false;
    local_index count = 0;
    for (uint64_t run = order / FACES_PER_SAMPLE; run * FACES_PER_SAMPLE < order + piece->face_count; run++) {
        const uint64_t face = run * FACES_PER_SAMPLE + hash_mix(run) % FACES_PER_SAMPLE - order;
        for (size_t corner = 0; corner < 3 && face < piece->face_count; corner++, count++) {
            sample.vertices[count] = piece->vertices[piece->corners[3 * face + corner]];
            sample.corners[count] = count;
        }
    }
    sample.vertex_count = count;
    sample.face_count = count / 3;
    const bool added = store_put_mesh(set->samples, set->team->rank, order, &sample);
    arena_restore(scratch, mark);
    return added;
}

bool pieces_add(piece_set *set, uint64_t order, const mesh *piece)
{
    if (!piece->face_count)
        return !team_failed(set->team);
    const box bounds = mesh_bounds(piece);
    box_include(&set->bounds, bounds.lower);
    box_include(&set->bounds, bounds.upper);
    set->triangles += piece->face_count;
    for (local_index v = 0; v < piece->vertex_count; v++)
        set->shared_vertices += (piece->vertices[v].tag & VERTEX_SHARED) != 0;
    set->error = fmax(set->error, piece->error);
    return store_put_mesh(set->meshes, set->team->rank, order, piece) && add_sample(set, order, piece);
}

whittle_status pieces_seal(piece_set *set)
{
    team_sum(set->team, &set->triangles, 1);
    team_sum(set->team, &set->shared_vertices, 1);
    team_max_real(set->team, &set->error, 1);
    team_bounds(set->team, &set->bounds);
    store_deliver(set->team, set->meshes);
    return store_deliver(set->team, set->samples);
}

size_t pieces_count(const piece_set *set)
{
    return store_bin_count(set->meshes);
}

uint64_t pieces_order(const piece_set *set, size_t index)
{
    return store_bin(set->meshes, index);
}

bool pieces_read(piece_set *set, size_t index, store_access access, arena *arena, mesh *piece)
{
    return store_read_mesh(set->meshes, pieces_order(set, index), access, &set->layout, arena, piece);
}

bool pieces_read_sample(piece_set *set, size_t index, arena *arena, mesh *sample)
{
    return store_read_mesh(set->samples, pieces_order(set, index), STORE_KEEP, sample_layout(set), arena,
                           sample);
}

whittle_status pieces_copy(piece_set *copy, piece_set *original)
{
    arena *scratch = &original->team->scratch;
    pieces_open(copy, original->team, &original->layout);
    for (size_t i = 0; i < pieces_count(original) && !arena_failed(scratch); i++) {
        const arena_mark mark = arena_save(scratch);
        mesh piece;
        if (pieces_read(original, i, STORE_KEEP, scratch, &piece))
            pieces_add(copy, pieces_order(original, i), &piece);
        arena_restore(scratch, mark);
    }
    return pieces_seal(copy);
}
