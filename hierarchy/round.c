#include "hierarchy/round.h"
#include "hierarchy/atlases.h"
#include "measure/lost_detail.h"
#include "mesh/adjacency.h"
#include <string.h>

typedef struct cluster_work {
    work_unit *unit;
    const build_state *state;
    round_counts *counts;
    cluster *fine, coarse;
    uint8_t *on_border; /* for each point: two groups use it */

    batch_tally tally;
    arena *scratch, *kept;
    cluster_baker *baker; /* NULL where nothing is baked */
    atlas_tally atlases;
    bool is_root;
} cluster_work;

/* The ids of a group's vertices are their points in the cluster, so that the true tags can be put back. */
static bool extract_group(cluster_work *work, subset members, mesh *group)
{
    const mesh *fine = &work->fine->mesh;
    submesh faces;
    if (!cluster_submesh(work->fine, members, work->scratch, &faces) ||
        !mesh_allocate(group, fine->layout, faces.vertex_count, 0, work->scratch))
        return false;
    group->corners = (local_index *)faces.corners;
    group->face_count = faces.face_count;
    const size_t row_size = fine->layout->width * sizeof(attribute_word);
    for (local_index v = 0; v < faces.vertex_count; v++) {
        const local_index from = faces.picked[v], point = work->fine->points[from];
        group->vertices[v] = fine->vertices[from];
        group->vertices[v].tag = point | (fine->vertices[from].tag & ~VERTEX_ID_MASK) |
                                 (work->on_border[point] ? VERTEX_LOCKED | VERTEX_SHARED : 0);
        if (row_size)
            memcpy(mesh_row(group, v), mesh_row(fine, from), row_size);
    }
    return true;
}

static void append_mesh(cluster_work *work, const mesh *group)
{
    mesh *coarse = &work->coarse.mesh;
    const local_index base = coarse->vertex_count;
    const uint64_t own_bits = VERTEX_SHARED | VERTEX_RADIUS;
    for (local_index v = 0; v < group->vertex_count; v++) {
        const vertex *from = &group->vertices[v];
        coarse->vertices[base + v] = *from;
        coarse->vertices[base + v].tag =
            (work->fine->mesh.vertices[vertex_id(from)].tag & ~own_bits) | (from->tag & own_bits);
    }
    if (coarse->layout->width)
        memcpy(mesh_row(coarse, base), group->attributes,
               sizeof(attribute_word) * group->vertex_count * coarse->layout->width);
    local_index *corners = coarse->corners + 3 * (size_t)coarse->face_count;
    for (size_t corner = 0; corner < 3 * (size_t)group->face_count; corner++)
        corners[corner] = base + group->corners[corner];
    coarse->vertex_count += group->vertex_count;
    coarse->face_count += group->face_count;
}

/* `atlas` is NULL where nothing is baked. */
static const page_record *put_page(cluster_work *work, meshlet_list members, meshlet_list made, double error,
                                   double visual_error, const group_atlas *atlas)
{
    page_look look = {.visual_error = visual_error};
    if (atlas) {
        look = (page_look){visual_error, work->baker->baker->plan.map_count, &atlas->textured, atlas->files};
        members = textured_meshlets(atlas, members, work->state->limits, work->scratch);
        work->atlases.texels += (uint64_t)atlas->textured.width * atlas->textured.height;
    }
    page_record *page = members.items
                            ? page_make(members, made, error, work->state->has_appearance ? &look : NULL,
                                        work->state->level_count, work->scratch)
                            : NULL;
    if (!page)
        return NULL;
    page->group.offset = work->tally.batch << 32 | work->tally.bytes;
    page->group.page = (uint32_t)work->tally.pages++;
    work->tally.bytes += page->group.size;
    if (work->tally.bytes > UINT32_MAX)
        fail(work->scratch->error, WHITTLE_BAD_INPUT,
             "the mesh is too tangled: a few groups take over 4 GiB");
    unit_put(work->unit, work->tally.batch, page->group.page, page, page->group.size);
    if (atlas && page->source_count)
        unit_put(work->unit, SOURCES_BIN, page->group.offset, page->sources,
                 page->source_count * sizeof *page->sources);
    work->counts->meshlets += members.count;
    for (uint32_t i = 0; i < members.count; i++)
        work->counts->triangles += meshlet_faces(members.items[i]);
    work->unit->totals.largest = fmax(work->unit->totals.largest, largest_error(members));
    return page;
}

