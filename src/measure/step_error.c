#include "measure/step_error.h"
#include "measure/bound.h"
#include "measure/cover.h"
#include "measure/nearest.h"
#include "mesh/adjacency.h"
#include "mesh/radius.h"

/* Arrays of two are for the meshes before and after. Floats are in `space`. */
typedef struct step {
    const mesh *meshes[2];
    float_space space;
    cover_mesh covers[2];
    float *carried, *reached;
    float *kept; /* for each face after, its error if the step left it alone, else 0 */
    float limit, enough;
    local_index *seeds[2];
    bool *is_kept[2]; /* the other mesh has the face too */
    bool *exceeding[2];
    uint32_t exceeding_count;
} step;

static bool load_cover(cover_mesh *cover, const mesh *mesh, const float_space *space, arena *arena)
{
    edge_rings rings;
    *cover = (cover_mesh){mesh->vertex_count, mesh->face_count, ARENA_NEW(arena, float4, mesh->vertex_count),
                          .across = ARENA_NEW(arena, local_index, 4 * (size_t)mesh->face_count)};
    if (arena_failed(arena) || !edge_rings_build(&rings, mesh, arena))
        return false;
    const local_index *corners = cover->corners = rings.corners;
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        const double *at = mesh->vertices[v].position;
        cover->points[v] = (float4){(float)((at[0] - space->origin[0]) * space->scale),
                                    (float)((at[1] - space->origin[1]) * space->scale),
                                    (float)((at[2] - space->origin[2]) * space->scale)};
    }
    for (uint32_t face = 0; face < mesh->face_count; face++) {
#pragma GCC unroll 3
        for (uint32_t i = 0; i < 3; i++) {
            const uint32_t side = 3 * face + i, other = rings.next[side];
            const bool runs_back = (rings.next[other] == side) & (corners[other] != corners[side]);
            cover->across[4 * (size_t)face + i] = runs_back ? other / 3 : NO_INDEX;
        }
    }
    return true;
}

/* The vertices of a seam may have been joined with only one of them raised, so a point has their largest. */
static void read_carried(step *step, int unit_exponent, arena *scratch)
{
    const mesh *before = step->meshes[0];
    const local_index *points = step->covers[0].corners;
    uint8_t *codes = ARENA_ZEROED(scratch, uint8_t, before->vertex_count);
    if (!codes)
        return;
    for (size_t corner = 0; corner < 3 * (size_t)before->face_count; corner++) {
        const uint8_t code = radius_code(&before->vertices[before->corners[corner]]);
        codes[points[corner]] = code > codes[points[corner]] ? code : codes[points[corner]];
    }
    const double most = before->error * step->space.scale * (1 + 0x1p-23);
    float lengths[RADIUS_CODES];
    for (int code = 0; code < RADIUS_CODES; code++)
        lengths[code] =
            (float)(code ? fmin(radius_of_code(code, unit_exponent) * step->space.scale, most) : most);
    for (size_t face = 0; face < before->face_count; face++) {
        const uint8_t a = codes[points[3 * face]], b = codes[points[3 * face + 1]],
                      c = codes[points[3 * face + 2]];
        const uint8_t least = a < b ? a : b;
        step->carried[face] = lengths[c < least ? c : least];
    }
}

static local_index *slot_of_id(local_index *table, size_t mask, const mesh *mesh, const vertex *wanted)
{
    size_t slot = hash_mix(vertex_id(wanted)) & mask;
    while (table[slot] != NO_INDEX && vertex_id(&mesh->vertices[table[slot]]) != vertex_id(wanted))
        slot = (slot + 1) & mask;
    return &table[slot];
}

/* For each vertex of `after`, a point of `before` that has its id, or NO_INDEX. `faces` has a face for each
 * point, and NO_INDEX for other vertices. NULL on failure. */
static local_index *find_origins(const mesh *before, const mesh *after, const local_index *faces,
                                 arena *scratch)
{
    local_index *origins = ARENA_NEW(scratch, local_index, after->vertex_count), v = 0;
    /* Without seams the kernel keeps the order of the vertices, and no table is needed. */
    for (local_index old = 0; origins && v < after->vertex_count && old < before->vertex_count; old++)
        if (vertex_id(&before->vertices[old]) == vertex_id(&after->vertices[v]) && faces[old] != NO_INDEX)
            origins[v++] = old;
    if (!origins || v == after->vertex_count)
        return origins;
    const size_t mask = hash_table_size(before->vertex_count) - 1;
    local_index *table = ARENA_NO_INDICES(scratch, mask + 1);
    if (!table)
        return NULL;
    for (local_index old = 0; old < before->vertex_count; old++)
        if (faces[old] != NO_INDEX)
            *slot_of_id(table, mask, before, &before->vertices[old]) = old;
    for (; v < after->vertex_count; v++)
        origins[v] = *slot_of_id(table, mask, before, &after->vertices[v]);
    return origins;
}

