/* Atlases from finer ones; walk.h tells how a sample finds its place. */
#include "bake/samples.h"
#include "bake/transfer.h"
#include "bake/walk.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "mesh/adjacency.h"

struct finer_source {
    const baker *baker;
    const textured_mesh *finer;
    mesh mesh; /* the baked faces of all */
    nearest_index index;
    fine_face *faces;
    double texel_size; /* the mean */
};

static inline float dot4(float4 a, float4 b)
{
    const float4 product = a * b;
    return product[0] + product[1] + product[2];
}

static float4 cross4(float4 a, float4 b)
{
    return (float4){a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0};
}

static void append_baked_faces(finer_source *source, uint32_t owner)
{
    const textured_mesh *part = &source->finer[owner];
    const attribute *texcoord = layout_find(part->mesh.layout, ATTRIBUTE_TEXCOORD, NULL),
                    *material = layout_find(part->mesh.layout, ATTRIBUTE_MATERIAL, NULL);
    mesh *all = &source->mesh;
    memcpy(all->vertices + all->vertex_count, part->mesh.vertices, part->mesh.vertex_count * sizeof(vertex));
    memcpy(mesh_row(all, all->vertex_count), part->mesh.attributes,
           sizeof(attribute_word) * part->mesh.vertex_count * all->layout->width);
    for (size_t face = 0; face < part->mesh.face_count; face++) {
        if (!is_baked_face(source->baker, &part->mesh, material, face))
            continue;
        for (size_t corner = 0; corner < 3; corner++)
            all->corners[3 * (size_t)all->face_count + corner] =
                all->vertex_count + part->mesh.corners[3 * face + corner];
        fine_face *added = &source->faces[all->face_count++];
        const triangle2 triangle = face_in_atlas(part, texcoord, face);
        const point2 *at = triangle.at;
        added->links.faces[3] = owner;
        added->in_atlas[0] = (float4){at[0].x, at[1].x, at[2].x, (float)part->width - 1.01f};
        added->in_atlas[1] = (float4){at[0].y, at[1].y, at[2].y, (float)part->height - 1.01f};
    }
    all->vertex_count += part->mesh.vertex_count;
}

/* A face without area gets weights of 0, so that a walk ends at its first corner. */
static void prepare_walks(finer_source *source, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const float4 *points = (const float4 *)source->index.points;
    edge_rings rings;
    if (!edge_rings_build(&rings, &source->mesh, scratch))
        return;
    for (uint32_t number = 0; number < source->mesh.face_count; number++) {
        fine_face *face = &source->faces[number];
        const local_index *corners = source->mesh.corners + 3 * (size_t)number;
        face->corner = points[corners[0]];
        face->edges[0] = points[corners[1]] - face->corner;
        face->edges[1] = points[corners[2]] - face->corner;
        const float4 normal = cross4(face->edges[0], face->edges[1]);
        const float squared = dot4(normal, normal), factor = squared > 1e-30f ? 1 / squared : 0;
        face->weights[0] = cross4(face->edges[1], normal) * factor;
        face->weights[1] = cross4(normal, face->edges[0]) * factor;
        face->weights[0][3] = -dot4(face->weights[0], face->corner);
        face->weights[1][3] = -dot4(face->weights[1], face->corner);
        for (uint32_t corner = 0; corner < 3; corner++) {
            const uint32_t side = 3 * number + (corner + 1) % 3;
            face->links.faces[corner] = rings.next[side] == side ? NO_INDEX : rings.next[side] / 3;
        }
    }
    arena_restore(scratch, mark);
}

