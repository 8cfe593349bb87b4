#include "io/gltf/primitive.h"
#include "io/gltf/compressed.h"
#include "io/gltf/plan.h"
#include "io/scalar_names.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Draco has no least size for a triangle, but even a flat grid stays far below this. */
enum { MAX_DRACO_TRIANGLES_A_BYTE = 16384 };
enum { MAX_TEXCOORD_SETS = 8 };

static uint64_t draco_id(const primitive *primitive, const vertex_stream *stream)
{
    return json_whole(json_object_get(primitive->draco, "attributes"), stream->semantic, NOT_WHOLE);
}

static void redirect(accessor *accessor, gltf_view *view)
{
    accessor->dense = (view_part){view, 0};
    accessor->stride = (uint32_t)accessor_element_size(accessor);
}

/* Has the loader start again, with the streams' own counts. Always false. */
static bool distrust_accessors(gltf *gltf)
{
    gltf->source->guessed_wrong = gltf->source->may_guess;
    return input_fail(gltf->input, "a Draco stream does not match its primitive's accessors");
}

/* Readies a primitive for draco_decode, and refuses counts that its stream could not hold. */
static bool draco_check(gltf *gltf, primitive *primitive)
{
    const gltf_view *stream = gltf_view_at(gltf, primitive->draco, "bufferView");
    gltf_view *views = ARENA_ZEROED(gltf->arena, gltf_view, primitive->stream_count + 1);
    if (!stream || !views)
        return false;
    const uint64_t vertices = primitive->streams[0].accessor.count;
    if (draco_id(primitive, primitive->streams) == NOT_WHOLE)
        return input_fail(gltf->input, "a Draco stream has no positions");
    if (primitive->face_count + vertices > MAX_DRACO_TRIANGLES_A_BYTE * stream->bytes.size)
        return input_fail(gltf->input, "a Draco primitive promises more than its stream holds");
    if (primitive->face_count * sizeof(uint32_t[3]) + vertices * sizeof(float[3]) > MAX_DECODED_BLOCK)
        return input_fail(gltf->input, "a Draco primitive decodes to more than the limit of 4 GiB");
    primitive->indices.type = SCALAR_UINT32;
    primitive->indices.width = 1;
    redirect(&primitive->indices, views++);
    for (uint32_t i = 0; i < primitive->stream_count; i++)
        if (draco_id(primitive, &primitive->streams[i]) != NOT_WHOLE)
            redirect(&primitive->streams[i].accessor, views++);
    return true;
}

static bool keep_draco_array(gltf *gltf, const draco_mesh *decoded, const accessor *accessor, uint64_t id)
{
    const size_t size = accessor->count * accessor->stride;
    void *values = decoded_allocate(gltf, size);
    if (values && id == NOT_WHOLE)
        draco_copy_corners(decoded, values);
    const bool kept =
        values &&
        (id == NOT_WHOLE || draco_copy_values(decoded, id, accessor->type, accessor->width, values) ||
         input_fail(gltf->input, "a Draco stream does not match its primitive's accessors")) &&
        decoded_keep(gltf, values, size, accessor->dense.view);
    free(values);
    return kept;
}

bool draco_decode(gltf *gltf, primitive *primitive)
{
    draco_mesh *decoded = draco_load(gltf, primitive->draco);
    if (!decoded)
        return false;
    bool kept = (draco_vertex_count(decoded) == primitive->streams[0].accessor.count &&
                 draco_corner_count(decoded) == primitive->indices.count) ||
                distrust_accessors(gltf);
    kept = kept && keep_draco_array(gltf, decoded, &primitive->indices, NOT_WHOLE);
    for (uint32_t i = 0; kept && i < primitive->stream_count; i++) {
        const uint64_t id = draco_id(primitive, &primitive->streams[i]);
        kept = id == NOT_WHOLE || keep_draco_array(gltf, decoded, &primitive->streams[i].accessor, id);
    }
    draco_close(decoded);
    primitive->draco = NULL;
    return kept;
}

