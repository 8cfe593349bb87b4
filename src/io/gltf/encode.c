#include "io/gltf/encode.h"
#include "io/gltf/draco.h"
#include "io/srgb.h"
#include "io/words.h"
#include "mesh/influences.h"
#include "mesh/pages.h"
#include <float.h>
#include <meshoptimizer.h>
#include <pthread.h>
#include <stdlib.h>

/* The first is what meshopt's filter keeps in a byte. Draco's normals cost little more with ten. */
enum { OCTAHEDRAL_BITS = 8, DRACO_NORMAL_BITS = 10 };

typedef struct encoder {
    const gltf_plan *plan;
    const mesh *chunk;
    arena *scratch;
    primitive_record *record;
    uint64_t *changed;
    char *bytes;
    size_t size;
} encoder;

/* Ordering for the cache, and Draco's walk over the edges, take the square of the number of faces at a point.
 */
static bool has_huge_fan(const mesh *chunk, arena *scratch)
{
    enum { LARGEST_FAN = 512 };
    const arena_mark mark = arena_save(scratch);
    const local_index *points = mesh_points(chunk, scratch);
    uint32_t *sizes = ARENA_ZEROED(scratch, uint32_t, chunk->vertex_count);
    bool found = arena_failed(scratch);
    for (size_t i = 0; !found && i < 3 * (size_t)chunk->face_count; i++)
        found = ++sizes[points[chunk->corners[i]]] > LARGEST_FAN;
    arena_restore(scratch, mark);
    return found;
}

/* The quick method takes a fifth of the time, for up to 5% more misses and a larger compressed stream.
 * Drawing so few faces costs less than the call that draws them. */
static void order_for_cache(const gltf_plan *plan, local_index *ordered, const mesh *chunk)
{
    enum { FEW_FACES = 2048, CACHE_SIZE = 16 };
    const size_t corner_count = 3 * (size_t)chunk->face_count;
    if (chunk->face_count <= FEW_FACES && !plan->compression)
        meshopt_optimizeVertexCacheFifo(ordered, chunk->corners, corner_count, chunk->vertex_count,
                                        CACHE_SIZE);
    else
        meshopt_optimizeVertexCache(ordered, chunk->corners, corner_count, chunk->vertex_count);
}

/* Orders the faces for the cache, and the vertices by first use. Both codecs depend on that too. */
static bool order_for_drawing(const gltf_plan *plan, mesh *ordered, const mesh *chunk, bool for_cache,
                              arena *scratch)
{
    const size_t corner_count = 3 * (size_t)chunk->face_count, width = chunk->layout->width;
    if (!mesh_allocate(ordered, chunk->layout, chunk->vertex_count, chunk->face_count, scratch))
        return false;
    const arena_mark mark = arena_save(scratch);
    uint32_t *numbers = ARENA_ZEROED(scratch, uint32_t, chunk->vertex_count), count = 0;
    local_index *picked = ARENA_NEW(scratch, local_index, chunk->vertex_count + 1);
    if (arena_failed(scratch))
        return false;
    if (for_cache)
        order_for_cache(plan, ordered->corners, chunk);
    const local_index *corners = for_cache ? ordered->corners : chunk->corners;
    for (size_t i = 0; i < corner_count; i++)
        ordered->corners[i] = number_by_first_use(corners[i], numbers, 1, picked, &count);
    ordered->vertex_count = count;
    for (local_index v = 0; v < count; v++) {
        ordered->vertices[v] = chunk->vertices[picked[v]];
        if (width)
            memcpy(mesh_row(ordered, v), mesh_row(chunk, picked[v]), width * sizeof(attribute_word));
    }
    arena_restore(scratch, mark);
    return true;
}

static float finite_or_zero(double value)
{
    return fabs(value) <= FLT_MAX ? (float)value : 0;
}

