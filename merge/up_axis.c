#include "merge/up_axis.h"
#include "store/driver.h"

typedef struct turn {
    int from[3];
    float sign[3];
} turn;

/* The shortest turns. The half turn is about X, which rights the scans of cameras whose Y points down. */
static const turn turns[] = {
    [WHITTLE_UP_X] = {{1, 0, 2}, {-1, 1, 1}},        [WHITTLE_UP_MINUS_X] = {{1, 0, 2}, {1, -1, 1}},
    [WHITTLE_UP_Z] = {{0, 2, 1}, {1, 1, -1}},        [WHITTLE_UP_MINUS_Z] = {{0, 2, 1}, {1, -1, 1}},
    [WHITTLE_UP_MINUS_Y] = {{0, 1, 2}, {1, -1, -1}},
};

static void turn_directions(mesh *chunk, const attribute *direction, const turn *turn)
{
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        attribute_word *words = mesh_row(chunk, v) + direction->offset;
        const float old[3] = {words[0].real, words[1].real, words[2].real};
        for (int axis = 0; axis < 3; axis++)
            words[axis].real = turn->sign[axis] * old[turn->from[axis]];
    }
}

static void turn_chunk(work_unit *unit, void *context)
{
    const turn *turn = &turns[*(const whittle_up *)context];
    mesh *chunk = &unit->mesh;
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        const vertex old = chunk->vertices[v];
        for (int axis = 0; axis < 3; axis++)
            chunk->vertices[v].position[axis] = turn->sign[axis] * old.position[turn->from[axis]];
    }
    const layout *layout = chunk->layout;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (at->kind == ATTRIBUTE_NORMAL || at->kind == ATTRIBUTE_TANGENT)
            turn_directions(chunk, at, turn);
}

affine turn_as_matrix(whittle_up up)
{
    affine matrix = {0};
    for (int axis = 0; axis < 3; axis++)
        matrix.rows[axis][turns[up].from[axis]] = turns[up].sign[axis];
    return up == WHITTLE_UP_UNKNOWN || up == WHITTLE_UP_Y ? IDENTITY : matrix;
}

whittle_status turn_to_y_up(distributed_mesh *mesh, whittle_up up)
{
    if (up == WHITTLE_UP_UNKNOWN || up == WHITTLE_UP_Y)
        return mesh->task->error.status;
    return map_clusters(mesh, &(cluster_map){turn_chunk, &up, CHUNK_CONSUME, .result = mesh});
}