typedef struct transform_search {
    const json_t *first;
    bool common;
} transform_search;

static bool compare_transform(json_t *reference, void *context)
{
    transform_search *search = context;
    json_t *transform = gltf_extension(reference, EXTENSION_TEXTURE_TRANSFORM);
    search->first = search->first ? search->first : reference;
    search->common = search->common &&
                     json_equal(transform, gltf_extension(search->first, EXTENSION_TEXTURE_TRANSFORM)) &&
                     texture_set(reference) == 0;
    return true;
}

static bool remove_transform(json_t *reference, void *context)
{
    (void)context;
    gltf_remove_extension(reference, EXTENSION_TEXTURE_TRANSFORM);
    return true;
}

/* Quantised texture coordinates mean nothing without the transform that their material gives all its
 * textures, and PLY could not carry that. So it moves from the material into the coordinates. */
static void take_transform(json_t *material, double map[6])
{
    transform_search search = {.common = true};
    material_visit_textures(material, compare_transform, &search);
    if (texture_transform(search.common ? search.first : NULL, map))
        material_visit_textures(material, remove_transform, NULL);
}

const accessor *find_set(const primitive *primitive, const char *stem, unsigned set)
{
    char semantic[32];
    snprintf(semantic, sizeof semantic, "%s_%u", stem, set);
    for (uint32_t i = 0; i < primitive->stream_count; i++)
        if (!strcmp(primitive->streams[i].semantic, semantic))
            return &primitive->streams[i].accessor;
    return NULL;
}

void add_part_label(layout *layout)
{
    layout_add(layout, ATTRIBUTE_PART, "part", SCALAR_UINT32, 1);
    layout->attributes->per_face = true;
}

/* For a mesh that leaves its document. */
static void prepare_materials(mesh_planner *planner, gltf *gltf)
{
    json_t *materials = json_object_get(gltf->root, "materials"), *matte = gltf_matte_material();
    const size_t last = json_array_size(materials) - 1;
    if (json_equal(json_array_get(materials, last), matte) && json_array_remove(materials, last) == 0)
        planner->matte_material = last;
    json_decref(matte);
    if (gltf_uses(gltf, EXTENSION_QUANTIZATION))
        planner->texcoord_maps = arena_take(gltf->arena, json_array_size(materials), sizeof(double[6]));
    for (size_t i = 0; planner->texcoord_maps && i < json_array_size(materials); i++)
        take_transform(json_array_get(materials, i), planner->texcoord_maps[i]);
}

bool planner_open(mesh_planner *planner, gltf *gltf)
{
    *planner = (mesh_planner){.gltf = gltf, .matte_material = UINT64_MAX};
    if (gltf->kept)
        add_part_label(&gltf->source->tables[0].layout);
    else
        prepare_materials(planner, gltf);
    planner->labels = gltf_import_extras(gltf);
    return planner->labels != NULL;
}

static const attribute *find_or_add(layout *layout, attribute_kind kind, const char *name, scalar_type stored,
                                    uint32_t width)
{
    const attribute *known = layout_find(layout, kind, name);
    return known ? (known->width == width ? known : NULL) : layout_add(layout, kind, name, stored, width);
}

/* Sets are told apart by their order, so the lower ones come first even if nothing has them. */
static const attribute *texcoord_set(layout *layout, int set)
{
    const attribute *found = find_or_add(layout, ATTRIBUTE_TEXCOORD, "texcoord", SCALAR_FLOAT32, 2);
    for (int i = 1; i <= set; i++) {
        char name[ATTRIBUTE_NAME_SIZE];
        snprintf(name, sizeof name, "texcoord%d", i);
        found = find_or_add(layout, ATTRIBUTE_TEXCOORD, name, SCALAR_FLOAT32, 2);
    }
    return found;
}