static void encode_normal(const attribute_word *words, float *to)
{
    attribute_word unit[3] = {words[0], words[1], words[2]};
    const bool usable = normalize_words(unit);
    for (int axis = 0; axis < 3; axis++)
        to[axis] = usable ? unit[axis].real : (float)(axis == 2);
}

static void encode_colors(const mesh *chunk, const attribute *color, float *to)
{
    const size_t width = color->width;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        memcpy(to + width * v, mesh_row(chunk, v) + color->offset, width * sizeof *to);
    SIMD_PICK(srgb_to_linear)(to, width * chunk->vertex_count);
    for (local_index v = 0; width > 3 && v < chunk->vertex_count; v++) { /* alpha has no gamma */
        const float alpha = mesh_row(chunk, v)[color->offset + 3].real;
        to[width * v + 3] = alpha >= 1 ? 1 : alpha > 0 ? alpha : 0;
    }
}

/* Of an attribute that has a word for each component. */
static float component_of(const vertex_array *array, const attribute_word *word)
{
    if (array->attribute->kind == ATTRIBUTE_INFLUENCES)
        return array->normalized ? (float)influence_weight(*word) / WHOLE_WEIGHT
                                 : (float)influence_joint(*word);
    return finite_or_zero(
        array->attribute->kind == ATTRIBUTE_LABEL ? number_from_words(array->attribute, word) : word->real);
}

/* Returns how many of a field's or label's values came out as others. */
static uint64_t encode_floats(const mesh *chunk, const vertex_array *array, float *to)
{
    const attribute *attribute = array->attribute;
    uint64_t changed = 0;
    for (local_index v = 0; v < chunk->vertex_count; v++, to += array->components) {
        const attribute_word *words = mesh_row(chunk, v) + attribute->offset;
        if (attribute->kind == ATTRIBUTE_NORMAL) {
            encode_normal(words, to);
        } else if (attribute->kind == ATTRIBUTE_TANGENT) {
            encode_normal(words, to);
            to[3] = words[3].real < 0 ? -1 : 1;
        } else if (attribute->kind == ATTRIBUTE_TEXCOORD) {
            to[0] = finite_or_zero(words[0].real);
            to[1] = finite_or_zero(1 - (double)words[1].real);
        } else if (attribute->kind > ATTRIBUTE_TANGENT ||
                   (attribute->kind == ATTRIBUTE_LABEL && attribute->width > 1)) {
            for (uint32_t k = 0; k < array->components; k++)
                to[k] = component_of(array, words + k);
        } else if (gltf_holds_vector(attribute)) {
            for (uint32_t k = 0; k < array->components; k++) {
                to[k] = component_of(array, words + k);
                changed += attribute->kind == ATTRIBUTE_FIELD && !isfinite(words[k].real);
            }
        } else {
            const double number = number_from_words(attribute, words);
            to[0] = finite_or_zero(number);
            if (array->components > 1)
                to[1] = finite_or_zero(number - round_to_float(number));
            if (!(fabs(number) <= FLT_MAX) || (array->components == 1 && to[0] != number))
                changed++;
        }
    }
    return changed;
}

static void note_bounds(primitive_record *record, const float *positions, size_t count)
{
    box bounds = box_empty();
    for (const float *at = positions; at < positions + 3 * count; at += 3)
        box_include(&bounds, (double[3]){at[0], at[1], at[2]});
    for (int axis = 0; axis < 3; axis++) {
        record->lower[axis] = (float)bounds.lower[axis];
        record->upper[axis] = (float)bounds.upper[axis];
    }
}

