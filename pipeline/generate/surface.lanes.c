#include "pipeline/generate/surface.h"
#include "mesh/hash.h"
#include "mesh/lanes.h"

typedef uint32_t word_lanes __attribute__((vector_size(32)));

/* Of a square's side. Below a quarter, every square stays convex, so either diagonal is sound. */
#define JITTER 0.2f
/* The finest wave spans at least this many squares. */
#define FINEST_WAVE 2.5f

/* Unrelated noises, from one seed. */
enum { KEY_JITTER = 0, KEY_FORM = 3, KEY_BUMPS, KEY_MASK, KEY_OCTAVES = 8, KEYS = 32 };

typedef struct recipe {
    uint32_t keys[KEYS];
    float top_frequency; /* in waves per unit */
} recipe;

/* From -1 to 1. */
LANES_INLINE lanes random_of(word_lanes value)
{
    value = (value ^ value >> 15) * 0x2c1b3c6du;
    value = (value ^ value >> 13) * 0x297a2d39u;
    return __builtin_convertvector((int_lanes)value, lanes) * 0x1p-31f;
}

LANES_INLINE lanes blend(lanes from, lanes to, lanes weight)
{
    return from + (to - from) * weight;
}

/* Rises smoothly from 0 to 1 as `t` does. */
LANES_INLINE lanes ease(lanes t)
{
    return t * t * t * (t * (t * 6 - 15) + 10);
}

LANES_INLINE lanes ramp(lanes value, float from, float to)
{
    return ease(lanes_min(lanes_max((value - from) / (to - from), lanes_of(0)), lanes_of(1)));
}

LANES_INLINE int_lanes floor_of(lanes value)
{
    const int_lanes whole = __builtin_convertvector(value, int_lanes);
    return whole + (__builtin_convertvector(whole, lanes) > value);
}

LANES_INLINE lanes fraction_of(lanes value)
{
    return value - __builtin_convertvector(floor_of(value), lanes);
}

#define STEP_X 0x9e3779b1u
#define STEP_Y 0x85ebca77u
#define STEP_Z 0xc2b2ae3du

LANES_INLINE word_lanes cell_of(lanes3 at, uint32_t key)
{
    return (word_lanes)floor_of(at.x) * STEP_X + (word_lanes)floor_of(at.y) * STEP_Y +
           (word_lanes)floor_of(at.z) * STEP_Z + key;
}

LANES_INLINE lanes noise_in_plane(word_lanes cell, lanes x, lanes y)
{
    return blend(blend(random_of(cell), random_of(cell + STEP_X), x),
                 blend(random_of(cell + STEP_Y), random_of(cell + STEP_Y + STEP_X), x), y);
}

/* A rotation that lines up with no axis, to hide the noise's own grid. */
LANES_INLINE lanes3 turned(lanes3 at)
{
    return (lanes3){(2 * at.x + 3 * at.y + 6 * at.z) * (1.0f / 7),
                    (3 * at.x - 6 * at.y + 2 * at.z) * (1.0f / 7),
                    (6 * at.x + 2 * at.y - 3 * at.z) * (1.0f / 7)};
}

/* Value noise, from -1 to 1. */
static lanes noise(lanes3 at, float frequency, uint32_t key)
{
    at = lanes3_scale(turned(at), lanes_of(frequency));
    const word_lanes cell = cell_of(at, key);
    const lanes x = ease(fraction_of(at.x)), y = ease(fraction_of(at.y)), z = ease(fraction_of(at.z));
    return blend(noise_in_plane(cell, x, y), noise_in_plane(cell + STEP_Z, x, y), z);
}

/* Octaves down to the lattice's resolution, each as steep as the last. Folding them makes ridges. */
static lanes roughness(const recipe *recipe, lanes3 at, float frequency)
{
    lanes sum = lanes_of(0);
    for (int key = KEY_OCTAVES; key < KEYS && frequency <= recipe->top_frequency; key++) {
        const lanes wave = noise(at, frequency, recipe->keys[key]);
        sum += (0.35f - lanes_sqrt(wave * wave + 0.01f)) / frequency;
        at = turned((lanes3){at.y, at.z, at.x});
        frequency *= 2.1f;
    }
    return sum;
}