/* whittle's own files say in the accessor's extras what an array was. Feature and batch ids are labels
 * though they are stored as floats. */
static const attribute *custom_array(layout *layout, const char *semantic, const json_t *described,
                                     const accessor *accessor)
{
    const json_t *noted = json_object_get(described, "extras");
    char name[ATTRIBUTE_NAME_SIZE] = "";
    for (size_t i = 0; i + 1 < sizeof name && semantic[i + 1]; i++)
        name[i] = (char)(isalnum((unsigned char)semantic[i + 1]) ? tolower(semantic[i + 1]) : '_');
    scalar_type stored = is_feature_id(name)    ? SCALAR_UINT32
                         : accessor->normalized ? SCALAR_FLOAT32
                                                : accessor->type;
    const bool own = scalar_type_named(json_text(noted, "type"), &stored) && json_text(noted, "name")[0];
    const bool label = own ? !strcmp(json_text(noted, "kind"), "label") : stored < SCALAR_FLOAT32;
    const attribute_kind kind = label ? ATTRIBUTE_LABEL : ATTRIBUTE_FIELD;
    const uint64_t components = own ? json_whole(noted, "components", 1) : accessor->width,
                   component = own ? json_whole(noted, "component", 0) : 0;
    const char *called = own ? json_text(noted, "name") : name;
    const attribute form = {kind, stored, .width = !label && stored == SCALAR_FLOAT64 ? 2 : 1,
                            .components = components > 1 ? (uint8_t)components : 0};
    /* A kept scene has vectors of its own. */
    const bool is_valid = gltf_holds_vector(&form)
                              ? !layout_is_scene(layout) && accessor->width == components && !component
                              : accessor->width <= (own ? 2 : 1) && component < components;
    if (!is_valid || components > MAX_ATTRIBUTES)
        return NULL;
    const attribute *first = layout_find_array(layout, called);
    if (!first || first->kind != kind)
        first = layout_add_array(layout, kind, called, stored, (uint32_t)components,
                                 label && json_is_true(json_object_get(noted, "per_face")));
    return first && first->width == form.width && first->components == form.components &&
                   gltf_holds_vector(first) == gltf_holds_vector(&form)
               ? first + component
               : NULL;
}

/* NULL for one that is not kept. */
static const attribute *attribute_for(layout *layout, const char *semantic, const json_t *described,
                                      const accessor *accessor)
{
    static const char texcoord[] = "TEXCOORD_";
    if (!strcmp(semantic, "NORMAL") && accessor->width == 3)
        return find_or_add(layout, ATTRIBUTE_NORMAL, "normal", SCALAR_FLOAT32, 3);
    if (!strcmp(semantic, "COLOR_0") && accessor->width >= 3) {
        const attribute *color = layout_find(layout, ATTRIBUTE_COLOR, NULL);
        if (!color)
            return layout_add(layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, accessor->width);
        layout_widen(layout, &layout->attributes[color - layout->attributes], accessor->width);
        return color;
    }
    if (!strncmp(semantic, texcoord, strlen(texcoord)) && accessor->width == 2) {
        const int set = semantic[strlen(texcoord)] - '0';
        return set >= 0 && set < MAX_TEXCOORD_SETS && strlen(semantic) == sizeof texcoord
                   ? texcoord_set(layout, set)
                   : NULL;
    }
    return semantic[0] == '_' ? custom_array(layout, semantic, described, accessor) : NULL;
}

/* For what only a kept scene has a place for. */
static const attribute *vector_for(layout *layout, const char *semantic, const accessor *accessor)
{
    if (!strcmp(semantic, "TANGENT") && accessor->width == 4)
        return find_or_add(layout, ATTRIBUTE_TANGENT, "tangent", SCALAR_FLOAT32, 4);
    const bool is_whole = accessor->type != SCALAR_FLOAT32 && !accessor->normalized;
    return find_or_add(layout, is_whole ? ATTRIBUTE_LABEL : ATTRIBUTE_VECTOR, semantic, accessor->type,
                       accessor->width);
}

