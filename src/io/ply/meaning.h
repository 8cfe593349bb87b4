/* What a PLY file's elements and properties mean, by the names that writers give them. */
#pragma once
#include "io/ply/header.h"
#include "io/source.h"

/* A property that fills a word of a row (two, for a double or a texture coordinate). */
typedef struct ply_binding {
    uint32_t property, word;
    const attribute *attribute;
} ply_binding;

typedef struct ply_bindings {
    ply_binding items[MAX_ATTRIBUTE_WORDS];
    uint32_t count;
} ply_bindings;

typedef struct ply_meaning {
    ply_element *vertices, *faces, *strips;        /* NULL where there is none, or it has no rows */
    uint32_t axes[3], face_indices, strip_indices; /* properties */
    ply_bindings of_vertex, of_face, of_corner;
    uint32_t *pages; /* the material of each texture page */
    uint32_t page_count;
} ply_meaning;

/* Whether a property of that name may be taken for more than a field or a label, as `u` and `alpha` are. */
bool ply_name_has_meaning(const char *name, bool of_faces);

/* Marks the wanted properties, and sets the source's layouts and extras. False on failure. */
bool ply_interpret(source *source, ply_header *header, ply_meaning *meaning);