LANES_INLINE lanes3 unit(lanes3 at)
{
    return lanes3_scale(at, 1 / lanes_sqrt(at.x * at.x + at.y * at.y + at.z * at.z));
}

/* Close to tan(t pi / 4), which spreads a cube's points evenly over the sphere. */
LANES_INLINE lanes spread(lanes t)
{
    return t * (0.75f + 0.25f * t * t);
}

/* Every ray from the centre meets the body once, so it never cuts itself. */
static lanes3 body(const recipe *recipe, lanes3 in_box)
{
    lanes3 ray = unit((lanes3){spread(in_box.x), spread(in_box.y), spread(in_box.z)});
    ray = unit((lanes3){ray.x + 0.3f, ray.y - 0.25f, ray.z + 0.2f}); /* denser toward one side */
    const lanes3 aside = {ray.x + 3.3f, ray.y + 1.7f, ray.z + 5.1f}; /* noise is flat at the origin */
    const lanes form = 0.3f * noise(aside, 1.6f, recipe->keys[KEY_FORM]) +
                       0.11f * noise(aside, 3.7f, recipe->keys[KEY_BUMPS]);
    const lanes rough = 0.04f + 0.4f * ramp(noise(aside, 1.9f, recipe->keys[KEY_MASK]), -0.35f, 0.35f);
    const lanes radius = 1 + form + rough * roughness(recipe, aside, 5);
    return (lanes3){1.3f * radius * ray.x, radius * ray.y, 0.9f * radius * ray.z};
}

/* Lakes that are exactly level, then terraces with cliffs between them, and rough hills above. */
static lanes3 terrain(const recipe *recipe, lanes3 in_box)
{
    const lanes3 at = {in_box.x + 2.3f, in_box.y + 4.9f, lanes_of(0.5f)};
    const lanes rough = roughness(recipe, at, 4);
    const lanes land = 0.3f * noise(at, 1.7f, recipe->keys[KEY_FORM]) + 0.45f * (in_box.x + in_box.y) / 2 +
                       0.15f * noise(at, 4.1f, recipe->keys[KEY_BUMPS]) + 0.2f * rough;
    const lanes cliffs = 0.05f * ramp(land, -0.05f, -0.03f) + 0.08f * ramp(land, 0.12f, 0.135f);
    const lanes hills = ramp(land, 0.15f, 0.5f) * (0.12f + 0.5f * rough);
    const lanes shore = 0.15f * lanes_max(land + 0.2f, lanes_of(0));
    return (lanes3){in_box.x, in_box.y, shore + cliffs + hills};
}

/* From -1 to 1 along one axis. A point on the box's side stays on it. */
static lanes jittered(lanes place, int32_t size, word_lanes cell)
{
    const float end = (float)(size ? size : 1);
    const lanes shift = lanes_keep((place > 0) & (place < end), JITTER * random_of(cell));
    return (2 * (place + shift) - end) / end;
}

void LANES_NAME(surface_place)(const lattice *lattice, uint64_t seed, vertex *vertices, uint32_t count)
{
    recipe recipe = {.top_frequency = (float)lattice->size[0] / 2 / FINEST_WAVE};
    for (uint64_t key = 0; key < KEYS; key++)
        recipe.keys[key] = (uint32_t)hash_mix(hash_mix(seed) + key + 1);
    for (uint32_t first = 0; first < count; first += LANES) {
        const uint32_t used = count - first < LANES ? count - first : LANES;
        lanes at[3] = {{0}, {0}, {0}};
        for (uint32_t lane = 0; lane < used; lane++)
            for (int axis = 0; axis < 3; axis++)
                at[axis][lane] = (float)vertices[first + lane].position[axis];
        const word_lanes cell = cell_of((lanes3){at[0], at[1], at[2]}, 0);
        for (int axis = 0; axis < 3; axis++)
            at[axis] = jittered(at[axis], lattice->size[axis], cell + recipe.keys[KEY_JITTER + axis]);
        const lanes3 placed = (lattice->closed ? body : terrain)(&recipe, (lanes3){at[0], at[1], at[2]});
        for (uint32_t lane = 0; lane < used; lane++) {
            vertices[first + lane].position[0] = placed.x[lane];
            vertices[first + lane].position[1] = placed.y[lane];
            vertices[first + lane].position[2] = placed.z[lane];
        }
    }
}