finer_source *finer_source_open(const baker *baker, const textured_mesh *finer, size_t count)
{
    arena *scratch = &baker->task->scratch;
    uint32_t vertices = 0, faces = 0;
    double area = 0, texels = 0;
    for (const textured_mesh *part = finer; part < finer + count; part++) {
        vertices += part->mesh.vertex_count;
        faces += part->mesh.face_count;
        texels += part->used_texels;
        area += part->used_texels * part->texel_size * part->texel_size;
    }
    finer_source *source = ARENA_NEW(scratch, finer_source, 1);
    if (arena_failed(scratch))
        return NULL;
    *source = (finer_source){baker, finer, .faces = ARENA_NEW(scratch, fine_face, faces),
                             .texel_size = texels > 0 ? sqrt(area / texels) : 0};
    if (!mesh_allocate(&source->mesh, &baker->layout, vertices, faces, scratch))
        return NULL;
    source->mesh.vertex_count = source->mesh.face_count = 0;
    for (uint32_t owner = 0; owner < count; owner++)
        append_baked_faces(source, owner);
    if (nearest_build(&source->index, &source->mesh, scratch))
        prepare_walks(source, scratch);
    return arena_failed(scratch) ? NULL : source;
}

/* Points to search for, in the meshes' own units. */
typedef struct search_list {
    size_t count;
    double (*positions)[3];
    float (*normals)[3];
    nearest_hit *hits;
} search_list;

static search_list search_list_of(size_t most, arena *arena)
{
    return (search_list){0, arena_take(arena, most, sizeof(double[3])),
                         arena_take(arena, most, sizeof(float[3])), ARENA_NEW(arena, nearest_hit, most)};
}

static coarse_face coarse_face_of(const mesh *mesh, size_t face, const float_space *space)
{
    float4 corners[3] = {0};
    for (size_t corner = 0; corner < 3; corner++)
        for (int axis = 0; axis < 3; axis++)
            corners[corner][axis] =
                (float)((corner_position(mesh, face, corner)[axis] - space->origin[axis]) * space->scale);
    const float4 second = corners[1] - corners[0], third = corners[2] - corners[0];
    return (coarse_face){corners[0], {second, third}, cross4(second, third)};
}

static void add_search(search_list *list, float4 point, float4 normal, const float_space *space)
{
    for (int axis = 0; axis < 3; axis++) {
        list->positions[list->count][axis] = space->origin[axis] + point[axis] / space->scale;
        list->normals[list->count][axis] = normal[axis];
    }
    list->hits[list->count++] = (nearest_hit){0, {1, 0, 0}, INFINITY};
}

static void run_searches(const search_list *list, const nearest_index *index, double penalty)
{
    nearest_improve(index, *list->positions, sizeof *list->positions, list->count, *list->normals, penalty,
                    list->hits);
    for (nearest_hit *hit = list->hits; hit < list->hits + list->count; hit++)
        hit->face = hit->face == NO_INDEX ? 0 : hit->face;
}

/* Strays come in crowds, so one of a few is searched for, and the others walk from there. Each scout stands
 * for its coarse face, with a start and a reach of its own. */
typedef struct scouts {
    coarse_face faces[SAMPLE_BATCH];
    local_index starts[SAMPLE_BATCH];
    uint32_t samples[SAMPLE_BATCH], followers[SAMPLE_BATCH]; /* their numbers in the batch */
    sample_list following, found;                            /* the faces of the first are scouts */
} scouts;

typedef struct finer_shader {
    const finer_source *source;
    const textured_mesh *textured;
    coarse_face *coarse; /* these two by face of the textured mesh */
    local_index *starts;
    double penalty; /* see nearest_improve */
    search_list searches;
    scouts *scouts;
    sample_list found;
    sample_taps taps;
} finer_shader;

static void search_samples(finer_shader *shader, const sample_list *samples, const uint32_t *numbers,
                           size_t count)
{
    const nearest_index *index = &shader->source->index;
    shader->searches.count = 0;
    for (size_t i = 0; i < count; i++) {
        const face_point at = sample_at(samples, numbers[i]);
        const coarse_face *face = &shader->coarse[at.face];
        add_search(&shader->searches, face->corner + at.second * face->edges[0] + at.third * face->edges[1],
                   face->normal, &index->space);
    }
    run_searches(&shader->searches, index, shader->penalty);
    for (size_t i = 0; i < count; i++) {
        const nearest_hit *hit = &shader->searches.hits[i];
        set_sample(&shader->found, numbers[i], (face_point){hit->face, hit->weights[1], hit->weights[2]});
    }
}

