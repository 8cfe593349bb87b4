#include "hierarchy/atlases.h"
#include "hierarchy/peel.h"
#include "measure/geometry.h"
#include "mesh/sort.h"
#include <string.h>

bool cluster_baker_take_input(cluster_baker *baker, const work_unit *unit, mesh *shape)
{
    arena *scratch = unit->scratch;
    baker->input = input_source_open(baker->baker, unit);
    baker->originals = ARENA_NEW(scratch, local_index, unit->mesh.face_count);
    return baker->input && baker->originals &&
           strip_and_weld(baker->baker->stripper, &unit->mesh, shape, scratch);
}

bool group_atlas_open(const cluster_baker *baker, group_atlas *atlas)
{
    arena *scratch = &baker->baker->task->scratch;
    const cluster *cluster = baker->cluster;
    float *texels = ARENA_NEW(scratch, float, atlas->shape.face_count);
    atlas->originals = ARENA_NEW(scratch, local_index, baker->input ? atlas->shape.face_count : 0);
    for (uint32_t i = 0, face = 0; i < atlas->group.count && !arena_failed(scratch); i++) {
        const uint32_t member = atlas->group.members[i];
        const double size = cluster->meshlets[member]->texel_size;
        for (size_t at = cluster->face_start[member]; at < cluster->face_start[member + 1]; at++, face++) {
            if (baker->input)
                atlas->originals[face] = baker->originals[at];
            texels[face] = baker->input ? input_texels(baker->input, atlas->originals[face])
                           : size > 0   ? (float)(face_area(&atlas->shape, face) / (size * size))
                                        : 0;
        }
    }
    return !arena_failed(scratch) &&
           textured_open(&atlas->textured, baker->baker, &atlas->shape, texels, scratch);
}

/* Lists the group's faces that are filled from the atlas `key`, and gives their number. */
static size_t faces_from(const cluster *cluster, subset group, uint64_t key, local_index *faces)
{
    size_t count = 0;
    for (uint32_t i = 0, first = 0; i < group.count;
         first += meshlet_faces(cluster->meshlets[group.members[i++]])) {
        const meshlet *member = cluster->meshlets[group.members[i]];
        for (uint32_t face = 0; member->atlas == key && face < meshlet_faces(member); face++)
            faces[count++] = first + face;
    }
    return count;
}

static void fill_from_carried(const cluster_baker *baker, const meshlet *carried, group_atlas *atlases,
                              uint32_t count)
{
    arena *scratch = &baker->baker->task->scratch;
    local_index *faces = ARENA_NEW(scratch, local_index, baker->cluster->mesh.face_count);
    textured_mesh finer;
    const finer_source *source = NULL;
    for (group_atlas *atlas = atlases; atlas < atlases + count && !arena_failed(scratch); atlas++) {
        const size_t face_count = faces_from(baker->cluster, atlas->group, carried->atlas, faces);
        if (face_count && !source && textured_unpack(&finer, baker->baker, carried->geometry))
            source = finer_source_open(baker->baker, &finer, 1);
        if (source)
            fill_from_finer(&atlas->textured, source, faces, face_count);
    }
}

void group_atlases_fill(const cluster_baker *baker, group_atlas *atlases, uint32_t count)
{
    const cluster *cluster = baker->cluster;
    const share sources = {0, baker->input ? count : cluster->atlas_count};
    for (work_loop at = loop_over(baker->baker->task, sources, 1, NO_PROGRESS); loop_next(&at);) {
        if (baker->input)
            fill_from_input(&atlases[at.index].textured, baker->input, atlases[at.index].originals);
        else
            fill_from_carried(baker, cluster->atlases[at.index], atlases, count);
    }
}

bool group_atlas_finish(const cluster_baker *baker, group_atlas *atlas)
{
    return textured_finish(&atlas->textured, baker->baker, &baker->baker->task->scratch) &&
           textured_encode(&atlas->textured, baker->baker, atlas->files);
}

/* Texels halve with the faces, so a page keeps its size. Near the root they stand in for the shape that has
 * gone, and a level of T triangles keeps this many times the root of T: a quarter of what `simplify` gives
 * it. */
