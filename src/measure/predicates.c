/* A floating-point filter decides nearly all cases, with the bounds of Shewchuk, "Adaptive precision
 * floating-point arithmetic and fast robust geometric predicates", 1997. The rest are summed in one long
 * integer, after Kulisch, "Computer arithmetic and validity", 2008: unlike expansions, that cannot underflow.
 */
#include "measure/predicates.h"
#include <math.h>
#include <stdint.h>
#include <string.h>

/* Above what underflow can take from a product. */
#define UNDERFLOW_ERROR 0x1p-1020

enum { DIGIT_BITS = 32, PRODUCT_DIGITS = 6, MOST_PRODUCTS = 24, SUM_DIGITS = 3 * 2047 / DIGIT_BITS + 8 };

/* A product of three doubles, as an integer times a power of two. */
typedef struct product {
    uint32_t digits[PRODUCT_DIGITS];
    int exponent, sign;
} product;

typedef struct exact_sum {
    product products[MOST_PRODUCTS];
    int count;
} exact_sum;

/* The lowest `length` digits are all that the product has so far. */
static void multiply(product *by, int length, double factor)
{
    uint64_t bits;
    memcpy(&bits, &factor, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff);
    const uint64_t mantissa = bits % ((uint64_t)1 << 52) | (uint64_t)(exponent > 0) << 52;
    uint32_t digits[PRODUCT_DIGITS + 1] = {0};
    for (int half = 0; half < 2; half++) {
        uint64_t carry = 0;
        for (int i = 0; i < length; i++, carry >>= DIGIT_BITS) {
            carry += (uint64_t)by->digits[i] * (uint32_t)(mantissa >> DIGIT_BITS * half) + digits[i + half];
            digits[i + half] = (uint32_t)carry;
        }
        digits[length + half] = (uint32_t)carry;
    }
    memcpy(by->digits, digits, sizeof by->digits);
    by->exponent += exponent + !exponent;
    by->sign *= factor < 0 ? -1 : 1;
}

static void add_product(exact_sum *sum, double x, double y, double z)
{
    if (x == 0 || y == 0 || z == 0)
        return;
    product *made = &sum->products[sum->count++];
    *made = (product){{1}, 0, 1};
    multiply(made, 1, x);
    multiply(made, 2, y);
    multiply(made, 4, z);
}

static int sign_of_sum(const exact_sum *sum)
{
    int least = SUM_DIGITS * DIGIT_BITS, most = 0;
    for (const product *at = sum->products; at < sum->products + sum->count; at++) {
        least = at->exponent < least ? at->exponent : least;
        most = at->exponent > most ? at->exponent : most;
    }
    if (most < least)
        return 0;
    const int length = (most - least) / DIGIT_BITS + PRODUCT_DIGITS + 1;
    int64_t digits[SUM_DIGITS]; /* each has room for its carries */
    memset(digits, 0, (size_t)length * sizeof *digits);
    for (const product *at = sum->products; at < sum->products + sum->count; at++) {
        int64_t *to = digits + (at->exponent - least) / DIGIT_BITS;
        for (int i = 0; i < PRODUCT_DIGITS; i++) {
            const uint64_t shifted = (uint64_t)at->digits[i] << (at->exponent - least) % DIGIT_BITS;
            to[i] += at->sign * (int64_t)(uint32_t)shifted;
            to[i + 1] += at->sign * (int64_t)(shifted >> DIGIT_BITS);
        }
    }
    int64_t carry = 0;
    bool has_remainder = false;
    for (int i = 0; i < length; i++) {
        carry += digits[i];
        has_remainder |= (uint32_t)carry != 0;
        carry = (carry - (uint32_t)carry) / ((int64_t)1 << DIGIT_BITS);
    }
    return carry < 0 ? -1 : carry > 0 || has_remainder;
}

/* Adds `factor` times the component along `axis` of the cross product. */
static void add_minor(exact_sum *sum, double factor, const double a[3], const double b[3], int axis)
{
    const int x = (axis + 1) % 3, y = (axis + 2) % 3;
    add_product(sum, factor, a[x], b[y]);
    add_product(sum, -factor, a[y], b[x]);
}

/* The same, of the triangle's normal. */
static void add_normal(exact_sum *sum, double factor, const double *const corners[3], int axis)
{
    for (int corner = 0; corner < 3; corner++)
        add_minor(sum, factor, corners[corner], corners[(corner + 1) % 3], axis);
}

static int exact_orient3d(const double a[3], const double b[3], const double c[3], const double d[3])
{
    /* These are the usual zeroes: a shared corner, and a plane across an axis. */
    bool is_flat = same_position(a, b) || same_position(a, c) || same_position(a, d) || same_position(b, c) ||
                   same_position(b, d) || same_position(c, d);
    for (int axis = 0; axis < 3; axis++)
        is_flat |= a[axis] == b[axis] && a[axis] == c[axis] && a[axis] == d[axis];
    exact_sum sum;
    sum.count = 0;
    for (int axis = 0; axis < 3 && !is_flat; axis++) {
        add_normal(&sum, d[axis], (const double *[]){a, b, c}, axis);
        add_minor(&sum, -a[axis], b, c, axis);
    }
    return sign_of_sum(&sum);
}

int orient3d(const double a[3], const double b[3], const double c[3], const double d[3])
{
    double determinant = 0, doubt = UNDERFLOW_ERROR;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        const int x = (axis + 1) % 3, y = (axis + 2) % 3;
        const double left = (b[x] - a[x]) * (c[y] - a[y]), right = (b[y] - a[y]) * (c[x] - a[x]),
                     height = d[axis] - a[axis];
        determinant += height * (left - right);
        doubt += fabs(height) * (0x1p-50 * (fabs(left) + fabs(right)) + UNDERFLOW_ERROR);
    }
    /* Overflow in the determinant alone would leave a finite doubt. */
    if (fabs(determinant) > doubt && fabs(determinant) < INFINITY)
        return determinant > 0 ? 1 : -1;
    return exact_orient3d(a, b, c, d);
}

int orient2d(const double a[3], const double b[3], const double c[3], int axis)
{
    const int x = (axis + 1) % 3, y = (axis + 2) % 3;
    const double left = (b[x] - a[x]) * (c[y] - a[y]), right = (b[y] - a[y]) * (c[x] - a[x]);
    if (fabs(left - right) > 0x1p-51 * (fabs(left) + fabs(right)) + UNDERFLOW_ERROR)
        return left > right ? 1 : -1;
    if (((b[x] == a[x] || c[y] == a[y]) && (b[y] == a[y] || c[x] == a[x])) || same_position(b, c))
        return 0;
    exact_sum sum;
    sum.count = 0;
    add_normal(&sum, 1, (const double *[]){a, b, c}, axis);
    return sign_of_sum(&sum);
}
