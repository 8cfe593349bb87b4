/* The union of the files' attributes, and the copying of a file's rows into it. */
#pragma once
#include "load/loader.h"

typedef struct row_map {
    uint32_t width, count; /* of the file's rows, and of their words that the union has */
    struct {
        uint16_t from, to; /* the word in the file's row, and in the union's */
        bool finite;       /* NaN becomes zero; a field keeps it, since there it means "no value" */
    } words[MAX_ROW_WORDS];
} row_map;

/* Sets the attributes of the loader's layouts. Colours, normals, texture coordinates and materials match by
 * kind and order, fields and labels by name. False, with the error set, if there are too many. */
bool unite_layouts(loader *loader);

void map_layout(const layout *from, const layout *all, row_map *map);

/* There is one zero, too: rows are compared by their bits. */
static inline float finite_value(float value)
{
    return isfinite(value) ? value + 0.0f : 0;
}

static inline void map_row(const row_map *map, const attribute_word *from, attribute_word *to)
{
    for (uint32_t word = 0; word < map->count; word++) {
        attribute_word value = from[map->words[word].from];
        if (map->words[word].finite)
            value.real = finite_value(value.real);
        to[map->words[word].to] = value;
    }
}

/* Replaces the file's own labels of materials and groups by those of the whole mesh. */
void map_labels(const loader *loader, const loaded_file *file, mesh *chunk);

/* Scales each normal to unit length. One that is zero becomes the mean of the chunk's faces at its point. */
bool make_unit_normals(mesh *chunk, arena *scratch);
