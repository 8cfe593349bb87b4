#include "io/gltf/kept_rows.h"
#include "io/words.h"
#include "measure/geometry.h"
#include "mesh/influences.h"

/* In radians, at each joint. Chosen. */
static const double BEND_ANGLE = 0.5;

/* How one of the poses moves what follows a joint: by turn x position + shift, as a small angle would. */
typedef struct bend {
    double turn[3], shift[3];
} bend;

/* Its own turn adds to those of the joints above it. The signs vary, so that a long chain does not coil. */
static void add_bends(bend bends[BENDS], uint64_t node, const double pivot[3])
{
    for (int axis = 0; axis < BENDS; axis++) {
        double turn[3] = {0}, shift[3];
        turn[axis] = hash_mix(node + 1) >> axis & 1 ? BEND_ANGLE : -BEND_ANGLE;
        cross3(pivot, turn, shift);
        for (int k = 0; k < 3; k++) {
            bends[axis].turn[k] += turn[k];
            bends[axis].shift[k] += shift[k];
        }
    }
}

bool plan_bends(scene *scene, uint64_t index)
{
    gltf *gltf = scene->planner.gltf;
    skin *skin = &scene->skins[index];
    const json_t *joints = json_object_get(json_item(gltf->root, "skins", index), "joints");
    if (skin->bends)
        return true;
    if (!scene->joint_of_node)
        scene->joint_of_node =
            ARENA_NO_INDICES(gltf->arena, json_array_size(json_object_get(gltf->root, "nodes")));
    skin->bends = ARENA_ZEROED(gltf->arena, bend, BENDS * skin->joint_count);
    if (arena_failed(gltf->arena))
        return false;
    for (uint32_t joint = 0; joint < skin->joint_count; joint++)
        scene->joint_of_node[json_whole_value(json_array_get(joints, joint))] = joint;
    for (size_t joint = 0; joint < skin->joint_count; joint++)
        for (uint64_t node = json_whole_value(json_array_get(joints, joint)); node != NOT_WHOLE;
             node = scene->parents[node])
            if (scene->joint_of_node[node] != NO_INDEX)
                add_bends(skin->bends + BENDS * joint, node, skin->pivots[scene->joint_of_node[node]]);
    for (size_t joint = 0; joint < skin->joint_count; joint++)
        scene->joint_of_node[json_whole_value(json_array_get(joints, joint))] = NO_INDEX;
    return true;
}

typedef struct row_reader {
    gltf *gltf;
    const slice *slice;
    const layout *layout;
    attribute_word *rows;
    float *values; /* four for each vertex */
} row_reader;

static attribute_word *words_of(const row_reader *reader, size_t vertex, uint32_t offset)
{
    return reader->rows + vertex * reader->layout->width + offset;
}

static bool read_words(const row_reader *reader, const accessor *accessor, const attribute *attribute,
                       uint32_t offset)
{
    const slice *slice = reader->slice;
    if (!accessor_read_reals(reader->gltf, accessor, slice->first, slice->count, reader->values))
        return false;
    for (size_t v = 0; v < slice->count; v++) {
        attribute_word *words = words_of(reader, v, offset);
        const float *values = reader->values + v * accessor->width;
        for (size_t k = 0; k < accessor->width; k++)
            if (attribute->kind == ATTRIBUTE_LABEL)
                words_from_number(attribute, values[k], words + k);
            else
                words[k].real = values[k];
    }
    return true;
}

static bool read_targets(const row_reader *reader, const kept_format *format)
{
    const json_t *targets = reader->slice->primitive->morph_targets;
    for (uint32_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        const uint32_t offset = format->attribute.offset + i * format->components;
        accessor moves;
        if (json_object_get(target, format->semantic) &&
            (offset + format->components > format->attribute.offset + format->attribute.width
                 ? !input_fail(reader->gltf->input, "its morph targets' %s differ in type", format->semantic)
                 : !(accessor_open(reader->gltf, target, format->semantic, &moves) &&
                     read_words(reader, &moves, &format->attribute, offset))))
            return false;
    }
    return true;
}

