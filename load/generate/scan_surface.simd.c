#include "load/generate/scan_surface.h"
#include "load/generate/noise.h"

enum { KEY_COVER = KEY_MASK + 1, KEY_FRAY };

/* How far the outline strays from a smooth curve: the lesser of these. */
#define FRAY_SQUARES 3.0f
#define FRAY_METRES 0.15f

/* The origin is the middle of the floor. */
SIMD_INLINE simd3 in_metres(const floor_plan *plan, simd3 place)
{
    place.x -= (float)plan->size[0] / 2;
    place.y -= (float)plan->size[1] / 2;
    return simd3_scale(place, simd_of((float)plan->square));
}

/* Roughly the metres to the nearest edge of what was seen; negative beyond it. */
SIMD_INLINE simd inset(simd3 at, simd form, simd detail)
{
    return simd_min(2.2f - at.z - 0.25f * form - 0.1f * detail, 0.5f * (0.7f - form - 0.15f * detail));
}

static simd_int is_seen(const floor_plan *plan, const noise_source *source, simd3 place)
{
    const simd3 at = in_metres(plan, place);
    const simd form = noise(at, 0.8f, source->keys[KEY_COVER]);
    const float fray = fminf(FRAY_SQUARES * (float)plan->square, FRAY_METRES);
    if (!simd_bits(inset(at, form, simd_of(1)) < 2 * fray)) /* no finer noise could reach this far */
        return ~(simd_int){0};
    const simd frayed = 0.8f * noise(place, 0.25f, source->keys[KEY_FRAY]) +
                        0.2f * random_of(cell_of(place, source->keys[KEY_FRAY]));
    return inset(at, form, noise(at, 3.1f, source->keys[KEY_BUMPS])) > fray * frayed;
}

void SIMD_NAME(scan_surface_cover)(const floor_plan *plan, uint64_t seed, const panel_tile *tile,
                                   uint8_t *seen)
{
    const noise_source source = noise_source_of(seed, (float)(1 / plan->square));
    for (int32_t v = 0; v <= tile->height; v++)
        for (int32_t u = 0; u <= tile->width; u += SIMD_WIDTH) {
            simd place[3];
            for (int axis = 0; axis < 3; axis++)
                place[axis] = simd_of((float)tile->origin[axis]);
            place[tile->panel->u] += __builtin_convertvector(LANE_NUMBERS + u, simd);
            place[tile->panel->v] += (float)v;
            const unsigned bits = simd_bits(is_seen(plan, &source, (simd3){place[0], place[1], place[2]}));
            for (int32_t lane = 0; lane < SIMD_WIDTH && u + lane <= tile->width; lane++)
                *seen++ = bits >> lane & 1;
        }
}

void SIMD_NAME(scan_surface_place)(const floor_plan *plan, uint64_t seed, vertex *vertices, uint32_t count)
{
    const noise_source source = noise_source_of(seed, (float)(1 / plan->square));
    for (uint32_t first = 0; first < count; first += SIMD_WIDTH) {
        const simd3 at = in_metres(plan, load_positions(vertices + first, count - first));
        const simd drift = noise(at, 0.45f, source.keys[KEY_FORM]);
        const simd rough = 0.01f + 0.04f * ramp(drift, 0, 0.6f);
        /* A shift along the diagonal moves floors and walls alike, and needs no normal at their creases.
         * Its slopes must add up to well under 1 over any number of octaves, or faces would fold. */
        const simd shift = 0.03f * drift + rough * roughness(&source, at, 2.5f, 0.7f);
        store_positions(vertices + first, count - first, simd3_add(at, (simd3){shift, shift, shift}));
    }
}
