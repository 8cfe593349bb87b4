/* What a vertex carries beside its position: one row of 32-bit words. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum attribute_kind {
    ATTRIBUTE_COLOR,    /* sRGB in 0..1: three floats, or four with alpha */
    ATTRIBUTE_NORMAL,   /* three floats */
    ATTRIBUTE_TEXCOORD, /* two floats; V points up, as in PLY and OBJ */
    ATTRIBUTE_MATERIAL, /* one label: the material or texture page, equal at a face's three corners */
    ATTRIBUTE_FIELD,    /* one float that is interpolated; a double is the sum of two */
    ATTRIBUTE_LABEL,    /* one label that is never blended */
    /* Four floats, as glTF has them: the direction in which U rises, and the sign that makes normal x tangent
     * point up the image. Only glTF holds it, so no stored file has this number or a later one. */
    ATTRIBUTE_TANGENT,
    /* The rest are for a glTF scene that is kept; see io/gltf/kept.h. */
    ATTRIBUTE_PART,      /* one label: the primitive, equal at a face's three corners. It comes first. */
    ATTRIBUTE_COPIES,    /* one label: how often the mesh is placed */
    ATTRIBUTE_PIN,       /* one label: 1 where the point must stay as it is */
    ATTRIBUTE_VECTOR,    /* any number of floats that are interpolated */
    ATTRIBUTE_MOTION,    /* any number of floats, in model units: how far poses move the vertex */
    ATTRIBUTE_INFLUENCES /* see influences.h */
} attribute_kind;

#define KIND_BIT(kind) (1u << (kind))

typedef enum scalar_type {
    SCALAR_INT8,
    SCALAR_UINT8,
    SCALAR_INT16,
    SCALAR_UINT16,
    SCALAR_INT32,
    SCALAR_UINT32,
    SCALAR_FLOAT32,
    SCALAR_FLOAT64
} scalar_type;

typedef union attribute_word {
    float real;
    uint32_t label; /* signed types in two's complement */
} attribute_word;

enum { MAX_ATTRIBUTES = 64, MAX_ATTRIBUTE_WORDS = 2 * MAX_ATTRIBUTES + 8, ATTRIBUTE_NAME_SIZE = 64 };
/* Morph targets make the rows of a scene far wider than those of any file. */
enum { MAX_ROW_WORDS = 2048 };

typedef struct attribute {
    attribute_kind kind;
    scalar_type stored;     /* in the source, so that a writer can keep it */
    uint32_t offset, width; /* in words */
    char name[ATTRIBUTE_NAME_SIZE];
    /* The source gave it to faces. In a vertex's row it is then equal at their three corners. Such a field is
     * in no vertex's row; see distributed_mesh. */
    bool per_face;
    /* A vector or tensor is an array: `components` neighbouring fields or labels, called NAME_0, NAME_1 and
     * so on. Both are 0 in a scalar. */
    uint8_t component, components;
    bool is_active; /* the array that VTK shows first */
} attribute;

typedef struct layout {
    bool doubles;   /* when false, every position is exactly a float */
    uint32_t width; /* words in a row; 0 for a mesh of positions alone */
    uint32_t count;
    attribute attributes[MAX_ATTRIBUTES];
} layout;

static inline bool layout_is_scene(const layout *layout)
{
    return layout->count && layout->attributes[0].kind == ATTRIBUTE_PART;
}

/* Whether its words are labels, and not floats. */
static inline bool holds_labels(attribute_kind kind)
{
    return KIND_BIT(kind) &
           (KIND_BIT(ATTRIBUTE_MATERIAL) | KIND_BIT(ATTRIBUTE_LABEL) | KIND_BIT(ATTRIBUTE_PART) |
            KIND_BIT(ATTRIBUTE_COPIES) | KIND_BIT(ATTRIBUTE_PIN) | KIND_BIT(ATTRIBUTE_INFLUENCES));
}

/* Whether files hold it with their faces. Colours of faces mostly go to the vertices. */
static inline bool is_face_data(const attribute *attribute)
{
    return attribute->per_face && attribute->kind != ATTRIBUTE_COLOR;
}

static inline bool is_face_field(const attribute *attribute)
{
    return attribute->per_face && attribute->kind == ATTRIBUTE_FIELD;
}

/* Appends an attribute; NULL when the layout is full or the name too long. */
const attribute *layout_add(layout *layout, attribute_kind kind, const char *name, scalar_type stored,
                            uint32_t width);

/* Appends all the components of a field or label, or none. `components` is 1 for a scalar. */
const attribute *layout_add_array(layout *layout, attribute_kind kind, const char *name, scalar_type stored,
                                  uint32_t components, bool per_face);

static inline uint32_t array_components(const attribute *attribute)
{
    return attribute->components ? attribute->components : 1;
}

typedef struct attribute_name {
    char text[ATTRIBUTE_NAME_SIZE];
} attribute_name;

/* Without the number of its component. */
attribute_name array_name(const attribute *attribute);

/* The first component of the field or label `name`; NULL when there is none. */
const attribute *layout_find_array(const layout *layout, const char *name);

/* Gives one of its attributes at least `width` words, and moves the later ones up. */
void layout_widen(layout *layout, attribute *attribute, uint32_t width);

/* The first attribute of `kind` called `name` (any name if NULL); NULL when there is none. */
const attribute *layout_find(const layout *layout, attribute_kind kind, const char *name);

#define NO_MATERIAL UINT32_MAX

/* Opaque white, NO_MATERIAL, and zeroes. The loader replaces a zero normal by that of the faces around. */
void default_row(const layout *layout, attribute_word *row);

/* The same precision, with no attributes. It is static. */
const layout *layout_bare(const layout *layout);
