/* Seeded value noise in space, for *.simd.c files. */
#pragma once
#include "mesh/hash.h"
#include "mesh/mesh.h"
#include "mesh/simd.h"

typedef uint32_t simd_word __attribute__((vector_size(32)));

/* The finest wave spans at least this many squares. */
#define FINEST_WAVE 2.5f

/* Unrelated noises, from one seed. */
enum { KEY_JITTER = 0, KEY_FORM = 3, KEY_BUMPS, KEY_MASK, KEY_OCTAVES = 8, KEYS = 32 };

typedef struct noise_source {
    uint32_t keys[KEYS];
    float top_frequency; /* in waves per unit */
} noise_source;

static inline noise_source noise_source_of(uint64_t seed, float squares_per_unit)
{
    noise_source source = {.top_frequency = squares_per_unit / FINEST_WAVE};
    for (uint64_t key = 0; key < KEYS; key++)
        source.keys[key] = (uint32_t)hash_mix(hash_mix(seed) + key + 1);
    return source;
}

/* From -1 to 1. */
SIMD_INLINE simd random_of(simd_word value)
{
    value = (value ^ value >> 15) * 0x2c1b3c6du;
    value = (value ^ value >> 13) * 0x297a2d39u;
    return __builtin_convertvector((simd_int)value, simd) * 0x1p-31f;
}

SIMD_INLINE simd blend(simd from, simd to, simd weight)
{
    return from + (to - from) * weight;
}

/* Rises smoothly from 0 to 1 as `t` does. */
SIMD_INLINE simd ease(simd t)
{
    return t * t * t * (t * (t * 6 - 15) + 10);
}

SIMD_INLINE simd ramp(simd value, float from, float to)
{
    return ease(simd_min(simd_max((value - from) / (to - from), simd_of(0)), simd_of(1)));
}

SIMD_INLINE simd_int floor_of(simd value)
{
    const simd_int whole = __builtin_convertvector(value, simd_int);
    return whole + (__builtin_convertvector(whole, simd) > value);
}

SIMD_INLINE simd fraction_of(simd value)
{
    return value - __builtin_convertvector(floor_of(value), simd);
}

#define STEP_X 0x9e3779b1u
#define STEP_Y 0x85ebca77u
#define STEP_Z 0xc2b2ae3du

SIMD_INLINE simd_word cell_of(simd3 at, uint32_t key)
{
    return (simd_word)floor_of(at.x) * STEP_X + (simd_word)floor_of(at.y) * STEP_Y +
           (simd_word)floor_of(at.z) * STEP_Z + key;
}

SIMD_INLINE simd noise_in_plane(simd_word cell, simd x, simd y)
{
    return blend(blend(random_of(cell), random_of(cell + STEP_X), x),
                 blend(random_of(cell + STEP_Y), random_of(cell + STEP_Y + STEP_X), x), y);
}

/* A rotation that lines up with no axis, to hide the noise's own grid. */
SIMD_INLINE simd3 turned(simd3 at)
{
    return (simd3){(2 * at.x + 3 * at.y + 6 * at.z) * (1.0f / 7),
                   (3 * at.x - 6 * at.y + 2 * at.z) * (1.0f / 7),
                   (6 * at.x + 2 * at.y - 3 * at.z) * (1.0f / 7)};
}

/* Value noise, from -1 to 1. */
static inline simd noise(simd3 at, float frequency, uint32_t key)
{
    at = simd3_scale(turned(at), simd_of(frequency));
    const simd_word cell = cell_of(at, key);
    const simd x = ease(fraction_of(at.x)), y = ease(fraction_of(at.y)), z = ease(fraction_of(at.z));
    return blend(noise_in_plane(cell, x, y), noise_in_plane(cell + STEP_Z, x, y), z);
}

/* Octaves down to the lattice's resolution, each `falloff` times as steep as the last. Folding them makes
 * ridges. */
static inline simd roughness(const noise_source *source, simd3 at, float frequency, float falloff)
{
    simd sum = simd_of(0);
    float slope = 1;
    for (int key = KEY_OCTAVES; key < KEYS && frequency <= source->top_frequency; key++) {
        const simd wave = noise(at, frequency, source->keys[key]);
        sum += slope * (0.35f - simd_sqrt(wave * wave + 0.01f)) / frequency;
        at = turned((simd3){at.y, at.z, at.x});
        frequency *= 2.1f;
        slope *= falloff;
    }
    return sum;
}

/* The positions of the first SIMD_WIDTH of `count` vertices, or of all if there are fewer. */
SIMD_INLINE simd3 load_positions(const vertex *vertices, uint32_t count)
{
    simd3 at = {{0}, {0}, {0}};
    for (uint32_t lane = 0; lane < SIMD_WIDTH && lane < count; lane++) {
        at.x[lane] = (float)vertices[lane].position[0];
        at.y[lane] = (float)vertices[lane].position[1];
        at.z[lane] = (float)vertices[lane].position[2];
    }
    return at;
}

SIMD_INLINE void store_positions(vertex *vertices, uint32_t count, simd3 at)
{
    for (uint32_t lane = 0; lane < SIMD_WIDTH && lane < count; lane++) {
        vertices[lane].position[0] = at.x[lane];
        vertices[lane].position[1] = at.y[lane];
        vertices[lane].position[2] = at.z[lane];
    }
}