/* The face with these points, found by turning about the first from `start`, both ways; or NO_INDEX. */
static local_index find_face(const cover_mesh *mesh, local_index start, const local_index points[3])
{
    enum { MOST_TURNS = 32 };
    for (uint32_t way = 0; way <= 2; way += 2) {
        local_index face = start;
        for (int turn = 0; turn < MOST_TURNS && face != NO_INDEX && (!turn || face != start); turn++) {
            const local_index *corners = mesh->corners + 3 * (size_t)face;
            const uint32_t at = corners[1] == points[0] ? 1 : corners[2] == points[0] ? 2 : 0;
            if (corners[at] == points[0] && corners[(at + 1) % 3] == points[1] &&
                corners[(at + 2) % 3] == points[2])
                return face;
            face = mesh->across[4 * (size_t)face + (at + way) % 3];
        }
    }
    return NO_INDEX;
}

/* Seeds the faces of `after`. Those that the step left alone keep their errors exactly: any slack would be
 * rounded up to the next radius in each round. */
static void match_faces(step *step, arena *scratch)
{
    const mesh *before = step->meshes[0], *after = step->meshes[1];
    local_index *faces = ARENA_NO_INDICES(scratch, before->vertex_count);
    bool *stays = ARENA_NEW(scratch, bool, after->vertex_count);
    if (arena_failed(scratch))
        return;
    for (size_t corner = 0; corner < 3 * (size_t)before->face_count; corner++)
        faces[step->covers[0].corners[corner]] = (local_index)(corner / 3);
    const local_index *origins = find_origins(before, after, faces, scratch);
    if (!origins)
        return;
    for (local_index v = 0; v < after->vertex_count; v++)
        stays[v] = origins[v] != NO_INDEX && same_point(&before->vertices[origins[v]], &after->vertices[v]);
    for (size_t face = 0; face < after->face_count; face++) {
        const local_index *corners = after->corners + 3 * face;
        const local_index points[3] = {origins[corners[0]], origins[corners[1]], origins[corners[2]]};
        step->seeds[1][face] = points[0] == NO_INDEX ? NO_INDEX : faces[points[0]];
        if (!(stays[corners[0]] & stays[corners[1]] & stays[corners[2]]))
            continue;
        local_index same = NO_INDEX;
        for (int i = 0; i < 3 && same == NO_INDEX; i++)
            same = find_face(&step->covers[0], faces[points[i]],
                             (local_index[3]){points[i], points[(i + 1) % 3], points[(i + 2) % 3]});
        if (same != NO_INDEX) {
            step->is_kept[0][same] = step->is_kept[1][face] = true;
            step->kept[face] = step->carried[same];
        }
    }
}

/* Some faces as a mesh of their own, in the cover's units. */
static bool extract_faces(mesh *part, const cover_mesh *cover, const local_index *faces, uint32_t count,
                          arena *arena)
{
    static const layout bare = {0};
    const size_t corners = 3 * (size_t)count,
                 most = corners < cover->point_count ? corners : cover->point_count;
    uint32_t *numbers = ARENA_ZEROED(arena, uint32_t, cover->point_count);
    local_index *picked = ARENA_NEW(arena, local_index, most + 1);
    *part = (mesh){.layout = &bare,
                   .face_count = count,
                   .vertices = ARENA_NEW(arena, vertex, most),
                   .corners = ARENA_NEW(arena, local_index, corners)};
    if (arena_failed(arena))
        return false;
    for (size_t corner = 0; corner < corners; corner++)
        part->corners[corner] =
            number_by_first_use(cover->corners[3 * (size_t)faces[corner / 3] + corner % 3], numbers, 1,
                                picked, &part->vertex_count);
    for (local_index v = 0; v < part->vertex_count; v++) {
        const float4 at = cover->points[picked[v]];
        part->vertices[v] = (vertex){{at[0], at[1], at[2]}, v};
    }
    return true;
}

/* The general bound, for the faces that the cover left and those near them. */
static void bound_uncovered(step *step, const cover_job *job, arena *scratch)
{
    const int from = job->from_second;
    local_index *faces[2];
    uint32_t counts[2];
    faces[from] = job->uncovered;
    faces[!from] = ARENA_NEW(scratch, local_index, job->target->face_count);
    bool *excluded = ARENA_ZEROED(scratch, bool, job->uncovered_count);
    if (arena_failed(scratch))
        return;
    counts[from] = job->uncovered_count;
    counts[!from] = SIMD_PICK(list_near_uncovered)(job, faces[!from]);
    mesh parts[2];
    float *carried = ARENA_NEW(scratch, float, counts[0]), *reached = ARENA_ZEROED(scratch, float, counts[1]);
    if (!extract_faces(&parts[0], &step->covers[0], faces[0], counts[0], scratch) ||
        !extract_faces(&parts[1], &step->covers[1], faces[1], counts[1], scratch))
        return;
    for (uint32_t i = 0; i < counts[0]; i++)
        carried[i] = step->carried[faces[0][i]];
    const bound_options options = {
        step->enough, step->limit * (1 - 0x1p-12f), {excluded}, .errors = &(face_errors){carried, reached}};
    if (!bound_each_face(&parts[from], &parts[!from], from, &options, scratch))
        return;
    for (uint32_t i = 0; i < counts[1]; i++)
        step->reached[faces[1][i]] = fmaxf(step->reached[faces[1][i]], reached[i]);
    for (uint32_t i = 0; i < counts[from]; i++) {
        step->exceeding[from][faces[from][i]] |= excluded[i];
        step->exceeding_count += excluded[i];
    }
}

