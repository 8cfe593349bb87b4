#include "bake/samples.h"
#include "bake/filter.h"
#include "bake/vectors.h"

enum { MOST_SAMPLES = 8 }; /* along each side of a texel */
/* In texels: as far as a bilinear filter reads past a chart, and by which neighbouring faces overlap. */
static const float GUTTER = 0.99f, OVERLAP = 1e-3f;

typedef struct sample_batch {
    textured_mesh *textured;
    const baker *baker;
    sample_shader *shade;
    void *context;
    uint32_t side; /* samples along each side of a texel */
    size_t count;  /* of texels */
    size_t most;
    uint32_t places[SAMPLE_BATCH]; /* in the images */
    face_point points[SAMPLE_BATCH];
    texel colors[MOST_MAPS][SAMPLE_BATCH];
} sample_batch;

static texel average(const texel *colors, uint32_t count, texel_kind kind)
{
    float4 sum = {0};
    for (const texel *at = colors; at < colors + count; at++)
        sum += light_of((float4){at->channels[0], at->channels[1], at->channels[2], at->channels[3]}, kind);
    return texel_of(sum / (float)count, kind);
}

static void flush(sample_batch *batch)
{
    const bake_plan *plan = &batch->baker->plan;
    const uint32_t each = batch->side * batch->side;
    batch->shade(batch->context, batch->points, batch->count * each, batch->colors);
    for (uint32_t map = 0; map < plan->map_count; map++) {
        const texel_kind kind = kind_of_map(plan->maps[map].kind, batch->baker->is_blended);
        texel *image = batch->textured->images[map];
        const texel *colors = batch->colors[map];
        for (size_t i = 0, count = batch->count; i < count; i++)
            image[batch->places[i]] = each == 1 ? colors[i] : average(colors + i * each, each, kind);
    }
    batch->count = 0;
}

/* A face, and how the weights of its second and third corner change from texel to texel. */
typedef struct face_slopes {
    local_index face;
    triangle2 triangle; /* a texel's middle is at its whole coordinates */
    point2 second, third;
} face_slopes;

/* The slopes are 0 where it has next to no area. */
static face_slopes slopes_of(const textured_mesh *textured, const attribute *texcoord, local_index face)
{
    const triangle2 triangle = face_in_atlas(textured, texcoord, face);
    const point2 *at = triangle.at;
    const float area = turn2(at[0], at[1], at[2]), factor = fabsf(area) > 1e-3f ? 1 / area : 0;
    return (face_slopes){face,
                         triangle,
                         {(at[2].y - at[0].y) * factor, (at[0].x - at[2].x) * factor},
                         {(at[0].y - at[1].y) * factor, (at[1].x - at[0].x) * factor}};
}

static void spread_samples(const face_slopes *slopes, face_point middle, uint32_t side, face_point *points)
{
    for (uint32_t row = 0; row < side; row++) {
        for (uint32_t column = 0; column < side; column++) {
            const float x = ((float)column + 0.5f) / (float)side - 0.5f,
                        y = ((float)row + 0.5f) / (float)side - 0.5f;
            *points++ = clamped_to_face(
                (face_point){middle.face, middle.second + x * slopes->second.x + y * slopes->second.y,
                             middle.third + x * slopes->third.x + y * slopes->third.y});
        }
    }
}

static inline void add_texel(sample_batch *batch, const face_slopes *slopes, uint32_t place, face_point point)
{
    batch->places[batch->count] = place;
    if (batch->side == 1)
        batch->points[batch->count] = point;
    else
        spread_samples(slopes, point, batch->side, batch->points + batch->count * batch->side * batch->side);
    if (++batch->count == batch->most)
        flush(batch);
}

/* The whole numbers below `count` that are within `reach` of `range`. */
static cell_range texels_near(interval range, float reach, uint32_t count)
{
    return cells_near((interval){range.lower + 0.5f, range.upper + 0.5f}, reach, (int)count);
}

