#include "io/gltf/scene.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const affine identity = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

bool affine_is_identity(const affine *matrix)
{
    bool same = true;
    for (int i = 0; i < 12; i++)
        same = same && matrix->rows[i / 4][i % 4] == identity.rows[i / 4][i % 4];
    return same;
}

bool affine_for_normals(const affine *matrix, double normals[3][3])
{
    const double(*m)[4] = matrix->rows;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            normals[row][column] = m[(row + 1) % 3][(column + 1) % 3] * m[(row + 2) % 3][(column + 2) % 3] -
                                   m[(row + 1) % 3][(column + 2) % 3] * m[(row + 2) % 3][(column + 1) % 3];
    const bool mirrors = m[0][0] * normals[0][0] + m[0][1] * normals[0][1] + m[0][2] * normals[0][2] < 0;
    for (int i = 0; mirrors && i < 9; i++)
        normals[i / 3][i % 3] *= -1;
    return mirrors;
}

static affine multiply(const affine *outer, const affine *inner)
{
    affine product;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++) {
            const double *by = outer->rows[row];
            product.rows[row][column] = by[0] * inner->rows[0][column] + by[1] * inner->rows[1][column] +
                                        by[2] * inner->rows[2][column] + (column == 3 ? by[3] : 0);
        }
    return product;
}

/* Translation, rotation and scale. */
typedef struct pose {
    double parts[3][4];
} pose;

static const pose rest = {{{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}}};
static const uint32_t pose_widths[3] = {3, 4, 3};

/* Dividing by the quaternion's norm undoes the rounding of its digits. */
static affine affine_of_pose(const pose *pose)
{
    const double *move = pose->parts[0], *q = pose->parts[1], *scale = pose->parts[2];
    const double norm = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3],
                 twice = norm > 0 ? 2 / norm : 0;
    affine matrix;
    for (int x = 0; x < 3; x++) {
        const int y = (x + 1) % 3, z = (x + 2) % 3;
        matrix.rows[x][x] = (1 - twice * (q[y] * q[y] + q[z] * q[z])) * scale[x];
        matrix.rows[x][y] = twice * (q[x] * q[y] - q[z] * q[3]) * scale[y];
        matrix.rows[x][z] = twice * (q[x] * q[z] + q[y] * q[3]) * scale[z];
        matrix.rows[x][3] = move[x];
    }
    return matrix;
}

static bool local_matrix(const json_t *node, affine *matrix)
{
    static const char *const keys[3] = {"translation", "rotation", "scale"};
    double columns[16] = {0};
    pose pose = rest;
    bool read = json_reals(node, "matrix", columns, 16);
    for (int i = 0; i < 3; i++)
        read = read && json_reals(node, keys[i], pose.parts[i], pose_widths[i]);
    *matrix = affine_of_pose(&pose);
    for (int i = 0; json_object_get(node, "matrix") && i < 12; i++)
        matrix->rows[i % 3][i / 3] = columns[i / 3 * 4 + i % 3];
    return read;
}

static bool count_visits(scene *scene, uint64_t count)
{
    scene->visits += count;
    return scene->visits <= MAX_PLACEMENTS ||
           input_fail(scene->planner.gltf->input,
                      "the scene has more than the limit of %d nodes and instances", MAX_PLACEMENTS);
}

static bool make_room(scene *scene)
{
    if (scene->placement_count < scene->capacity)
        return true;
    scene->capacity = 2 * scene->capacity + 16;
    placement *grown = realloc(scene->placements, scene->capacity * sizeof *grown);
    if (grown)
        scene->placements = grown;
    else
        fail(scene->planner.gltf->input->fault, WHITTLE_NO_MEMORY, "out of memory for a glTF scene");
    return grown != NULL;
}

static bool place(scene *scene, const gltf_mesh *mesh, const affine *world)
{
    const gltf *gltf = scene->planner.gltf;
    double scale = 0, distance = 0;
    for (int i = 0; i < 12; i++) {
        double *largest = i % 4 == 3 ? &distance : &scale;
        *largest = fmax(*largest, fabs(world->rows[i / 4][i % 4]));
    }
    if (!mesh->face_count || scale == 0) /* a scale of zero is how scenes hide a node */
        return true;
    if (!make_room(scene))
        return false;
    scene->far_from_origin = scene->far_from_origin || distance > 4 * scale * mesh->reach;
    scene->placements[scene->placement_count++] =
        (placement){*world, mesh, scene->vertex_count, scene->face_count};
    scene->vertex_count += mesh->vertex_count;
    scene->face_count += mesh->face_count;
    const uint64_t limit = MAX_EXPANSION + gltf->stored_bytes;
    return (scene->vertex_count <= limit && scene->face_count <= limit) ||
           input_fail(gltf->input, "its instances expand past the limit of %" PRIu64 " triangles or vertices",
                      limit);
}

