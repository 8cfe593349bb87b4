#include "io/gltf/scene.h"
#include "io/gltf/document.h"
#include "io/tileset/place.h"
#include "mesh/grow.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool count_visits(scene *scene, uint64_t count)
{
    scene->visits += count;
    return scene->visits <= MAX_PLACEMENTS ||
           input_fail(scene->planner.gltf->input,
                      "the scene has more than the limit of %d nodes and instances", MAX_PLACEMENTS);
}

/* The largest entry that scales, or that moves. */
static double largest_entry(const affine *matrix, bool moving)
{
    double largest = 0;
    for (int i = 0; i < 12; i++)
        if ((i % 4 == 3) == moving)
            largest = fmax(largest, fabs(matrix->rows[i / 4][i % 4]));
    return largest;
}

static void note_distance(scene *scene, const gltf_mesh *mesh, const affine *world)
{
    scene->far_from_origin |= largest_entry(world, true) > 4 * largest_entry(world, false) * mesh->reach;
}

static bool place(scene *scene, placement placed)
{
    const gltf *gltf = scene->planner.gltf;
    const gltf_mesh *mesh = placed.mesh;
    if (!mesh->face_count)
        return true;
    if (largest_entry(&placed.world, false) == 0 && !gltf->kept) { /* that is how scenes hide a node */
        omit(gltf->source->omissions, "nodes of scale 0");
        return true;
    }
    if (!GROW(scene->placements, scene->capacity, scene->placement_count + 1,
              scene->planner.gltf->input->error))
        return false;
    note_distance(scene, mesh, &placed.world);
    placed.first_vertex = scene->vertex_count;
    placed.first_face = scene->face_count;
    scene->placements[scene->placement_count++] = placed;
    scene->vertex_count += mesh->vertex_count;
    scene->face_count += mesh->face_count;
    const uint64_t limit = MAX_EXPANSION + gltf->stored_bytes;
    return gltf->kept || (scene->vertex_count <= limit && scene->face_count <= limit) ||
           input_fail(gltf->input, "its instances expand past the limit of %" PRIu64 " triangles or vertices",
                      limit);
}

static bool place_instances(scene *scene, placement each, const json_t *semantics)
{
    static const char *const keys[3] = {"TRANSLATION", "ROTATION", "SCALE"};
    enum { STEP = 256 };
    gltf *gltf = scene->planner.gltf;
    const affine world = each.world;
    accessor parts[3] = {0};
    uint64_t count = 0;
    for (int i = 0; i < 3; i++) {
        if (!json_object_get(semantics, keys[i]))
            continue;
        if (!accessor_open(gltf, semantics, keys[i], &parts[i]))
            return false;
        if (parts[i].width != POSE_WIDTHS[i] || (count && parts[i].count != count))
            return input_fail(gltf->input, "the instances' %s has a bad type or count", keys[i]);
        count = parts[i].count;
    }
    bool placed = count_visits(scene, count);
    float values[3][4 * STEP];
    for (uint64_t instance = 0; placed && instance < count; instance++) {
        pose pose = NO_MOVE;
        for (int i = 0; i < 3; i++) {
            if (parts[i].count && instance % STEP == 0 &&
                !accessor_read_reals(gltf, &parts[i], instance,
                                     count - instance < STEP ? count - instance : STEP, values[i]))
                return false;
            for (uint32_t k = 0; parts[i].count && k < parts[i].width; k++)
                pose.parts[i][k] = values[i][instance % STEP * parts[i].width + k];
        }
        const affine local = affine_of_pose(&pose);
        each.world = affine_multiply(&world, &local);
        placed = place(scene, each);
    }
    return placed;
}

/* A joint need not be in the scene's trees, so this walks up from it. */
static bool world_of_joint(const scene *scene, uint64_t index, affine *world)
{
    const gltf *gltf = scene->planner.gltf;
    *world = IDENTITY;
    for (int depth = 0; depth == 0 || index != NOT_WHOLE; depth++) {
        const json_t *node = json_item(gltf->root, "nodes", index);
        affine local;
        if (!node || depth == MAX_NODE_DEPTH || !affine_of_node(node, &local))
            return input_fail(gltf->input, "a joint does not exist, lies in a cycle or has a bad transform");
        *world = affine_multiply(&local, world);
        index = scene->parents[index];
    }
    *world = affine_multiply(&scene->origin, world);
    return true;
}