/* An array as floats on its grid, with room for one more vertex; NULL on failure. */
static float *array_values(const encoder *encoder, uint32_t index)
{
    const mesh *chunk = encoder->chunk;
    const vertex_array *array = &encoder->plan->arrays[index];
    const size_t count = (size_t)chunk->vertex_count * array->components;
    float *values = ARENA_NEW(encoder->scratch, float, count + array->components);
    if (!values)
        return NULL;
    if (!array->attribute)
        for (size_t v = 0; v < chunk->vertex_count; v++)
            for (size_t axis = 0; axis < 3; axis++)
                values[3 * v + axis] =
                    (float)(chunk->vertices[v].position[axis] - encoder->plan->origin[axis]);
    else if (array->attribute->kind == ATTRIBUTE_COLOR)
        encode_colors(chunk, array->attribute, values);
    else
        encoder->changed[index] += encode_floats(chunk, array, values);
    for (size_t i = 0; array->step > 0 && i < count; i++)
        values[i] = (float)on_grid(values[i], array->step);
    if (index == 0)
        note_bounds(encoder->record, values, chunk->vertex_count);
    return values;
}

/* meshopt's exponential filter: a signed byte of exponent above 24 signed bits of mantissa. Its own encoder
 * picks an exponent for each vertex, which makes no common grid. */
static void pack_exponential(float *values, size_t count, double step)
{
    const int least = ilogb(step);
    for (size_t i = 0; i < count; i++) {
        int exponent = least;
        double mantissa = values[i] / step;
        for (; fabs(mantissa) >= 0x1p23; exponent++) /* far tiles of a texture */
            mantissa /= 2;
        const uint32_t word = (uint32_t)exponent << 24 | ((uint32_t)(int32_t)mantissa & 0xffffff);
        memcpy(&values[i], &word, sizeof word);
    }
}

/* NULL on failure. */
static void *pack_integers(const vertex_array *array, const float *values, size_t count, size_t stride,
                           arena *scratch)
{
    static const float most[] = {INT8_MAX, UINT8_MAX, INT16_MAX, UINT16_MAX},
                       least[] = {INT8_MIN, 0, INT16_MIN, 0};
    const size_t size = integer_size(array), width = array->components;
    char *packed = values ? arena_take_zeroed(scratch, count, stride) : NULL;
    for (size_t i = 0; packed && i < count * width; i++) {
        const float scaled = array->normalized ? values[i] * most[array->stored] : values[i];
        const long whole = lrintf(fmaxf(fminf(scaled, most[array->stored]), least[array->stored]));
        memcpy(packed + i / width * stride + i % width * size, &whole, size);
    }
    return packed;
}

/* The array as the buffer holds it, before any codec; NULL on failure. */
static void *packed_array(const encoder *encoder, uint32_t index)
{
    const vertex_array *array = &encoder->plan->arrays[index];
    const size_t count = encoder->chunk->vertex_count, width = array->components;
    float *values = array_values(encoder, index);
    if (values && array->step > 0)
        pack_exponential(values, count * width, array->step);
    if (array->type == ARRAY_FLOAT)
        return values;
    if (array->type == ARRAY_INTEGER)
        return pack_integers(array, values, count, array_stride(array), encoder->scratch);
    float *padded = ARENA_NEW(encoder->scratch, float, 4 * count);
    uint16_t *packed = arena_take(encoder->scratch, count, array_stride(array));
    if (arena_failed(encoder->scratch))
        return NULL;
    for (size_t v = 0; v < count; v++)
        for (size_t k = 0; k < 4; k++)
            padded[4 * v + k] = k < width ? values[width * v + k] : 1;
    if (array->type == ARRAY_OCTAHEDRAL)
        meshopt_encodeFilterOct(packed, count, array_stride(array), OCTAHEDRAL_BITS, padded);
    for (size_t i = 0; array->type == ARRAY_UNORM16 && i < 4 * count; i++)
        packed[i] = (uint16_t)lrintf(padded[i] * UINT16_MAX);
    return packed;
}

static void end_view(encoder *encoder, uint32_t index, size_t size)
{
    encoder->record->view_sizes[index] = (uint32_t)size;
    memset(encoder->bytes + encoder->size + size, 0, round_up(size, 4) - size);
    encoder->size += round_up(size, 4);
}

