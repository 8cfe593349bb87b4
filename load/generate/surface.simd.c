#include "load/generate/surface.h"
#include "load/generate/noise.h"

/* Of a square's side. Below a quarter, every square stays convex, so either diagonal is valid. */
#define JITTER 0.2f

SIMD_INLINE simd3 unit(simd3 at)
{
    return simd3_scale(at, 1 / simd_sqrt(at.x * at.x + at.y * at.y + at.z * at.z));
}

/* Close to tan(t pi / 4), which spreads a cube's points evenly over the sphere. */
SIMD_INLINE simd spread(simd t)
{
    return t * (0.75f + 0.25f * t * t);
}

/* Every ray from the centre meets the body once, so it never cuts itself. */
static simd3 body(const noise_source *source, simd3 in_box)
{
    simd3 ray = unit((simd3){spread(in_box.x), spread(in_box.y), spread(in_box.z)});
    ray = unit((simd3){ray.x + 0.3f, ray.y - 0.25f, ray.z + 0.2f}); /* denser toward one side */
    const simd3 aside = {ray.x + 3.3f, ray.y + 1.7f, ray.z + 5.1f}; /* noise is flat at the origin */
    const simd form = 0.3f * noise(aside, 1.6f, source->keys[KEY_FORM]) +
                      0.11f * noise(aside, 3.7f, source->keys[KEY_BUMPS]);
    const simd rough = 0.04f + 0.4f * ramp(noise(aside, 1.9f, source->keys[KEY_MASK]), -0.35f, 0.35f);
    const simd radius = 1 + form + rough * roughness(source, aside, 5, 1);
    return (simd3){1.3f * radius * ray.x, radius * ray.y, 0.9f * radius * ray.z};
}

/* Lakes that are exactly level, then terraces with cliffs between them, and rough hills above. */
static simd3 terrain(const noise_source *source, simd3 in_box)
{
    const simd3 at = {in_box.x + 2.3f, in_box.y + 4.9f, simd_of(0.5f)};
    const simd rough = roughness(source, at, 4, 1);
    const simd land = 0.3f * noise(at, 1.7f, source->keys[KEY_FORM]) + 0.45f * (in_box.x + in_box.y) / 2 +
                      0.15f * noise(at, 4.1f, source->keys[KEY_BUMPS]) + 0.2f * rough;
    const simd cliffs = 0.05f * ramp(land, -0.05f, -0.03f) + 0.08f * ramp(land, 0.12f, 0.135f);
    const simd hills = ramp(land, 0.15f, 0.5f) * (0.12f + 0.5f * rough);
    const simd shore = 0.15f * simd_max(land + 0.2f, simd_of(0));
    return (simd3){in_box.x, in_box.y, shore + cliffs + hills};
}

/* From -1 to 1 along one axis. A point on the box's side stays on it. */
static simd jittered(simd place, int32_t size, simd_word cell)
{
    const float end = (float)(size ? size : 1);
    const simd shift = simd_keep((place > 0) & (place < end), JITTER * random_of(cell));
    return (2 * (place + shift) - end) / end;
}

void SIMD_NAME(surface_place)(const lattice *lattice, uint64_t seed, vertex *vertices, uint32_t count)
{
    const noise_source source = noise_source_of(seed, (float)lattice->size[0] / 2);
    for (uint32_t first = 0; first < count; first += SIMD_WIDTH) {
        const simd3 place = load_positions(vertices + first, count - first);
        const simd_word cell = cell_of(place, 0);
        const simd3 at = {jittered(place.x, lattice->size[0], cell + source.keys[KEY_JITTER]),
                          jittered(place.y, lattice->size[1], cell + source.keys[KEY_JITTER + 1]),
                          jittered(place.z, lattice->size[2], cell + source.keys[KEY_JITTER + 2])};
        store_positions(vertices + first, count - first, (lattice->closed ? body : terrain)(&source, at));
    }
}