static bool open_skin(scene *scene, const json_t *described, skin *skin)
{
    static const char key[] = "inverseBindMatrices";
    gltf *gltf = scene->planner.gltf;
    const size_t count = json_array_size(json_object_get(described, "joints"));
    *skin = (struct skin){ARENA_NEW(gltf->arena, affine, count), count,
                          .pivots = arena_take_zeroed(gltf->arena, count, sizeof *skin->pivots)};
    accessor inverses = {0};
    if (arena_failed(gltf->arena) ||
        (json_object_get(described, key) && !accessor_open(gltf, described, key, &inverses)))
        return false;
    if (inverses.width && (inverses.width != 16 || inverses.count < count))
        return input_fail(gltf->input, "the accessor for %s has a bad type or count", key);
    for (size_t joint = 0; joint < count; joint++) {
        float columns[16];
        affine world, inverse = IDENTITY;
        if (!world_of_joint(scene, json_whole_value(json_item(described, "joints", joint)), &world) ||
            (inverses.width && !accessor_read_reals(gltf, &inverses, joint, 1, columns)))
            return false;
        for (int i = 0; inverses.width && i < 12; i++)
            inverse.rows[i % 3][i / 3] = columns[i / 3 * 4 + i % 3];
        skin->joints[joint] = affine_multiply(&world, &inverse);
        const bool is_bound = affine_invert(&inverse, &world);
        for (int axis = 0; is_bound && axis < 3; axis++)
            skin->pivots[joint][axis] = world.rows[axis][3];
    }
    return true;
}

static bool attach_skin(scene *scene, uint64_t index, placement *placed)
{
    const gltf *gltf = scene->planner.gltf;
    const json_t *described = json_item(gltf->root, "skins", index);
    if (!described)
        return input_fail(gltf->input, "a node names a skin that does not exist");
    skin *skin = &scene->skins[index];
    if (!skin->joints && !(count_visits(scene, json_array_size(json_object_get(described, "joints"))) &&
                           open_skin(scene, described, skin)))
        return false;
    /* At rest the joints move the mesh alike, so one tells how far. */
    if (skin->joint_count)
        note_distance(scene, placed->mesh, skin->joints);
    if (gltf->kept && skin->joint_count) {
        placed->bones = skin;
        placed->world = skin->joints[0];
    }
    placed->skin = skin;
    return true;
}

static bool place_mesh_of(scene *scene, const json_t *node, const affine *world)
{
    gltf *gltf = scene->planner.gltf;
    const uint64_t index = json_whole(node, "mesh", 0);
    const json_t *described = json_item(gltf->root, "meshes", index);
    if (!described)
        return input_fail(gltf->input, "a node names a mesh that does not exist");
    gltf_mesh *mesh = &scene->meshes[index];
    placement placed = {*world, mesh,
                        .morph_weights =
                            json_object_get(json_object_get(node, "weights") ? node : described, "weights")};
    if ((!mesh->primitives && !plan_mesh(&scene->planner, described, mesh)) ||
        (json_object_get(node, "skin") && !attach_skin(scene, json_whole(node, "skin", 0), &placed)))
        return false;
    const json_t *instances = json_object_get(gltf_extension(node, EXTENSION_INSTANCING), "attributes");
    return instances ? place_instances(scene, placed, instances) : place(scene, placed);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NODE_DEPTH bounds it */
static bool visit(scene *scene, uint64_t index, const affine *parent, int depth)
{
    const gltf *gltf = scene->planner.gltf;
    const json_t *node = json_item(gltf->root, "nodes", index);
    affine local;
    if (!node)
        return input_fail(gltf->input, "the scene names a node that does not exist");
    if (depth > MAX_NODE_DEPTH)
        return input_fail(gltf->input, "its nodes form a cycle, or nest deeper than the limit of %d",
                          MAX_NODE_DEPTH);
    if (!affine_of_node(node, &local))
        return input_fail(gltf->input, "node %" PRIu64 " has a bad transform", index);
    const affine world = affine_multiply(parent, &local);
    bool placed =
        count_visits(scene, 1) && (!json_object_get(node, "mesh") || place_mesh_of(scene, node, &world));
    for (size_t i = 0; placed && json_item(node, "children", i); i++)
        placed = visit(scene, json_whole_value(json_item(node, "children", i)), &world, depth + 1);
    return placed;
}

static void find_parents(const json_t *nodes, uint64_t *parents)
{
    const size_t count = json_array_size(nodes);
    for (size_t i = 0; i < count; i++)
        parents[i] = NOT_WHOLE;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; json_item(json_array_get(nodes, i), "children", k); k++) {
            const uint64_t child = json_whole_value(json_item(json_array_get(nodes, i), "children", k));
            if (child < count)
                parents[child] = i;
        }
}

/* A file without scenes is taken as all its trees. */
static bool visit_roots(scene *scene)
{
    const gltf *gltf = scene->planner.gltf;
    bool placed = true;
    if (!json_item(gltf->root, "scenes", 0)) {
        for (size_t i = 0; placed && json_item(gltf->root, "nodes", i); i++)
            placed = scene->parents[i] != NOT_WHOLE || visit(scene, i, &scene->origin, 1);
        return placed;
    }
    const json_t *chosen = json_item(gltf->root, "scenes", json_whole(gltf->root, "scene", 0));
    placed = chosen || input_fail(gltf->input, "its default scene does not exist");
    for (size_t i = 0; placed && json_item(chosen, "nodes", i); i++)
        placed = visit(scene, json_whole_value(json_item(chosen, "nodes", i)), &scene->origin, 1);
    return placed;
}