static bool place_instances(scene *scene, const gltf_mesh *mesh, const affine *world, const json_t *semantics)
{
    static const char *const keys[3] = {"TRANSLATION", "ROTATION", "SCALE"};
    enum { STEP = 256 };
    gltf *gltf = scene->planner.gltf;
    accessor parts[3] = {0};
    uint64_t count = 0;
    for (int i = 0; i < 3; i++) {
        if (!json_object_get(semantics, keys[i]))
            continue;
        if (!accessor_open(gltf, semantics, keys[i], &parts[i]))
            return false;
        if (parts[i].width != pose_widths[i] || (count && parts[i].count != count))
            return input_fail(gltf->input, "the instances' %s has a bad type or count", keys[i]);
        count = parts[i].count;
    }
    bool placed = count_visits(scene, count);
    float values[3][4 * STEP];
    for (uint64_t instance = 0; placed && instance < count; instance++) {
        pose pose = rest;
        for (int i = 0; i < 3; i++) {
            if (parts[i].count && instance % STEP == 0 &&
                !accessor_read_reals(gltf, &parts[i], instance,
                                     count - instance < STEP ? count - instance : STEP, values[i]))
                return false;
            for (uint32_t k = 0; parts[i].count && k < parts[i].width; k++)
                pose.parts[i][k] = values[i][instance % STEP * parts[i].width + k];
        }
        const affine local = affine_of_pose(&pose), product = multiply(world, &local);
        placed = place(scene, mesh, &product);
    }
    return placed;
}

static bool place_mesh_of(scene *scene, const json_t *node, const affine *world)
{
    gltf *gltf = scene->planner.gltf;
    const uint64_t index = json_whole(node, "mesh", 0);
    const json_t *described = json_item(gltf->root, "meshes", index);
    if (!described)
        return input_fail(gltf->input, "a node names a mesh that does not exist");
    if (json_object_get(node, "skin"))
        return input_fail(gltf->input, "it has skins, which whittle cannot simplify");
    gltf_mesh *mesh = &scene->meshes[index];
    if (!mesh->primitives && !plan_mesh(&scene->planner, described, mesh))
        return false;
    const json_t *instances = json_object_get(gltf_extension(node, EXTENSION_INSTANCING), "attributes");
    return instances ? place_instances(scene, mesh, world, instances) : place(scene, mesh, world);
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
    if (!local_matrix(node, &local))
        return input_fail(gltf->input, "node %" PRIu64 " has a bad transform", index);
    const affine world = multiply(parent, &local);
    bool placed =
        count_visits(scene, 1) && (!json_object_get(node, "mesh") || place_mesh_of(scene, node, &world));
    for (size_t i = 0; placed && json_item(node, "children", i); i++)
        placed = visit(scene, json_whole_value(json_item(node, "children", i)), &world, depth + 1);
    return placed;
}

/* A file without scenes is taken as all its trees. */
static bool visit_parentless(scene *scene, const affine *origin)
{
    const gltf *gltf = scene->planner.gltf;
    const json_t *nodes = json_object_get(gltf->root, "nodes");
    const size_t count = json_array_size(nodes);
    bool *is_child = ARENA_ZEROED(gltf->arena, bool, count), placed = is_child != NULL;
    for (size_t i = 0; placed && i < count; i++)
        for (size_t k = 0; json_item(json_array_get(nodes, i), "children", k); k++) {
            const uint64_t child = json_whole_value(json_item(json_array_get(nodes, i), "children", k));
            if (child < count)
                is_child[child] = true;
        }
    for (size_t i = 0; placed && i < count; i++)
        placed = is_child[i] || visit(scene, i, origin, 1);
    return placed;
}

bool scene_open(scene *scene, gltf *gltf)
{
    *scene = (struct scene){.meshes = ARENA_ZEROED(gltf->arena, gltf_mesh,
                                                   json_array_size(json_object_get(gltf->root, "meshes")))};
    pose centre = rest;
    if (!planner_open(&scene->planner, gltf))
        return false;
    if (!json_reals(gltf_extension(gltf->root, EXTENSION_RTC), "center", centre.parts[0], 3))
        return input_fail(gltf->input, EXTENSION_RTC " has a bad center");
    if (json_item(gltf->root, "animations", 0))
        team_warn(gltf->source->team, "%s: its animations are left out", gltf->input->path);
    const affine origin = affine_of_pose(&centre);
    if (!json_item(gltf->root, "scenes", 0))
        return visit_parentless(scene, &origin);
    const json_t *chosen = json_item(gltf->root, "scenes", json_whole(gltf->root, "scene", 0));
    bool placed = chosen || input_fail(gltf->input, "its default scene does not exist");
    for (size_t i = 0; placed && json_item(chosen, "nodes", i); i++)
        placed = visit(scene, json_whole_value(json_item(chosen, "nodes", i)), &origin, 1);
    return placed;
}

void scene_close(scene *scene)
{
    planner_close(&scene->planner);
    free(scene->placements);
}