static bool open_positions(gltf *gltf, const json_t *semantics, primitive *primitive, gltf_mesh *mesh)
{
    vertex_stream *positions = &primitive->streams[primitive->stream_count++];
    *positions = (vertex_stream){.semantic = "POSITION"};
    if (!accessor_open(gltf, semantics, "POSITION", &positions->accessor))
        return false;
    if (positions->accessor.width != 3 || positions->accessor.count > UINT32_MAX)
        return input_fail(gltf->input, "the accessor for POSITION has a bad type or count");
    if (!positions->accessor.dense.view && !positions->accessor.sparse_count && !primitive->draco)
        return input_fail(gltf->input, "the accessor for POSITION has no data");
    const json_t *described = json_item(gltf->root, "accessors", json_whole(semantics, "POSITION", 0));
    double limits[6] = {0};
    json_reals(described, "min", limits, 3);
    json_reals(described, "max", limits + 3, 3);
    for (int i = 0; i < 6; i++)
        mesh->reach = fmax(mesh->reach, positions->accessor.normalized ? 1 : fabs(limits[i]));
    return true;
}

static bool is_for_skin(const gltf *gltf, const vertex_stream *stream)
{
    return (gltf->kept || json_item(gltf->root, "skins", 0)) && stream->accessor.width == 4 &&
           (!strncmp(stream->semantic, "JOINTS_", strlen("JOINTS_")) ||
            !strncmp(stream->semantic, "WEIGHTS_", strlen("WEIGHTS_")));
}

static bool open_streams(gltf *gltf, json_t *semantics, primitive *primitive)
{
    const char *semantic = NULL;
    json_t *index = NULL;
    json_object_foreach (semantics, semantic, index) {
        vertex_stream stream = {.semantic = semantic};
        const json_t *described = json_item(gltf->root, "accessors", json_whole_value(index));
        if (!strcmp(semantic, "POSITION"))
            continue;
        if (strncmp(json_text(described, "type"), "MAT", 3) != 0) {
            if (!accessor_open(gltf, semantics, semantic, &stream.accessor))
                return false;
            if (stream.accessor.count != primitive->streams[0].accessor.count)
                return input_fail(gltf->input, "a primitive's %s and POSITION differ in count", semantic);
            layout *layout = &gltf->source->tables[0].layout;
            stream.attribute = attribute_for(layout, semantic, described, &stream.accessor);
            if (gltf->kept && !stream.attribute && !is_for_skin(gltf, &stream))
                stream.attribute = vector_for(layout, semantic, &stream.accessor);
        }
        if (stream.attribute || is_for_skin(gltf, &stream))
            primitive->streams[primitive->stream_count++] = stream;
        else
            omit(gltf->source->omissions, "the attribute %s", semantic);
    }
    return true;
}

static bool open_faces(gltf *gltf, const json_t *described, primitive *primitive)
{
    primitive->indexed = json_object_get(described, "indices") != NULL;
    if (primitive->indexed && !accessor_open(gltf, described, "indices", &primitive->indices))
        return false;
    if (primitive->indexed && !primitive->indices.dense.view && !primitive->indices.sparse_count &&
        !primitive->draco)
        return input_fail(gltf->input, "the accessor for indices has no data");
    const uint64_t corners =
        primitive->indexed ? primitive->indices.count : primitive->streams[0].accessor.count;
    if (primitive->mode == GL_TRIANGLES && corners % 3)
        return input_fail(gltf->input, "the corners of a primitive's triangles are no multiple of three");
    primitive->face_count = primitive->mode == GL_TRIANGLES ? corners / 3 : corners < 3 ? 0 : corners - 2;
    return !primitive->draco || draco_check(gltf, primitive);
}