/* The versions that EXT_meshopt_compression names. The library keeps them in globals. */
static void set_meshopt_versions(void)
{
    meshopt_encodeVertexVersion(0);
    meshopt_encodeIndexVersion(1);
}

static size_t put_indices(const mesh *chunk, void *to)
{
    const size_t count = 3 * (size_t)chunk->face_count, size = index_size(chunk->vertex_count);
    if (size == sizeof *chunk->corners)
        memcpy(to, chunk->corners, count * size);
    for (size_t i = 0; size == sizeof(uint16_t) && i < count; i++)
        ((uint16_t *)to)[i] = (uint16_t)chunk->corners[i];
    return count * size;
}

/* Plain or through meshopt, whose bounds are above the plain sizes. */
static void encode_views(encoder *encoder)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const gltf_plan *plan = encoder->plan;
    const mesh *chunk = encoder->chunk;
    const size_t count = chunk->vertex_count, corner_count = 3 * (size_t)chunk->face_count;
    const bool meshopt = plan->compression == WHITTLE_COMPRESSION_MESHOPT;
    if (meshopt)
        pthread_once(&once, set_meshopt_versions);
    size_t room =
        round_up(meshopt ? meshopt_encodeIndexBufferBound(corner_count, count) : 4 * corner_count, 4);
    for (uint32_t i = 0; i < plan->array_count; i++)
        room += round_up(meshopt_encodeVertexBufferBound(count, array_stride(&plan->arrays[i])), 4);
    encoder->bytes = arena_take(encoder->scratch, room, 1);
    const arena_mark mark = arena_save(encoder->scratch);
    for (uint32_t i = 0; i < plan->array_count; i++) {
        const void *packed = packed_array(encoder, i);
        const size_t stride = array_stride(&plan->arrays[i]);
        if (!packed || !encoder->bytes)
            return;
        unsigned char *to = (unsigned char *)encoder->bytes + encoder->size;
        if (!meshopt)
            memcpy(to, packed, count * stride);
        end_view(encoder, i,
                 meshopt ? meshopt_encodeVertexBuffer(to, room - encoder->size, packed, count, stride)
                         : count * stride);
        arena_restore(encoder->scratch, mark);
    }
    if (plan->is_target)
        return;
    unsigned char *to = (unsigned char *)encoder->bytes + encoder->size;
    end_view(encoder, plan->array_count,
             meshopt ? meshopt_encodeIndexBuffer(to, room - encoder->size, chunk->corners, corner_count)
                     : put_indices(chunk, to));
}

/* Draco's grid is made to coincide with ours. It spans the values, so one more, which no vertex uses, is put
 * at its far end: a range that is given outright gets rounded to six decimals. */
static draco_array draco_array_of(const vertex_array *array, float *values, size_t count)
{
    static const draco_role roles[ATTRIBUTE_INFLUENCES + 1] = {[ATTRIBUTE_COLOR] = DRACO_COLOR,
                                                               [ATTRIBUTE_NORMAL] = DRACO_NORMAL,
                                                               [ATTRIBUTE_TEXCOORD] = DRACO_TEXCOORD};
    draco_array made = {values, array->components,
                        .role = array->attribute ? roles[array->attribute->kind] : DRACO_POSITION,
                        .type = SCALAR_FLOAT32};
    float *far_end = memcpy(values + count * made.width, values, made.width * sizeof *values);
    double extent = array->step;
    for (size_t k = 0; array->step > 0 && k < made.width; k++) {
        float lower = values[k], upper = lower;
        for (const float *at = values + k; at < values + count * made.width; at += made.width) {
            lower = *at < lower ? *at : lower;
            upper = *at > upper ? *at : upper;
        }
        far_end[k] = lower;
        extent = fmax(extent, (double)upper - lower);
    }
    if (made.role == DRACO_NORMAL) {
        made.bits = DRACO_NORMAL_BITS;
    } else if (array->step > 0 && extent < 0x1p23 * array->step) { /* Draco rounds in floats */
        made.bits = ilogb(extent / array->step) + 1;
        far_end[0] += (float)(array->step * (ldexp(1, made.bits) - 1));
    }
    return made;
}