/* Raises each mesh's count of copies to that in some trees, whose placements are in `ranges`. */
static void count_copies(const scene *scene, const share *ranges, const json_t *roots)
{
    for (int clears = 0; clears < 2; clears++) {
        for (size_t i = 0; i < json_array_size(roots); i++) {
            const share range = ranges[json_whole_value(json_array_get(roots, i))];
            for (uint64_t at = range.begin; at < range.end; at++) {
                gltf_mesh *mesh = scene->placements[at].mesh;
                mesh->copies_here = clears ? 0 : mesh->copies_here + 1;
                mesh->copies = mesh->copies_here > mesh->copies ? mesh->copies_here : mesh->copies;
            }
        }
    }
}

/* Visits those of a scene's trees that no earlier scene had. */
static bool visit_trees(scene *scene, const json_t *roots, share *ranges, bool *is_visited)
{
    const gltf *gltf = scene->planner.gltf;
    for (size_t i = 0; i < json_array_size(roots); i++) {
        const uint64_t root = json_whole_value(json_array_get(roots, i)), first = scene->placement_count;
        const bool is_new = !json_item(gltf->root, "nodes", root) || !is_visited[root];
        if (!(is_new ? visit(scene, root, &scene->origin, 1)
                     : count_visits(scene, ranges[root].end - ranges[root].begin)))
            return false;
        if (is_new)
            ranges[root] = (share){first, scene->placement_count};
        is_visited[root] = true;
    }
    count_copies(scene, ranges, roots);
    return true;
}

/* A file in which no node places a triangle is a library of meshes. */
static bool place_unused_meshes(scene *scene)
{
    bool placed = true;
    for (size_t i = 0; placed && json_item(scene->planner.gltf->root, "meshes", i); i++) {
        json_t *node = json_pack("{sI}", "mesh", (json_int_t)i);
        placed = place_mesh_of(scene, node, &IDENTITY);
        scene->meshes[i].copies = 1;
        json_decref(node);
    }
    return placed;
}

/* The trees that are in no scene count as one more. */
static bool visit_all_scenes(scene *scene)
{
    const gltf *gltf = scene->planner.gltf;
    const size_t node_count = json_array_size(json_object_get(gltf->root, "nodes"));
    share *ranges = ARENA_NEW(gltf->arena, share, node_count);
    bool *is_visited = ARENA_ZEROED(gltf->arena, bool, node_count), placed = !arena_failed(gltf->arena);
    for (size_t i = 0; placed && json_item(gltf->root, "scenes", i); i++)
        placed = visit_trees(scene, json_object_get(json_item(gltf->root, "scenes", i), "nodes"), ranges,
                             is_visited);
    json_t *others = json_array();
    for (size_t i = 0; placed && i < node_count; i++)
        if (!is_visited[i] && scene->parents[i] == NOT_WHOLE)
            json_array_append_new(others, json_integer((json_int_t)i));
    placed = placed && visit_trees(scene, others, ranges, is_visited);
    json_decref(others);
    return placed && (scene->placement_count || place_unused_meshes(scene));
}

/* The centre has Z up, and is added once the content has been turned that way. This turns it back. */
static bool find_origin(const gltf *gltf, affine *origin)
{
    double centre[3] = {0};
    if (!json_reals(gltf_extension(gltf->root, EXTENSION_RTC), "center", centre, 3))
        return input_fail(gltf->input, EXTENSION_RTC " has a bad center");
    const affine turn = turn_to_z_up(gltf->source->place ? gltf->source->place->up : CONTENT_Y_UP);
    *origin = IDENTITY;
    for (int i = 0; i < 9; i++)
        origin->rows[i / 3][3] += turn.rows[i % 3][i / 3] * (centre[i % 3] + gltf->centre[i % 3]);
    return true;
}

bool scene_open(scene *scene, gltf *gltf)
{
    const json_t *nodes = json_object_get(gltf->root, "nodes");
    const size_t mesh_count = json_array_size(json_object_get(gltf->root, "meshes"));
    *scene = (struct scene){
        .meshes = ARENA_ZEROED(gltf->arena, gltf_mesh, mesh_count),
        .skins = ARENA_ZEROED(gltf->arena, skin, json_array_size(json_object_get(gltf->root, "skins"))),
        .parents = ARENA_NEW(gltf->arena, uint64_t, json_array_size(nodes))};
    if (!gltf->kept)
        gltf_omit_unread(gltf);
    if (arena_failed(gltf->arena) || !planner_open(&scene->planner, gltf) ||
        !find_origin(gltf, &scene->origin))
        return false;
    find_parents(nodes, scene->parents);
    if (gltf->kept)
        return visit_all_scenes(scene);
    if (!visit_roots(scene))
        return false;
    for (size_t i = 0; i < mesh_count; i++)
        if (!scene->meshes[i].primitives)
            omit(gltf->source->omissions, "meshes that are not in the scene");
    return true;
}

void scene_close(scene *scene)
{
    free(scene->placements);
}