/* Makes the page of `members`, and the coarser meshlets whose source it is. */
static void replace_group(cluster_work *work, const mesh *fine, meshlet_list members, mesh *half,
                          const group_atlas *atlas)
{
    const build_state *state = work->state;
    meshlet_list made;
    group_error error;
    made.items = meshlets_make(half, state->limits, work->scratch, &made.count, NULL);
    if (!made.items || !measure_error(fine, members, half, state->level_count, work->scratch, &error))
        return;
    const double texel_size = atlas ? coarser_texel_size(work->baker, atlas, half->face_count) : 0;
    const page_record *page = put_page(work, members, made, error.largest,
                                       fmax(texel_size, lost_detail(fine, half, work->scratch)), atlas);
    for (uint32_t i = 0, face = 0; page && i < made.count; face += meshlet_faces(made.items[i++])) {
        meshlet *kept = arena_copy(work->kept, made.items[i], 1, meshlet_size(made.items[i]));
        if (!kept)
            return;
        kept->source = page->group;
        kept->texel_size = (float)texel_size;
        kept->visual_error = state->has_appearance ? page_appearance(page)->visual_error : 0;
        if (error.of_faces)
            meshlet_set_face_errors(kept, error.of_faces + face);
        work->coarse.meshlets[work->coarse.meshlet_count++] = kept;
    }
    append_mesh(work, half);
}

static meshlet_list members_of(const cluster_work *work, subset group)
{
    const meshlet_list members = {ARENA_NEW(work->scratch, meshlet *, group.count), group.count};
    for (uint32_t i = 0; members.items && i < group.count; i++)
        members.items[i] = work->fine->meshlets[group.members[i]];
    return members;
}

static void coarsen_group(cluster_work *work, subset group, const mesh *fine, const group_atlas *atlas)
{
    const build_state *state = work->state;
    const meshlet_list members = members_of(work, group);
    reduction reduced;
    if (work->is_root) {
        if (members.items)
            put_page(work, members, (meshlet_list){0}, INFINITY, INFINITY, atlas);
    } else if (!members.items ||
               !reduce_group(fine, state->limits.triangles, state->level_count, work->scratch, &reduced)) {
        return;
    } else if (reduced.is_stuck) {
        append_mesh(work, fine);
        for (uint32_t i = 0; i < members.count; i++) {
            members.items[i]->texel_size = atlas ? (float)atlas->textured.texel_size : 0;
            work->coarse.meshlets[work->coarse.meshlet_count++] = members.items[i];
        }
    } else {
        replace_group(work, fine, members, &reduced.mesh, atlas);
        work->counts->changed_groups += reduced.changed_topology;
    }
}

/* The meshlets that come of the group, stuck or not, take its atlas along. */
static void coarsen_baked_group(cluster_work *work, group_atlas *atlas)
{
    cluster *coarse = &work->coarse;
    const uint32_t first = coarse->meshlet_count;
    const uint64_t key = (work->tally.batch << 32 | atlas->group.part) + 1;
    if (!group_atlas_finish(work->baker, atlas))
        return;
    work->atlases.capped += atlas->textured.is_capped && !work->state->round;
    coarsen_group(work, atlas->group, &atlas->shape, atlas);
    for (uint32_t i = first; i < coarse->meshlet_count; i++)
        coarse->meshlets[i]->atlas = key;
    meshlet *carried = group_atlas_carry(work->baker, atlas, key, work->kept);
    if (carried)
        coarse->atlases[coarse->atlas_count++] = carried;
}

/* Takes the first few of the groups, and gives how many. They are filled together, so that a finer atlas
 * which several of them show is decoded once. */
static uint32_t coarsen_baked_groups(cluster_work *work, const subset *groups, uint32_t most)
{
    group_atlas *atlases = ARENA_ZEROED(work->scratch, group_atlas, most);
    uint32_t count = 0;
    for (uint64_t texels = 0; atlases && count < most && texels < TEXELS_AT_ONCE; count++) {
        group_atlas *atlas = &atlases[count];
        atlas->group = groups[count];
        if (!extract_group(work, atlas->group, &atlas->shape) || !group_atlas_open(work->baker, atlas))
            return most;
        texels +=
            (uint64_t)atlas->textured.width * atlas->textured.height * work->baker->baker->plan.map_count;
    }
    group_atlases_fill(work->baker, atlases, count);
    for (work_loop at = loop_over(work->unit->task, (share){0, count}, 1, NO_PROGRESS); loop_next(&at);)
        coarsen_baked_group(work, &atlases[at.index]);
    return count;
}