static bool open_material(mesh_planner *planner, const json_t *described, primitive *primitive)
{
    const uint64_t material = json_whole(described, "material", planner->matte_material);
    if (material == planner->matte_material)
        return true;
    if (!json_item(planner->gltf->root, "materials", material))
        return input_fail(planner->gltf->input, "a primitive names a material that does not exist");
    primitive->label = planner->labels[material];
    planner->has_materials = true;
    if (planner->texcoord_maps)
        memcpy(primitive->texcoord_map, planner->texcoord_maps[material], sizeof primitive->texcoord_map);
    return true;
}

/* Many primitives often index one array of vertices, which must not be read again for each. */
static void number_vertices(mesh_planner *planner, const json_t *described, json_t *seen, primitive *own,
                            gltf_mesh *mesh)
{
    const double *map = own->texcoord_map;
    json_t *identity =
        seen ? json_pack("[OO?O?[ffffff]]", json_object_get(described, "attributes"), own->draco,
                         own->morph_targets, map[0], map[1], map[2], map[3], map[4], map[5])
             : NULL;
    char *key = identity ? json_dumps(identity, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    const primitive *first =
        &mesh->primitives[key ? json_whole(seen, key, mesh->primitive_count) : mesh->primitive_count];
    own->first_vertex = mesh->vertex_count;
    own->base = first->first_vertex;
    if (first == own) {
        json_object_set_new(seen, key, json_integer((json_int_t)mesh->primitive_count));
        own->added_vertices = own->streams[0].accessor.count;
    }
    planner->mixes_materials = planner->mixes_materials || first->label != own->label;
    free(key);
    json_decref(identity);
}

static bool plan_primitive(mesh_planner *planner, const json_t *described, uint32_t number, json_t *seen,
                           gltf_mesh *mesh)
{
    gltf *gltf = planner->gltf;
    json_t *semantics = json_object_get(described, "attributes");
    const uint64_t mode = json_whole(described, "mode", GL_TRIANGLES);
    if (mode > GL_TRIANGLE_FAN)
        return input_fail(gltf->input, "a primitive has an unknown mode");
    if (mode < GL_TRIANGLES || !json_object_get(semantics, "POSITION")) {
        omit(gltf->kept ? NULL : gltf->source->omissions,
             mode < GL_TRIANGLES ? "points and lines" : "primitives without positions");
        return true;
    }
    primitive *own = &mesh->primitives[mesh->primitive_count];
    *own = (primitive){.draco = gltf_extension(described, EXTENSION_DRACO),
                       .morph_targets = json_object_get(described, "targets"),
                       .mode = (uint32_t)mode,
                       .label = NO_MATERIAL,
                       .number = number,
                       .streams = ARENA_NEW(gltf->arena, vertex_stream, json_object_size(semantics)),
                       .texcoord_map = {1, 0, 0, 0, 1, 0},
                       .first_face = mesh->face_count};
    if (!own->streams || !open_positions(gltf, semantics, own, mesh) || !open_streams(gltf, semantics, own) ||
        !open_faces(gltf, described, own) || !open_material(planner, described, own))
        return false;
    number_vertices(planner, described, seen, own, mesh);
    mesh->vertex_count += own->added_vertices;
    mesh->face_count += own->face_count;
    mesh->primitive_count++;
    return true;
}

bool plan_mesh(mesh_planner *planner, const json_t *described, gltf_mesh *mesh)
{
    const json_t *primitives = json_object_get(described, "primitives");
    *mesh =
        (gltf_mesh){.primitives = ARENA_NEW(planner->gltf->arena, primitive, json_array_size(primitives))};
    json_t *seen = json_array_size(primitives) > 1 ? json_object() : NULL;
    bool planned = mesh->primitives != NULL;
    for (size_t i = 0; planned && i < json_array_size(primitives); i++)
        planned = plan_primitive(planner, json_array_get(primitives, i), (uint32_t)i, seen, mesh);
    json_decref(seen);
    return planned;
}