static void encode_draco(encoder *encoder, bool keeps_order)
{
    const gltf_plan *plan = encoder->plan;
    const mesh *chunk = encoder->chunk;
    draco_array arrays[MAX_ATTRIBUTES + 1];
    for (uint32_t i = 0; i < plan->array_count; i++) {
        float *values = array_values(encoder, i);
        if (!values)
            return;
        const vertex_array *array = &plan->arrays[i];
        arrays[i] = draco_array_of(array, values, chunk->vertex_count);
        if (array->type == ARRAY_INTEGER)
            arrays[i] = (draco_array){
                pack_integers(array, values, chunk->vertex_count + 1,
                              (size_t)array->components * integer_size(array), encoder->scratch),
                array->components, .type = array->stored, .normalized = array->normalized};
    }
    const draco_source source = {arrays,
                                 plan->array_count,
                                 chunk->vertex_count,
                                 chunk->face_count,
                                 chunk->corners,
                                 mesh_points(chunk, encoder->scratch),
                                 keeps_order};
    draco_stream stream = source.points ? draco_encode(&source) : (draco_stream){0};
    if (!stream.bytes)
        fail(encoder->scratch->error, WHITTLE_NO_MEMORY, "Draco could not encode a primitive of %u triangles",
             chunk->face_count);
    encoder->bytes = arena_take(encoder->scratch, round_up(stream.size, 4), 1);
    if (stream.bytes && encoder->bytes) {
        memcpy(encoder->bytes, stream.bytes, stream.size);
        end_view(encoder, 0, stream.size);
        encoder->record->vertex_count = stream.vertex_count;
        encoder->record->face_count = stream.face_count;
    }
    free(stream.bytes);
}

bool order_primitive(const gltf_plan *plan, const mesh *chunk, mesh *ordered, bool *keeps_order,
                     arena *scratch)
{
    const bool draco = plan->compression == WHITTLE_COMPRESSION_DRACO; /* which has an order of its own */
    *keeps_order = plan->keeps_order || has_huge_fan(chunk, scratch);
    return order_for_drawing(plan, ordered, chunk, !draco && !*keeps_order, scratch);
}

record encode_ordered(const gltf_plan *plan, const mesh *ordered, bool keeps_order,
                      primitive_record *primitive, uint64_t *changed, arena *scratch)
{
    primitive->vertex_count = ordered->vertex_count;
    primitive->face_count = ordered->face_count;
    encoder encoder = {plan, ordered, scratch, .record = primitive};
    encoder.changed = changed;
    if (plan->compression == WHITTLE_COMPRESSION_DRACO)
        encode_draco(&encoder, keeps_order);
    else
        encode_views(&encoder);
    return (record){.size = encoder.size, .bytes = encoder.bytes};
}

record encode_primitive(const gltf_plan *plan, const mesh *chunk, primitive_record *primitive,
                        uint64_t *changed, arena *scratch)
{
    mesh ordered;
    bool keeps_order = false;
    return order_primitive(plan, chunk, &ordered, &keeps_order, scratch)
               ? encode_ordered(plan, &ordered, keeps_order, primitive, changed, scratch)
               : (record){0};
}

/* Rounded up from measured runs. */
size_t encoder_heap_bytes(const gltf_plan *plan, const mesh *chunk)
{
    const size_t faces = chunk->face_count, vertices = chunk->vertex_count;
    if (plan->compression != WHITTLE_COMPRESSION_DRACO)
        return 20 * (faces + vertices);
    return (2 << 20) + faces * (100 + 60 * (size_t)plan->array_count) +
           vertices * 24 * (3 + chunk->layout->width);
}
