#include "io/gltf/affine.h"
#include "io/json.h"
#include "measure/geometry.h"

bool affine_is_identity(const affine *matrix)
{
    bool same = true;
    for (int i = 0; i < 12; i++)
        same = same && matrix->rows[i / 4][i % 4] == IDENTITY.rows[i / 4][i % 4];
    return same;
}

bool affine_for_normals(const affine *matrix, double normals[3][3])
{
    const double(*m)[4] = matrix->rows;
    for (int row = 0; row < 3; row++)
        cross3(m[(row + 1) % 3], m[(row + 2) % 3], normals[row]);
    const bool mirrors = dot3(m[0], normals[0]) < 0;
    for (int i = 0; mirrors && i < 9; i++)
        normals[i / 3][i % 3] *= -1;
    return mirrors;
}

affine affine_multiply(const affine *outer, const affine *inner)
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

/* Dividing by the quaternion's norm undoes the rounding of its digits. */
affine affine_of_pose(const pose *pose)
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

bool affine_of_node(const json_t *node, affine *matrix)
{
    static const char *const keys[3] = {"translation", "rotation", "scale"};
    double columns[16] = {0};
    pose pose = NO_MOVE;
    bool read = json_reals(node, "matrix", columns, 16);
    for (int i = 0; i < 3; i++)
        read = read && json_reals(node, keys[i], pose.parts[i], POSE_WIDTHS[i]);
    *matrix = affine_of_pose(&pose);
    for (int i = 0; json_object_get(node, "matrix") && i < 12; i++)
        matrix->rows[i % 3][i / 3] = columns[i / 3 * 4 + i % 3];
    return read;
}