static void bound_from(step *step, bool from_second, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const cover_mesh *source = &step->covers[from_second];
    local_index *faces = ARENA_NEW(scratch, local_index, source->face_count + 1);
    cover_job job = {source,
                     &step->covers[!from_second],
                     from_second,
                     {step->carried, step->reached},
                     step->limit,
                     faces,
                     .seeds = step->seeds[from_second],
                     .met = step->seeds[0],
                     .uncovered = ARENA_NEW(scratch, local_index, source->face_count + 1)};
    if (arena_failed(scratch))
        return;
    for (local_index face = 0; face < source->face_count; face++) {
        faces[job.count] = face;
        job.count += !step->is_kept[from_second][face];
    }
    if (job.count && job.target->face_count && SIMD_PICK(cover_faces)(&job, scratch) && job.uncovered_count)
        bound_uncovered(step, &job, scratch);
    for (uint32_t i = 0; !job.target->face_count && i < job.count; i++, step->exceeding_count++)
        step->exceeding[from_second][faces[i]] = true;
    arena_restore(scratch, mark);
}

static bool open_step(step *step, const step_limits *limits, bool *const exceeding[2], arena *arena)
{
    box bounds = mesh_bounds(step->meshes[0]);
    const box second = mesh_bounds(step->meshes[1]);
    if (step->meshes[1]->vertex_count) {
        box_include(&bounds, second.lower);
        box_include(&bounds, second.upper);
    }
    step->space = float_space_around(&bounds);
    step->limit = (float)fmin(limits->limit * step->space.scale * (1 - 0x1p-22), 0x1p60);
    step->enough = (float)fmin(limits->enough * step->space.scale, 0x1p60);
    step->carried = ARENA_NEW(arena, float, step->meshes[0]->face_count);
    step->reached = ARENA_ZEROED(arena, float, step->meshes[1]->face_count);
    step->kept = ARENA_ZEROED(arena, float, step->meshes[1]->face_count);
    for (int i = 0; i < 2; i++) {
        const uint32_t faces = step->meshes[i]->face_count;
        step->seeds[i] = ARENA_NO_INDICES(arena, faces);
        step->is_kept[i] = ARENA_ZEROED(arena, bool, faces);
        step->exceeding[i] = exceeding[i] ? exceeding[i] : ARENA_NEW(arena, bool, faces);
        if (!load_cover(&step->covers[i], step->meshes[i], &step->space, arena))
            return false;
        memset(step->exceeding[i], 0, faces * sizeof(bool));
    }
    read_carried(step, limits->unit_exponent, arena);
    return !arena_failed(arena);
}

static void write_radii(const step *step, mesh *after, const step_limits *limits)
{
    const int exponent = -ilogb(step->space.scale) - limits->unit_exponent;
    float largest = 0;
    for (local_index v = 0; v < after->vertex_count; v++)
        set_radius_code(&after->vertices[v], 1);
    for (size_t face = 0; face < after->face_count; face++) {
        const float reached = step->reached[face];
        const uint8_t code =
            code_of_radius(reached > step->kept[face] ? reached : step->kept[face], exponent);
        largest = reached > largest ? reached : largest;
        for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
            raise_radius_code(&after->vertices[after->corners[corner]], code);
    }
    after->error = fmax(step->meshes[0]->error, largest / step->space.scale);
}

bool measure_step(const mesh *before, mesh *after, const step_limits *limits, bool *const exceeding[2],
                  arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    step step = {.meshes = {before, after}};
    if (open_step(&step, limits, exceeding, scratch))
        match_faces(&step, scratch);
    if (!arena_failed(scratch)) {
        bound_from(&step, true, scratch);
        bound_from(&step, false, scratch);
    }
    for (size_t face = 0; !arena_failed(scratch) && face < after->face_count; face++) {
        step.exceeding[1][face] |= step.reached[face] > step.limit;
        step.exceeding_count += step.reached[face] > step.limit;
    }
    const bool is_kept = !arena_failed(scratch) && !step.exceeding_count;
    if (is_kept)
        write_radii(&step, after, limits);
    arena_restore(scratch, mark);
    return is_kept;
}