static void coarsen_groups(cluster_work *work)
{
    cluster *fine = work->fine;
    arena *scratch = work->scratch;
    const uint32_t *group_of = group_meshlets(fine, work->state->group_size, scratch);
    const uint32_t *group_of_face = cluster_face_parts(fine, group_of, scratch);
    uint32_t *owners = ARENA_NO_INDICES(scratch, fine->mesh.vertex_count);
    work->on_border = ARENA_ZEROED(scratch, uint8_t, fine->mesh.vertex_count);
    work->coarse.meshlets = ARENA_NEW(scratch, meshlet *, fine->mesh.face_count);
    if (!mesh_allocate(&work->coarse.mesh, fine->mesh.layout, fine->most_vertices, fine->mesh.face_count,
                       scratch))
        return;
    work->coarse.mesh.vertex_count = work->coarse.mesh.face_count = 0;
    find_borders(&fine->mesh, fine->points, group_of_face, owners, work->on_border);

    uint32_t group_count = 0;
    const subset *groups = cluster_subsets(fine, group_of, scratch, &group_count);
    work->coarse.atlases = ARENA_NEW(scratch, meshlet *, group_count);
    for (uint32_t i = 0, count = 1; i < group_count && !arena_failed(scratch); i += count) {
        const arena_mark mark = arena_save(scratch);
        mesh group;
        if (work->baker)
            count = coarsen_baked_groups(work, groups + i, group_count - i);
        else if (extract_group(work, groups[i], &group))
            coarsen_group(work, groups[i], &group, NULL);
        arena_restore(scratch, mark);
    }
}

/* The input's clusters arrive as bare faces, in model units. */
static bool split_input(cluster *cluster, work_unit *unit, const build_state *state, cluster_baker *baker)
{
    grid_snap(&state->grid, &unit->mesh);
    *cluster = (struct cluster){.mesh = unit->mesh};
    if (baker && !cluster_baker_take_input(baker, unit, &cluster->mesh))
        return false;
    cluster->mesh.layout = &state->layout;
    cluster->meshlets = meshlets_make(&cluster->mesh, state->limits, unit->scratch, &cluster->meshlet_count,
                                      baker ? baker->originals : NULL);
    return cluster->meshlets && cluster_index(cluster, unit->scratch);
}

void coarsen_cluster(work_unit *unit, void *context)
{
    hierarchy_round *round = context;
    cluster fine;
    cluster_baker *baker =
        round->baker ? &(cluster_baker){round->baker, &fine, .level_triangles = round->triangles} : NULL;
    if (!(round->state->round ? cluster_of_unit(&fine, unit) : split_input(&fine, unit, round->state, baker)))
        return;
    const arena_mark mark = arena_save(&round->kept);
    cluster_work work = {unit,
                         round->state,
                         (round_counts *)unit->totals.sums,
                         &fine,
                         .coarse.mesh.layout = fine.mesh.layout,
                         .tally.batch = round->state->batches + unit->cluster,
                         .scratch = unit->scratch,
                         .kept = &round->kept,
                         .baker = baker,
                         .is_root = round->is_one_cluster && fine.meshlet_count == 1};
    coarsen_groups(&work);
    unit->mesh = work.coarse.mesh;
    unit->payload = cluster_payload(&work.coarse, NULL, work.coarse.meshlet_count, unit->scratch);
    arena_restore(&round->kept, mark);
    work.counts->pages = work.tally.pages;
    work.counts->bytes = work.tally.bytes;
    work.counts->remaining_meshlets = work.coarse.meshlet_count;
    if (work.tally.pages)
        unit_put(unit, TALLY_BIN, work.tally.batch, &work.tally, sizeof work.tally);
    if (baker)
        unit_put(unit, ATLAS_BIN, work.tally.batch, &work.atlases, sizeof work.atlases);
}