static bool read_influences(const row_reader *reader, const attribute *influences, uint32_t sets)
{
    const slice *slice = reader->slice;
    const skin *bones = slice->placement->bones;
    const size_t step = INFLUENCES_PER_SET * slice->count;
    float *joints = ARENA_NEW(reader->gltf->arena, float, 2 * step * sets), *weights = joints + step * sets;
    for (uint32_t set = 0; set < sets; set++)
        if (!joints ||
            !accessor_read_reals(reader->gltf, find_set(slice->primitive, "JOINTS", set), slice->first,
                                 slice->count, joints + set * step) ||
            !accessor_read_reals(reader->gltf, find_set(slice->primitive, "WEIGHTS", set), slice->first,
                                 slice->count, weights + set * step))
            return false;
    const float joint_count = bones && bones->joint_count <= UINT16_MAX ? (float)bones->joint_count : 0x1p16f;
    influence_sum sum = {0};
    for (size_t v = 0; v < slice->count; v++) {
        for (size_t i = 0; i < (size_t)INFLUENCES_PER_SET * sets; i++) {
            const size_t at = i / INFLUENCES_PER_SET * step + INFLUENCES_PER_SET * v + i % INFLUENCES_PER_SET;
            if (!(weights[at] > 0))
                continue;
            if (!(joints[at] >= 0 && joints[at] < joint_count))
                return input_fail(reader->gltf->input, "a vertex names a joint that its skin does not have");
            influences_add(&sum, (uint32_t)joints[at], weights[at]);
        }
        influences_store(&sum, words_of(reader, v, influences->offset), influences->width);
    }
    return true;
}

static bool read_bends(const row_reader *reader, const attribute *influences)
{
    const slice *slice = reader->slice;
    const uint32_t offset = layout_find(reader->layout, ATTRIBUTE_MOTION, BENDS_NAME)->offset;
    if (!accessor_read_reals(reader->gltf, &slice->primitive->streams->accessor, slice->first, slice->count,
                             reader->values))
        return false;
    for (size_t v = 0; v < slice->count; v++) {
        const double position[3] = {reader->values[3 * v], reader->values[3 * v + 1],
                                    reader->values[3 * v + 2]};
        const attribute_word *words = words_of(reader, v, influences->offset);
        attribute_word *moves = words_of(reader, v, offset);
        for (uint32_t i = 0; i < influences->width && influence_weight(words[i]); i++) {
            const bend *bends = slice->placement->bones->bends + (size_t)BENDS * influence_joint(words[i]);
            for (size_t pose = 0; pose < BENDS; pose++) {
                double turned[3];
                cross3(bends[pose].turn, position, turned);
                for (size_t k = 0; k < 3; k++)
                    moves[3 * pose + k].real += (float)((turned[k] + bends[pose].shift[k]) *
                                                        influence_weight(words[i]) / WHOLE_WEIGHT);
            }
        }
    }
    return true;
}

bool read_kept_words(gltf *gltf, const slice *slice, attribute_word *rows)
{
    const kept_scene *kept = gltf->kept;
    const primitive *primitive = slice->primitive;
    const kept_part *part = &kept->parts[primitive->part];
    const layout *layout = &gltf->source->tables[0].layout;
    const row_reader reader = {gltf, slice, layout, rows, ARENA_NEW(gltf->arena, float, 4 * slice->count)};
    bool read = reader.values != NULL;
    for (const vertex_stream *at = primitive->streams; at < primitive->streams + primitive->stream_count;
         at++)
        if (read && at->attribute && is_kept_stream(at))
            read = read_words(&reader, &at->accessor, at->attribute, at->attribute->offset);
    for (uint32_t i = 0; read && i < kept->format_count; i++)
        if (kept->formats[i].is_morph && part->formats >> i & 1)
            read = read_targets(&reader, &kept->formats[i]);
    const attribute *influences = layout_find(layout, ATTRIBUTE_INFLUENCES, NULL),
                    *copies = layout_find(layout, ATTRIBUTE_COPIES, NULL);
    if (read && part->influence_sets)
        read = read_influences(&reader, influences, part->influence_sets) &&
               (!slice->placement->bones || read_bends(&reader, influences));
    for (size_t v = 0; v < slice->count; v++) {
        words_of(&reader, v, 0)->label = primitive->part;
        if (copies)
            words_of(&reader, v, copies->offset)->label = kept->meshes[part->mesh].copies;
    }
    affine_place_vectors(&slice->placement->world, layout, rows, slice->count);
    return read;
}
