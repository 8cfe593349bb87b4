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

void affine_apply(const affine *matrix, const double point[3], double placed[3])
{
    const double copy[3] = {point[0], point[1], point[2]};
    for (int axis = 0; axis < 3; axis++)
        placed[axis] = dot3(matrix->rows[axis], copy) + matrix->rows[axis][3];
}

bool affine_invert(const affine *matrix, affine *inverse)
{
    double cofactors[3][3], squares = 0;
    for (int row = 0; row < 3; row++) {
        cross3(matrix->rows[(row + 1) % 3], matrix->rows[(row + 2) % 3], cofactors[row]);
        squares += dot3(matrix->rows[row], matrix->rows[row]);
    }
    const double determinant = dot3(matrix->rows[0], cofactors[0]),
                 shift[3] = {matrix->rows[0][3], matrix->rows[1][3], matrix->rows[2][3]};
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            inverse->rows[row][column] = cofactors[column][row] / determinant;
        inverse->rows[row][3] = 0 - dot3(inverse->rows[row], shift);
    }
    return fabs(determinant) > 1e-7 * squares * sqrt(squares) && squares > 1e-60;
}

/* Squaring the Gram matrix again and again leaves only its largest eigenvalue's part. */
double affine_stretch(const affine *matrix)
{
    enum { SQUARINGS = 20 };
    double gram[3][3], power[3][3], next[3][3];
    for (int i = 0; i < 9; i++)
        next[i / 3][i % 3] = gram[i / 3][i % 3] = dot3(matrix->rows[i / 3], matrix->rows[i % 3]);
    double largest = 0;
    for (int step = 0; step < SQUARINGS; step++) {
        const double trace = next[0][0] + next[1][1] + next[2][2], last = largest;
        if (!(trace > 0))
            return 0;
        for (int i = 0; i < 9; i++)
            power[i / 3][i % 3] = next[i / 3][i % 3] / trace;
        largest = dot3(gram[0], power[0]) + dot3(gram[1], power[1]) + dot3(gram[2], power[2]);
        if (largest <= last * (1 + 1e-11))
            break;
        for (int i = 0; i < 9; i++)
            next[i / 3][i % 3] = dot3(power[i / 3], power[i % 3]);
    }
    return sqrt(largest);
}

static void place_vector(const affine *matrix, attribute_word words[3], bool is_unit)
{
    const double given[3] = {words[0].real, words[1].real, words[2].real};
    double placed[3];
    for (int axis = 0; axis < 3; axis++)
        placed[axis] = dot3(matrix->rows[axis], given);
    if (is_unit)
        normalize3(placed);
    for (int axis = 0; axis < 3; axis++)
        words[axis].real = (float)placed[axis];
}

void affine_place_vectors(const affine *matrix, const layout *layout, attribute_word *rows, size_t count)
{
    double unused[3][3];
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        const bool is_tangent = at->kind == ATTRIBUTE_TANGENT;
        if (!is_tangent && at->kind != ATTRIBUTE_MOTION)
            continue;
        const bool changes_sign = is_tangent && affine_for_normals(matrix, unused);
        for (size_t v = 0; v < count; v++) {
            attribute_word *words = rows + v * layout->width + at->offset;
            for (uint32_t first = 0; first + 3 <= at->width; first += 3)
                place_vector(matrix, words + first, is_tangent);
            if (changes_sign)
                words[3].real = -words[3].real;
        }
    }
}

void affine_place_normals(const affine *matrix, float *normals, size_t stride, size_t count)
{
    double m[3][3];
    affine_for_normals(matrix, m);
    for (float *normal = normals; normal < normals + stride * count; normal += stride) {
        double turned[3];
        for (int axis = 0; axis < 3; axis++)
            turned[axis] = m[axis][0] * normal[0] + m[axis][1] * normal[1] + m[axis][2] * normal[2];
        const double length = sqrt(dot3(turned, turned)), scale = length > 0 ? 1 / length : 0;
        for (int axis = 0; axis < 3; axis++)
            normal[axis] = (float)(turned[axis] * scale);
    }
}

void affine_place_directions(const affine *matrix, const layout *layout, attribute_word *rows, size_t count)
{
    affine_place_vectors(matrix, layout, rows, count);
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (at->kind == ATTRIBUTE_NORMAL)
            affine_place_normals(matrix, &rows[at->offset].real, layout->width, count);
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