/* Gives the number of scouts. */
static size_t choose_scouts(scouts *scouts, const sample_list *samples, const uint32_t *strays, size_t count)
{
    enum { CROWD = 16 }; /* chosen */
    sample_list *following = &scouts->following;
    size_t scout_count = 0;
    following->count = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        const face_point stray = sample_at(samples, strays[i]);
        if (!i || i == first + CROWD || stray.face != samples->faces[strays[first]]) {
            scouts->samples[scout_count++] = strays[first = i];
            continue;
        }
        scouts->followers[following->count] = strays[i];
        set_sample(following, following->count++,
                   (face_point){(local_index)scout_count - 1, stray.second, stray.third});
    }
    repeat_last_sample(following);
    return scout_count;
}

static bool faces_away(const fine_face *fine, const coarse_face *coarse)
{
    return dot4(cross4(fine->edges[0], fine->edges[1]), coarse->normal) < 0;
}

/* Those that follow a scout must end about as near as it did, and on the same side of their face. */
static void send_scouts(finer_shader *shader, const sample_list *samples, size_t count)
{
    enum { SPARE_TEXELS = 2 }; /* chosen */
    const finer_source *source = shader->source;
    scouts *scouts = shader->scouts;
    search_samples(shader, samples, scouts->samples, count);
    for (size_t i = 0; i < count; i++) {
        const nearest_hit *hit = &shader->searches.hits[i];
        const double reach =
            (hit->distance + SPARE_TEXELS * shader->textured->texel_size) * source->index.space.scale;
        coarse_face *face = &scouts->faces[i];
        *face = shader->coarse[samples->faces[scouts->samples[i]]];
        face->normal = faces_away(&source->faces[hit->face], face) ? -face->normal : face->normal;
        face->normal[3] = (float)(reach * reach);
        scouts->starts[i] = hit->face;
    }
}

static void locate(finer_shader *shader, const sample_list *samples)
{
    const fine_face *fine = shader->source->faces;
    scouts *scouts = shader->scouts;
    __auto_type walk_all = SIMD_PICK(walk_samples);
    uint32_t strays[SAMPLE_ROOM];
    size_t count = walk_all(&(walk){fine, shader->coarse, shader->starts}, samples, &shader->found, strays);
    send_scouts(shader, samples, choose_scouts(scouts, samples, strays, count));
    count =
        walk_all(&(walk){fine, scouts->faces, scouts->starts}, &scouts->following, &scouts->found, strays);
    for (size_t i = 0; i < scouts->found.count; i++)
        set_sample(&shader->found, scouts->followers[i], sample_at(&scouts->found, i));
    for (size_t i = 0; i < count; i++)
        strays[i] = scouts->followers[strays[i]];
    search_samples(shader, samples, strays, count);
}

static void turn_normals(const finer_shader *shader, const sample_list *samples, texel *colors)
{
    const finer_source *source = shader->source;
    const mesh *own = &shader->textured->mesh;
    const attribute *texcoord = layout_find(own->layout, ATTRIBUTE_TEXCOORD, NULL);
    for (size_t i = 0; i < samples->count; i++) {
        const float4 *at = source->faces[shader->found.faces[i]].in_atlas;
        const mapped_point from = {&source->mesh,
                                   sample_at(&shader->found, i),
                                   {{{at[0][0], at[1][0]}, {at[0][1], at[1][1]}, {at[0][2], at[1][2]}}}},
                           to = {own, sample_at(samples, i),
                                 face_in_atlas(shader->textured, texcoord, samples->faces[i])};
        colors[i] = carry_normal(colors[i], 1, &from, &to);
    }
}

static void shade_from_finer(void *context, const sample_list *samples, texel (*colors)[SAMPLE_ROOM])
{
    finer_shader *shader = context;
    const finer_source *source = shader->source;
    const baker *baker = source->baker;
    locate(shader, samples);
    for (uint32_t map = 0; map < baker->plan.map_count; map++) {
        SIMD_PICK(find_taps)(source->faces, source->finer, map, &shader->found, &shader->taps);
        SIMD_PICK(filter_bilinear)(&shader->taps, samples->count, kind_of_map(baker, map), colors[map]);
        if (baker->plan.maps[map].kind == MAP_NORMALS)
            turn_normals(shader, samples, colors[map]);
    }
}

