/* The names under which glTF and HDF5 files note what an attribute is. */
#pragma once
#include "io/extras.h"
#include "mesh/layout.h"
#include <string.h>

static inline const char *scalar_type_name(scalar_type type)
{
    static const char *const names[] = {"int8",  "uint8",  "int16",   "uint16",
                                        "int32", "uint32", "float32", "float64"};
    return names[type];
}

static inline const char *attribute_kind_name(attribute_kind kind)
{
    static const char *const names[] = {"color", "normal", "texcoord", "material",
                                        "field", "label",  "tangent"};
    return names[kind];
}

/* A new object with the "name", "kind" and "type" of its array, and where they apply "per_face" and
 * "components". */
static inline json_t *attribute_note(const attribute *attribute)
{
    return json_pack("{so ss ss so* so*}", "name",
                     extras_text(array_name(attribute).text, ATTRIBUTE_NAME_SIZE), "kind",
                     attribute_kind_name(attribute->kind), "type", scalar_type_name(attribute->stored),
                     "per_face", is_face_data(attribute) ? json_true() : NULL, "components",
                     attribute->components ? json_integer(attribute->components) : NULL);
}

/* Leaves `type` alone, and is false, for an unknown name. */
static inline bool scalar_type_named(const char *name, scalar_type *type)
{
    for (scalar_type each = SCALAR_INT8; each <= SCALAR_FLOAT64; each++)
        if (!strcmp(name, scalar_type_name(each))) {
            *type = each;
            return true;
        }
    return false;
}
