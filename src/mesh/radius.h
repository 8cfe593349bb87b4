/* A vertex's VERTEX_RADIUS as a length in model units. It is a small float: four steps to a doubling, with 2
 * to the power `unit_exponent` at 160. */
#pragma once
#include "mesh/mesh.h"
#include <math.h>

enum { RADIUS_CODES = 256, RADIUS_OF_UNIT = 160 };

static inline uint8_t radius_code(const vertex *vertex)
{
    return (uint8_t)(vertex->tag >> VERTEX_RADIUS_SHIFT);
}

static inline void set_radius_code(vertex *vertex, uint8_t code)
{
    vertex->tag = (vertex->tag & ~VERTEX_RADIUS) | (uint64_t)code << VERTEX_RADIUS_SHIFT;
}

static inline void raise_radius_code(vertex *vertex, uint8_t code)
{
    set_radius_code(vertex, code > radius_code(vertex) ? code : radius_code(vertex));
}

/* The highest code stands for any length. */
static inline double radius_of_code(int code, int unit_exponent)
{
    return code == RADIUS_CODES - 1 ? INFINITY
           : code > 1 ? ldexp(4 + code % 4, (code - RADIUS_OF_UNIT + 256) / 4 - 66 + unit_exponent)
                      : 0;
}

/* Rounds up. The length is in units of 2 to the power `unit_exponent + exponent`. Code 1 is for no length at
 * all, and 0 is left for vertices that nothing has measured. */
static inline uint8_t code_of_radius(float length, int exponent)
{
    enum { DROPPED_BITS = 21, FLOAT_BIAS = 127 };
    const uint32_t bits = (attribute_word){.real = length}.label + (1u << DROPPED_BITS) - 1;
    const int code = (int)(bits >> DROPPED_BITS) + 4 * (exponent - FLOAT_BIAS) + RADIUS_OF_UNIT;
    return length == 0 ? 1 : code < 2 ? 2 : code < RADIUS_CODES ? (uint8_t)code : RADIUS_CODES - 1;
}

/* For an error that no step has measured face by face: gives the mesh's to each vertex that has no radius, or
 * if `to_all`, to every one. */
static inline void spread_error(mesh *mesh, int unit_exponent, bool to_all)
{
    int exponent;
    const float fraction = (float)(frexp(mesh->error, &exponent) * (1 + 0x1p-23));
    const uint8_t code = code_of_radius(fraction, exponent - unit_exponent);
    for (vertex *at = mesh->vertices; at < mesh->vertices + mesh->vertex_count; at++)
        if (to_all || !radius_code(at))
            set_radius_code(at, code);
}