/* Searches for the middles of `faces`, and gives their mean distance. */
static double find_starts(finer_shader *shader, const local_index *faces, size_t count, search_list *list)
{
    static const double MIDDLE_DISTANCES =
        2; /* chosen: with a texel, how far from the finer mesh a walk may end */
    const nearest_index *index = &shader->source->index;
    list->count = 0;
    for (size_t i = 0; i < count; i++) {
        const coarse_face *face = &shader->coarse[faces[i]];
        add_search(list, face->corner + (face->edges[0] + face->edges[1]) / 3, face->normal, &index->space);
    }
    run_searches(list, index, shader->penalty);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double reach =
            (shader->textured->texel_size + MIDDLE_DISTANCES * list->hits[i].distance) * index->space.scale;
        shader->starts[faces[i]] = list->hits[i].face;
        shader->coarse[faces[i]].normal[3] = (float)(reach * reach);
        sum += list->hits[i].distance;
    }
    return count ? sum / (double)count : 0;
}

/* A middle that meets the back of a face is searched for again, since the penalty follows from the distances.
 */
static void prepare_faces(finer_shader *shader, const local_index *faces, size_t count, arena *scratch)
{
    search_list list = search_list_of(count, scratch);
    local_index *again = ARENA_NEW(scratch, local_index, count);
    if (arena_failed(scratch))
        return;
    for (size_t i = 0; i < count; i++)
        shader->coarse[faces[i]] =
            coarse_face_of(&shader->textured->mesh, faces[i], &shader->source->index.space);
    shader->penalty =
        USUAL_DISTANCES * find_starts(shader, faces, count, &list) + shader->textured->texel_size;
    size_t again_count = 0;
    for (size_t i = 0; i < count; i++) {
        again[again_count] = faces[i];
        again_count +=
            faces_away(&shader->source->faces[shader->starts[faces[i]]], &shader->coarse[faces[i]]);
    }
    find_starts(shader, again, again_count, &list);
}

bool fill_from_finer(textured_mesh *textured, const finer_source *source, const local_index *faces,
                     size_t count)
{
    arena *scratch = &source->baker->task->scratch;
    if (!source->mesh.face_count || !textured->width || !count)
        return !arena_failed(scratch);
    const arena_mark mark = arena_save(scratch);
    finer_shader shader = {source,
                           textured,
                           ARENA_NEW(scratch, coarse_face, textured->mesh.face_count),
                           ARENA_NEW(scratch, local_index, textured->mesh.face_count),
                           .searches = search_list_of(SAMPLE_BATCH, scratch),
                           .scouts = ARENA_NEW(scratch, scouts, 1)};
    prepare_faces(&shader, faces, count, scratch);
    const double growth = source->texel_size > 0 ? textured->texel_size / source->texel_size : 1;
    fill_faces(textured, source->baker, faces, count, growth * growth, shade_from_finer, &shader);
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}

bool bake_from_finer(const baker *baker, const mesh *shape, double texels, const textured_mesh *finer,
                     size_t count, textured_mesh *textured, arena *arena)
{
    const attribute *material = layout_find(shape->layout, ATTRIBUTE_MATERIAL, NULL);
    float *wanted = ARENA_NEW(arena, float, shape->face_count);
    double area = 0;
    for (size_t face = 0; face < shape->face_count; face++)
        area += is_baked_face(baker, shape, material, face) ? face_area(shape, face) : 0;
    for (size_t face = 0; wanted && face < shape->face_count; face++)
        wanted[face] = area > 0 ? (float)(texels * face_area(shape, face) / area) : 0;
    if (!textured_open(textured, baker, shape, wanted, arena))
        return false;
    struct arena *scratch = &baker->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const finer_source *source = finer_source_open(baker, finer, count);
    const local_index *faces = all_faces(shape, scratch);
    const bool is_filled = !arena_failed(scratch) &&
                           fill_from_finer(textured, source, faces, shape->face_count) &&
                           textured_finish(textured, baker, scratch);
    arena_restore(scratch, mark);
    return is_filled;
}
