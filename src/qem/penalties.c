#include "qem/penalties.h"
#include "mesh/hash.h"

enum { MOST_PROBES = 32 }; /* chosen; after so many, an entry is overwritten */

/* A face has up to three edges of its own. */
static size_t table_size(size_t faces)
{
    return hash_table_size(faces + faces / 2 + 16);
}

void penalties_open(penalties *penalties, uint32_t most_faces, arena *arena)
{
    penalties->known.entries = ARENA_NEW(arena, uint32_t, table_size(most_faces));
    penalties->next.entries = ARENA_NEW(arena, uint32_t, table_size(most_faces));
}

void penalties_begin_pass(penalties *penalties, uint32_t faces)
{
    const penalty_table filled = penalties->next;
    penalties->next = (penalty_table){penalties->known.entries, (uint32_t)table_size(faces) - 1, false};
    penalties->known = filled;
}

/* The entry of `place` or else a free one, and in `hash` the bits that mark it as that place's. */
static uint32_t *entry_of(const penalty_table *table, float4 place, uint32_t *hash)
{
    uint64_t halves[2];
    memcpy(halves, &place, sizeof halves);
    const uint64_t mixed = hash_mix(halves[0] * 0x9e3779b97f4a7c15u ^ halves[1]);
    *hash = (uint32_t)(mixed >> 32 | COST_LEVELS) & ~(uint32_t)PENALTY_REFUSED;
    uint32_t *entry = NULL;
    for (uint32_t probe = 0;
         probe < MOST_PROBES && (!entry || (*entry && (*entry ^ *hash) > PENALTY_REFUSED)); probe++)
        entry = &table->entries[(mixed + probe) & table->mask];
    return entry;
}

static void remember(penalty_table *table, float4 place, cost_level penalty)
{
    if (!table->is_used)
        memset(table->entries, 0, ((size_t)table->mask + 1) * sizeof *table->entries);
    table->is_used = true;
    uint32_t hash, *entry = entry_of(table, place, &hash);
    *entry = hash | (uint32_t)clamp_level(penalty);
}

void penalise(penalties *penalties, patch *patch, edge edge, float4 place, cost_level penalty)
{
    if (!penalties->next.entries)
        return;
    remember(&penalties->next, place, penalty);
    patch->flags[edge.a] |= POINT_PENALISED;
    patch->flags[edge.b] |= POINT_PENALISED;
    patch->has_penalties = true;
}

cost_level penalty_of(const penalties *penalties, float4 place)
{
    if (!penalties->known.is_used)
        return 0;
    uint32_t hash;
    const uint32_t entry = *entry_of(&penalties->known, place, &hash);
    return (entry ^ hash) <= PENALTY_REFUSED ? (cost_level)(entry ^ hash) : 0;
}

uint32_t apply_penalties(penalties *penalties, const patch *patch, candidates *candidates, bool retry)
{
    uint32_t refused = 0, of_components = 0;
    penalties->next.is_used = false;
    for (uint32_t i = 0, count = patch->has_penalties ? candidates->count : 0; i < count; i++) {
        const edge edge = candidates->edges[i];
        cost_level *level = &candidates->levels[i];
        if (!(patch->flags[edge.a] & patch->flags[edge.b] & POINT_PENALISED) || *level == NO_COST_LIMIT)
            continue;
        const cost_level a = component_level(penalties, penalties->components[patch->sources[edge.a]]);
        const cost_level b = component_level(penalties, penalties->components[patch->sources[edge.b]]);
        of_components += a && b;
        const cost_level penalty = penalty_of(penalties, candidates->places[i]);
        if (penalty)
            remember(&penalties->next, candidates->places[i], penalty);
        if (a && b && !retry && (penalty == PENALTY_REFUSED || !penalties->next.entries)) {
            *level = a < b ? a : b;
        } else if (penalty == PENALTY_REFUSED) {
            *level = retry ? *level : NO_COST_LIMIT;
            refused++;
        } else {
            *level = clamp_level(*level + penalty);
        }
    }
    penalties->has_many_components = are_many(of_components, candidates->count);
    return refused;
}