/* Rows run back and forth, so that each sample lies beside the last. */
static void fill_inside(sample_batch *batch, const face_slopes *slopes)
{
    const textured_mesh *textured = batch->textured;
    const point2 origin = slopes->triangle.at[0], second = slopes->second, third = slopes->third;
    const float rises[3] = {-second.x - third.x, second.x, third.x};
    if (rises[1] == 0 && rises[2] == 0)
        return;
    float runs[3];
    for (int corner = 0; corner < 3; corner++)
        runs[corner] = fabsf(rises[corner]) > 1e-12f ? -1 / rises[corner] : 0;
    const cell_range rows = texels_near(triangle_rows(&slopes->triangle), OVERLAP, textured->height);
    const interval all_columns = triangle_columns(&slopes->triangle);
    for (int row = rows.begin; row < rows.end; row++) {
        const float y = (float)row - origin.y;
        const float weights[3] = {1 - y * (second.y + third.y), y * second.y, y * third.y};
        interval span = all_columns;
        for (int corner = 0; corner < 3; corner++) {
            const float zero = origin.x + weights[corner] * runs[corner];
            span.lower = runs[corner] < 0 && zero > span.lower ? zero : span.lower;
            span.upper = runs[corner] > 0 && zero < span.upper ? zero : span.upper;
        }
        const cell_range columns = texels_near(span, OVERLAP, textured->width);
        const int step = row % 2 ? -1 : 1;
        for (int left = columns.end - columns.begin, column = row % 2 ? columns.end - 1 : columns.begin;
             left > 0; left--, column += step) {
            const uint32_t place = (uint32_t)row * textured->width + (uint32_t)column;
            const float x = (float)column - origin.x;
            textured->distances[place] = 0;
            add_texel(batch, slopes, place,
                      (face_point){slopes->face, weights[1] + x * second.x, weights[2] + x * third.x});
        }
    }
}

/* A texel outside its chart shows the nearest point of the chart's border. */
static void fill_beside(sample_batch *batch, const face_slopes *slopes, int side)
{
    enum { STEPS_PER_TEXEL = 100 };
    const textured_mesh *textured = batch->textured;
    const point2 from = slopes->triangle.at[side], to = slopes->triangle.at[(side + 1) % 3],
                 edge = {to.x - from.x, to.y - from.y};
    const float length = edge.x * edge.x + edge.y * edge.y, factor = length > 1e-12f ? 1 / length : 0;
    const triangle2 line = {{from, to, to}};
    const cell_range rows = texels_near(triangle_rows(&line), GUTTER, textured->height);
    for (int row = rows.begin; row < rows.end; row++) {
        const interval span = triangle_span(&line, (interval){(float)row - GUTTER, (float)row + GUTTER});
        const cell_range columns = texels_near(span, GUTTER, textured->width);
        for (int column = columns.begin; column < columns.end; column++) {
            const uint32_t place = (uint32_t)row * textured->width + (uint32_t)column;
            if (!textured->distances[place])
                continue;
            const point2 gap = {(float)column - from.x, (float)row - from.y};
            const float along = (gap.x * edge.x + gap.y * edge.y) * factor, share = along < 0   ? 0
                                                                                    : along < 1 ? along
                                                                                                : 1;
            const float x = gap.x - share * edge.x, y = gap.y - share * edge.y;
            const int distance = 1 + (int)(STEPS_PER_TEXEL * (x * x + y * y));
            if (distance >= textured->distances[place])
                continue;
            textured->distances[place] = (uint8_t)distance;
            const float weights[3] = {1 - share, share, 0};
            add_texel(batch, slopes, place,
                      (face_point){slopes->face, weights[(4 - side) % 3], weights[(5 - side) % 3]});
        }
    }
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
    static const double TEXELS_PER_SAMPLE = 2.2;
    arena *scratch = &baker->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const mesh *mesh = &textured->mesh;
    const attribute *texcoord = layout_find(mesh->layout, ATTRIBUTE_TEXCOORD, NULL),
                    *material = layout_find(mesh->layout, ATTRIBUTE_MATERIAL, NULL);
    sample_batch *batch = ARENA_NEW(scratch, sample_batch, 1);
    if (arena_failed(scratch))
        return;
    batch->textured = textured;
    batch->baker = baker;
    batch->shade = shade;
    batch->context = context;
    batch->side = (uint32_t)fmin(fmax(ceil(sqrt(density) / TEXELS_PER_SAMPLE), 1), MOST_SAMPLES);
    batch->count = 0;
    batch->most = SAMPLE_BATCH / (batch->side * batch->side);
    for (int is_outside = 0; is_outside < 2; is_outside++) {
        for (const local_index *face = faces; face < faces + count; face++) {
            if ((is_outside && !textured->open_sides[*face]) || !is_baked_face(baker, mesh, material, *face))
                continue;
            const face_slopes slopes = slopes_of(textured, texcoord, *face);
            if (!is_outside)
                fill_inside(batch, &slopes);
            for (int side = 0; is_outside && side < 3; side++)
                if (textured->open_sides[*face] >> side & 1)
                    fill_beside(batch, &slopes, side);
        }
    }
    flush(batch);
    arena_restore(scratch, mark);
}

triangle2 face_in_atlas(const textured_mesh *textured, const attribute *texcoord, size_t face)
{
    triangle2 triangle = face_texcoords(&textured->mesh, face, texcoord);
    for (point2 *at = triangle.at; at < triangle.at + 3; at++)
        *at = (point2){at->x * (float)textured->width - 0.5f, (1 - at->y) * (float)textured->height - 0.5f};
    return triangle;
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
