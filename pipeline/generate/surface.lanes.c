#include "pipeline/generate/surface.h"
#include "pipeline/generate/noise.h"

/* Of a square's side. Below a quarter, every square stays convex, so either diagonal is sound. */
#define JITTER 0.2f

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
    const lanes radius = 1 + form + rough * roughness(recipe, aside, 5, 1);
    return (lanes3){1.3f * radius * ray.x, radius * ray.y, 0.9f * radius * ray.z};
}

/* Lakes that are exactly level, then terraces with cliffs between them, and rough hills above. */
static lanes3 terrain(const recipe *recipe, lanes3 in_box)
{
    const lanes3 at = {in_box.x + 2.3f, in_box.y + 4.9f, lanes_of(0.5f)};
    const lanes rough = roughness(recipe, at, 4, 1);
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
    const recipe recipe = recipe_of(seed, (float)lattice->size[0] / 2);
    for (uint32_t first = 0; first < count; first += LANES) {
        const lanes3 place = load_positions(vertices + first, count - first);
        const word_lanes cell = cell_of(place, 0);
        const lanes3 at = {jittered(place.x, lattice->size[0], cell + recipe.keys[KEY_JITTER]),
                           jittered(place.y, lattice->size[1], cell + recipe.keys[KEY_JITTER + 1]),
                           jittered(place.z, lattice->size[2], cell + recipe.keys[KEY_JITTER + 2])};
        store_positions(vertices + first, count - first, (lattice->closed ? body : terrain)(&recipe, at));
    }
}