double coarser_texel_size(const cluster_baker *baker, const group_atlas *atlas, uint32_t faces)
{
    enum { LEAST_TEXELS = 8192 };
    const double share = (double)faces / atlas->shape.face_count, used = atlas->textured.used_texels;
    const double least = faces * LEAST_TEXELS / sqrt(share * (double)baker->level_triangles);
    return used > 0 ? atlas->textured.texel_size * sqrt(used / fmin(used, fmax(share * used, least))) : 0;
}

static bool runs_fit(const mesh *faces, const uint32_t *starts, uint32_t count, uint32_t most_vertices,
                     arena *arena)
{
    uint32_t *stamps = ARENA_ZEROED(arena, uint32_t, faces->vertex_count), vertices = 0;
    for (uint32_t run = 1; stamps && run <= count && vertices <= most_vertices; run++) {
        vertices = 0;
        for (size_t corner = 3 * (size_t)starts[run - 1]; corner < 3 * (size_t)starts[run]; corner++) {
            vertices += stamps[faces->corners[corner]] != run;
            stamps[faces->corners[corner]] = run;
        }
    }
    return vertices <= most_vertices;
}

/* The values of `run` are members that have one source. They are cut anew if seams overfill any. */
static void add_run(meshlet_list *made, const mesh *textured, meshlet_list members,
                    const uint32_t *first_faces, const keyed *run, uint32_t count, meshlet_limits limits,
                    arena *arena)
{
    mesh faces = *textured;
    faces.corners = ARENA_NEW(arena, local_index, 3 * (size_t)count * limits.triangles);
    uint32_t *starts = ARENA_ZEROED(arena, uint32_t, count + 1);
    if (arena_failed(arena))
        return;
    for (uint32_t i = 0; i < count; i++) {
        starts[i + 1] = faces.face_count = starts[i] + meshlet_faces(members.items[run[i].value]);
        memcpy(faces.corners + 3 * (size_t)starts[i],
               textured->corners + 3 * (size_t)first_faces[run[i].value],
               (starts[i + 1] - starts[i]) * sizeof(local_index[3]));
    }
    if (!runs_fit(&faces, starts, count, limits.vertices, arena))
        starts = peel_faces(&faces, limits, arena, &count);
    meshlet **cut = starts ? meshlets_of_runs(&faces, starts, count, limits, arena) : NULL;
    for (uint32_t i = 0; cut && i < count; i++) {
        cut[i]->source = members.items[run->value]->source;
        cut[i]->visual_error = members.items[run->value]->visual_error;
        made->items[made->count++] = cut[i];
    }
}

meshlet_list textured_meshlets(const group_atlas *atlas, meshlet_list members, meshlet_limits limits,
                               arena *arena)
{
    const mesh *textured = &atlas->textured.mesh;
    limits.is_draft = false;
    meshlet_list made = {ARENA_NEW(arena, meshlet *, textured->face_count), 0};
    uint32_t *first_faces = ARENA_NEW(arena, uint32_t, members.count);
    const keyed *order = order_by_source(members, arena);
    if (arena_failed(arena))
        return (meshlet_list){0};
    for (uint32_t i = 0, face = 0; i < members.count; face += meshlet_faces(members.items[i++]))
        first_faces[i] = face;
    for (uint32_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && order[end].key == order[first].key)
            end++;
        add_run(&made, textured, members, first_faces, order + first, end - first, limits, arena);
    }
    return arena_failed(arena) ? (meshlet_list){0} : made;
}

meshlet *group_atlas_carry(const cluster_baker *baker, const group_atlas *atlas, uint64_t key, arena *arena)
{
    const record packed = textured_pack(&atlas->textured, baker->baker, atlas->files);
    const meshlet header = {.record = {.geometry = (uint32_t)packed.size, .source = CARRIED_ATLAS},
                            .atlas = key};
    meshlet *carried = packed.size ? arena_take_zeroed(arena, 1, meshlet_size(&header)) : NULL;
    if (carried)
        memcpy(mempcpy(carried, &header, sizeof header), packed.bytes, packed.size);
    return carried;
}
