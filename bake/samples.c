#include "bake/samples.h"
#include "bake/filter.h"
#include "bake/spans.h"
#include "bake/vectors.h"

enum { MOST_SAMPLES = 8 }; /* along each side of a texel */

typedef struct sample_batch {
    texel_list texels; /* first, so that flushing finds the rest */
    textured_mesh *textured;
    const baker *baker;
    const attribute *texcoord;
    sample_shader *shade;
    void *context;
    uint32_t side; /* samples along each side of a texel */
    sample_list spread;
    texel colors[MOST_MAPS][SAMPLE_ROOM];
} sample_batch;

static inline face_slopes slopes_of(const sample_batch *batch, local_index face)
{
    const triangle2 triangle = face_in_atlas(batch->textured, batch->texcoord, face);
    const point2 *at = triangle.at;
    const float area = turn2(at[0], at[1], at[2]), factor = fabsf(area) > 1e-3f ? 1 / area : 0;
    return (face_slopes){face,
                         triangle,
                         {(at[2].y - at[0].y) * factor, (at[0].x - at[2].x) * factor},
                         {(at[0].y - at[1].y) * factor, (at[1].x - at[0].x) * factor}};
}

/* Several samples for each of `count` texels from `first`. */
static sample_list *spread_samples(sample_batch *batch, size_t first, size_t count)
{
    const float step = 1 / (float)batch->side, start = (step - 1) / 2;
    sample_list *spread = &batch->spread;
    face_slopes slopes = {.face = NO_INDEX};
    spread->count = 0;
    for (size_t i = first; i < first + count; i++) {
        const face_point middle = sample_at(&batch->texels.middles, i);
        slopes = middle.face == slopes.face ? slopes : slopes_of(batch, middle.face);
        for (uint32_t sample = 0; sample < batch->side * batch->side; sample++) {
            const uint32_t row = sample / batch->side;
            const float x = start + step * (float)(sample % batch->side), y = start + step * (float)row;
            set_sample(spread, spread->count++,
                       clamped_to_face((face_point){middle.face,
                                                    middle.second + x * slopes.second.x + y * slopes.second.y,
                                                    middle.third + x * slopes.third.x + y * slopes.third.y}));
        }
    }
    return spread;
}

static void shade_texels(sample_batch *batch, size_t first, size_t count)
{
    const uint32_t each = batch->side * batch->side, *places = batch->texels.places + first;
    sample_list *samples = each > 1 ? spread_samples(batch, first, count) : &batch->texels.middles;
    repeat_last_sample(samples);
    batch->shade(batch->context, samples, batch->colors);
    for (uint32_t map = 0; map < batch->baker->plan.map_count; map++) {
        texel *image = batch->textured->images[map], *colors = batch->colors[map];
        if (each > 1)
            SIMD_PICK(average_runs)(colors, count, each, kind_of_map(batch->baker, map));
        for (size_t i = 0; i < count; i++)
            image[places[i]] = colors[i];
    }
}

static void flush(texel_list *texels)
{
    sample_batch *batch = (sample_batch *)texels;
    const size_t count = texels->middles.count, most = SAMPLE_BATCH / (batch->side * batch->side);
    for (size_t first = 0; first < count; first += most)
        shade_texels(batch, first, count - first < most ? count - first : most);
    texels->middles.count = 0;
}

local_index *all_faces(const mesh *mesh, arena *arena)
{
    local_index *faces = ARENA_NEW(arena, local_index, mesh->face_count);
    for (local_index face = 0; faces && face < mesh->face_count; face++)
        faces[face] = face;
    return faces;
}

void fill_faces(textured_mesh *textured, const baker *baker, const local_index *faces, size_t count,
                double density, sample_shader *shade, void *context)
{
    /* A bilinear filter spans two texels, so one sample serves for a little more than that. */
    static const double TEXELS_PER_SAMPLE = 2.2, BILINEAR_VARIANCE = 1.0 / 6;
    arena *scratch = &baker->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const mesh *mesh = &textured->mesh;
    const attribute *material = layout_find(mesh->layout, ATTRIBUTE_MATERIAL, NULL);
    sample_batch *batch = ARENA_NEW(scratch, sample_batch, 1);
    if (arena_failed(scratch))
        return;
    memset(batch, 0, offsetof(sample_batch, spread));
    batch->texels.width = textured->width;
    batch->texels.height = textured->height;
    batch->texels.distances = textured->distances;
    batch->texels.flush = flush;
    batch->textured = textured;
    batch->baker = baker;
    batch->texcoord = layout_find(mesh->layout, ATTRIBUTE_TEXCOORD, NULL);
    batch->shade = shade;
    batch->context = context;
    batch->side = (uint32_t)fmin(fmax(ceil(sqrt(density) / TEXELS_PER_SAMPLE), 1), MOST_SAMPLES);
    textured->blur = batch->side == 1 ? (float)(BILINEAR_VARIANCE / fmax(density, 1)) : 0;
    __auto_type list_inside = SIMD_PICK(list_texels);
    for (const local_index *face = faces; face < faces + count; face++) {
        const face_slopes slopes = slopes_of(batch, *face);
        if (is_baked_face(baker, mesh, material, *face))
            list_inside(&batch->texels, &slopes);
    }
    flush(&batch->texels);
    __auto_type list_outside = SIMD_PICK(list_beside);
    for (const local_index *face = faces; face < faces + count; face++) {
        if (!textured->open_sides[*face] || !is_baked_face(baker, mesh, material, *face))
            continue;
        const triangle2 triangle = face_in_atlas(textured, batch->texcoord, *face);
        for (unsigned sides = textured->open_sides[*face]; sides; sides &= sides - 1)
            list_outside(&batch->texels, *face, &triangle, __builtin_ctz(sides));
    }
    flush(&batch->texels);
    arena_restore(scratch, mark);
}

/* The tangent, the bitangent and the normal. Without normals, renderers take the face's. */
static void frame_at(const mapped_point *at, double frame[3][3])
{
    const face_point point = at->point;
    const attribute *normals = layout_find(at->mesh->layout, ATTRIBUTE_NORMAL, NULL);
    if (normals)
        blend_direction(at->mesh, point.face,
                        (float[]){1 - point.second - point.third, point.second, point.third}, normals,
                        frame[2]);
    else
        face_normal(at->mesh, point.face, frame[2]);
    normalize3(frame[2]);
    double right[3], down[3];
    texture_axes(at->mesh, point.face, at->in_image.at, right, down);
    tangent_frame(right, down, frame[2], frame[0], frame[1]);
}

texel carry_normal(texel value, float scale, const mapped_point *from, const mapped_point *to)
{
    double old[3][3], new[3][3], direction[3] = {0}, local[3];
    frame_at(from, old);
    frame_at(to, new);
    for (int part = 0; part < 3; part++)
        for (int axis = 0; axis < 3; axis++)
            direction[axis] += (value.channels[part] / 127.5 - 1) * (part < 2 ? scale : 1) * old[part][axis];
    for (int part = 0; part < 3; part++)
        local[part] = dot3(direction, new[part]);
    /* A sheet that has become one layer may find only the back of the finer one. */
    local[2] = normalize3(local) > 0 ? fabs(local[2]) : 1;
    for (int part = 0; part < 3; part++)
        value.channels[part] = (uint8_t)(127.5 * local[part] + 128);
    return value;
}
