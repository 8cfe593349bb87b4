/* Atlases from finer ones. A search of the nearest-point tree for each texel would take most of a build, so
 * only the middle of each face gets one. From there a sample walks across the finer mesh's edges from the
 * place of the last, and searches only if it does not end about as near as that middle did. */
#include "bake/filter.h"
#include "bake/samples.h"
#include "bake/transfer.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "mesh/adjacency.h"

/* A face, in the index's space. A point's offset from `corner` times the three `rows` gives the weights of
 * the second and third corner, and its height above the plane. */
typedef struct walk_face {
    float4 corner, rows[3];
    float4 edges[2];
    local_index across[3]; /* from each corner; NO_INDEX for none */
    uint32_t owner;        /* of the finer meshes */
    triangle2 in_atlas;
} walk_face;

struct finer_source {
    const baker *baker;
    const textured_mesh *finer;
    mesh mesh; /* the baked faces of all */
    nearest_index index;
    walk_face *faces;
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
        source->faces[all->face_count].owner = owner;
        source->faces[all->face_count++].in_atlas = face_in_atlas(part, texcoord, face);
    }
    all->vertex_count += part->mesh.vertex_count;
}

/* A face without area gets rows of 0, so that a walk ends at its first corner. */
static void prepare_walks(finer_source *source, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const float4 *points = (const float4 *)source->index.points;
    edge_rings rings;
    if (!edge_rings_build(&rings, &source->mesh, scratch))
        return;
    for (uint32_t number = 0; number < source->mesh.face_count; number++) {
        walk_face *face = &source->faces[number];
        const local_index *corners = source->mesh.corners + 3 * (size_t)number;
        face->corner = points[corners[0]];
        face->edges[0] = points[corners[1]] - face->corner;
        face->edges[1] = points[corners[2]] - face->corner;
        const float4 normal = cross4(face->edges[0], face->edges[1]);
        const float squared = dot4(normal, normal), factor = squared > 1e-30f ? 1 / squared : 0;
        face->rows[0] = cross4(face->edges[1], normal) * factor;
        face->rows[1] = cross4(normal, face->edges[0]) * factor;
        face->rows[2] = normal * sqrtf(factor);
        for (uint32_t corner = 0; corner < 3; corner++) {
            const uint32_t side = 3 * number + (corner + 1) % 3;
            face->across[corner] = rings.next[side] == side ? NO_INDEX : rings.next[side] / 3;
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
    *source = (finer_source){baker, finer, .faces = ARENA_NEW(scratch, walk_face, faces),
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

/* A face that is being filled, in the index's space. Its normal is of no set length. */
typedef struct coarse_face {
    float4 corner, edges[2], normal;
} coarse_face;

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

typedef struct finer_shader {
    const finer_source *source;
    const textured_mesh *textured;
    nearest_hit *middles; /* by face of the textured mesh */
    double penalty;       /* see nearest_improve */
    search_list strays;
    face_point found[SAMPLE_BATCH];
} finer_shader;

/* Towards `point`, from the face in `*at`. Gives the square of the distance at which it ends. */
static inline float walk(const walk_face *faces, float4 point, face_point *at)
{
    enum { MOST_STEPS = 24 };
    local_index number = at->face, previous = NO_INDEX;
    for (int steps = 0;; steps++) {
        const walk_face *face = &faces[number];
        const float4 offset = point - face->corner;
        const float second = dot4(offset, face->rows[0]), third = dot4(offset, face->rows[1]),
                    first = 1 - second - third;
        const float lesser = second < third ? second : third, least = first < lesser ? first : lesser;
        *at = (face_point){number, second, third};
        if (least < 0) {
            const local_index next = face->across[(first > lesser) * (1 + (third < second))];
            if (next != NO_INDEX && next != previous && steps < MOST_STEPS) {
                previous = number;
                number = next;
                continue;
            }
            *at = clamped_to_face(*at);
        }
        const float4 gap = offset - at->second * face->edges[0] - at->third * face->edges[1];
        return dot4(gap, gap);
    }
}

static void locate(finer_shader *shader, const face_point *points, size_t count)
{
    static const double MIDDLE_DISTANCES = 2; /* chosen */
    const finer_source *source = shader->source;
    const float_space *space = &source->index.space;
    uint32_t strays[SAMPLE_BATCH];
    shader->strays.count = 0;
    for (size_t i = 0; i < count;) {
        const local_index number = points[i].face;
        const coarse_face face = coarse_face_of(&shader->textured->mesh, number, space);
        const nearest_hit *middle = &shader->middles[number];
        const float near =
            (float)((shader->textured->texel_size + MIDDLE_DISTANCES * middle->distance) * space->scale);
        for (face_point at = {middle->face, 0, 0}; i < count && points[i].face == number; i++) {
            const float4 point =
                face.corner + points[i].second * face.edges[0] + points[i].third * face.edges[1];
            const float squared = walk(source->faces, point, &at);
            shader->found[i] = at;
            if (squared <= near * near && dot4(source->faces[at.face].rows[2], face.normal) > 0)
                continue;
            strays[shader->strays.count] = (uint32_t)i;
            add_search(&shader->strays, point, face.normal, space);
            at.face = middle->face;
        }
    }
    run_searches(&shader->strays, &source->index, shader->penalty);
    for (size_t i = 0; i < shader->strays.count; i++) {
        const nearest_hit *hit = &shader->strays.hits[i];
        shader->found[strays[i]] = clamped_to_face((face_point){hit->face, hit->weights[1], hit->weights[2]});
    }
}

/* A chart lies more than half a texel within its atlas, so all four texels exist. */
SIMD_INLINE void read_atlases(const finer_source *source, const face_point *found, size_t count, uint32_t map,
                              texel_kind kind, texel *restrict colors)
{
    for (size_t i = 0; i < count; i++) {
        const walk_face *face = &source->faces[found[i].face];
        const textured_mesh *owner = &source->finer[face->owner];
        const point2 at = point_in(&face->in_atlas, found[i]);
        const int32_t right = (int32_t)owner->width - 2, bottom = (int32_t)owner->height - 2;
        const int32_t x = (int32_t)at.x < right ? (int32_t)at.x : right,
                      y = (int32_t)at.y < bottom ? (int32_t)at.y : bottom;
        const float across = at.x - (float)x, down = at.y - (float)y;
        colors[i] = filter_bilinear(owner->images[map] + (size_t)y * owner->width + x, owner->width,
                                    across > 0 ? across < 1 ? across : 1 : 0,
                                    down > 0 ? down < 1 ? down : 1 : 0, kind);
    }
}

static void turn_normals(const finer_shader *shader, const face_point *points, size_t count, texel *colors)
{
    const finer_source *source = shader->source;
    const mesh *own = &shader->textured->mesh;
    const attribute *texcoord = layout_find(own->layout, ATTRIBUTE_TEXCOORD, NULL);
    for (size_t i = 0; i < count; i++)
        colors[i] = carry_normal(
            colors[i], 1,
            &(mapped_point){&source->mesh, shader->found[i], source->faces[shader->found[i].face].in_atlas},
            &(mapped_point){own, points[i], face_in_atlas(shader->textured, texcoord, points[i].face)});
}

static void shade_from_finer(void *context, const face_point *points, size_t count,
                             texel (*colors)[SAMPLE_BATCH])
{
    finer_shader *shader = context;
    const baker *baker = shader->source->baker;
    locate(shader, points, count);
    for (uint32_t map = 0; map < baker->plan.map_count; map++) {
        const texel_kind kind = kind_of_map(baker->plan.maps[map].kind, baker->is_blended);
        if (kind == TEXELS_COLOR) /* nearly always, so it has its own loop */
            read_atlases(shader->source, shader->found, count, map, TEXELS_COLOR, colors[map]);
        else
            read_atlases(shader->source, shader->found, count, map, kind, colors[map]);
        if (baker->plan.maps[map].kind == MAP_NORMALS)
            turn_normals(shader, points, count, colors[map]);
    }
}

/* Searches twice where a middle meets the back of a face, since the penalty follows from the first distances.
 */
static void find_middles(finer_shader *shader, const local_index *faces, size_t count, arena *scratch)
{
    static const double MEAN_DISTANCES = 3; /* as in fill.c */
    const finer_source *source = shader->source;
    const mesh *own = &shader->textured->mesh;
    search_list list = search_list_of(count, scratch);
    local_index *listed = ARENA_NEW(scratch, local_index, count);
    for (int pass = 0; pass < 2 && !arena_failed(scratch); pass++) {
        list.count = 0;
        for (const local_index *number = faces; number < faces + count; number++) {
            const coarse_face face = coarse_face_of(own, *number, &source->index.space);
            if (pass && dot4(source->faces[shader->middles[*number].face].rows[2], face.normal) >= 0)
                continue;
            listed[list.count] = *number;
            add_search(&list, face.corner + (face.edges[0] + face.edges[1]) / 3, face.normal,
                       &source->index.space);
        }
        run_searches(&list, &source->index, shader->penalty);
        double sum = 0;
        for (size_t i = 0; i < list.count; i++) {
            shader->middles[listed[i]] = list.hits[i];
            sum += list.hits[i].distance;
        }
        if (!pass)
            shader->penalty = MEAN_DISTANCES * sum / (double)count + shader->textured->texel_size;
    }
}

bool fill_from_finer(textured_mesh *textured, const finer_source *source, const local_index *faces,
                     size_t count)
{
    arena *scratch = &source->baker->task->scratch;
    if (!source->mesh.face_count || !textured->width || !count)
        return !arena_failed(scratch);
    const arena_mark mark = arena_save(scratch);
    finer_shader shader = {source, textured, ARENA_NEW(scratch, nearest_hit, textured->mesh.face_count),
                           .strays = search_list_of(SAMPLE_BATCH, scratch)};
    find_middles(&shader, faces, count, scratch);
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
