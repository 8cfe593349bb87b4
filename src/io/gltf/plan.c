#include "io/gltf/plan.h"
#include "io/gltf/spec.h"

/* Grids for compressing. Texture coordinates move by at most an eighth of a texel of an image of 8,192.
 * Twelve bits of linear light give 8-bit sRGB back. Draco's tangents are about as fine as its normals. */
static const double TEXCOORD_STEP = 0x1p-15, COLOR_STEP = 0x1p-12, TANGENT_STEP = 0x1p-8;

/* A round number near the centre, if floats would otherwise lose more than two bits. It lies on any grid that
 * the positions do. */
static void choose_origin(const box *bounds, double origin[3])
{
    double reach = 0, distance = 0;
    for (int axis = 0; axis < 3; axis++) {
        origin[axis] = bounds->lower[axis] / 2 + bounds->upper[axis] / 2;
        reach = fmax(reach, bounds->upper[axis] - origin[axis]);
        distance = fmax(distance, fabs(origin[axis]));
    }
    const double step = reach > 0 ? ldexp(1, ilogb(reach) - 6) : 1;
    for (int axis = 0; axis < 3; axis++)
        origin[axis] = distance > 4.5 * reach ? round(origin[axis] / step) * step : 0;
}

bool gltf_holds_ids(const attribute *attribute)
{
    return attribute->kind >= ATTRIBUTE_FIELD && !attribute->components && is_feature_id(attribute->name);
}

bool gltf_holds_vector(const attribute *attribute)
{
    return attribute->components && attribute->components <= 4 &&
           (attribute->kind == ATTRIBUTE_FIELD ? attribute->width == 1 : attribute->stored < SCALAR_INT32);
}

/* glTF has nothing wider than a float for vertices, so a wider scalar is the sum of two. */
vertex_array gltf_array_for(const attribute *attribute, whittle_compression compression)
{
    vertex_array array = {attribute, attribute->width, .type = ARRAY_FLOAT};
    if (attribute->kind == ATTRIBUTE_COLOR && !compression)
        array.type = ARRAY_UNORM16; /* linear light needs more than 8 bits to hold 8 of sRGB */
    else if (attribute->kind == ATTRIBUTE_COLOR)
        array.step = COLOR_STEP;
    else if (attribute->kind == ATTRIBUTE_TEXCOORD && compression)
        array.step = TEXCOORD_STEP;
    else if ((attribute->kind == ATTRIBUTE_NORMAL || attribute->kind == ATTRIBUTE_TANGENT) &&
             compression == WHITTLE_COMPRESSION_MESHOPT)
        array.type = ARRAY_OCTAHEDRAL;
    else if (attribute->kind == ATTRIBUTE_TANGENT && compression)
        array.step = TANGENT_STEP;
    else if (gltf_holds_vector(attribute))
        array.components = attribute->components;
    else if (gltf_holds_ids(attribute))
        array.components = 1;
    else if (attribute->kind == ATTRIBUTE_LABEL && attribute->stored >= SCALAR_INT32)
        array.components = 2;
    return array;
}

void gltf_plan_arrays(gltf_plan *plan, const distributed_mesh *mesh, whittle_compression compression,
                      double step)
{
    *plan = (gltf_plan){
        .arrays = {{.components = 3, .step = step}}, .array_count = 1, .compression = compression};
    for (const attribute *at = mesh->layout.attributes; at < mesh->layout.attributes + mesh->layout.count;
         at++)
        if (at->kind != ATTRIBUTE_MATERIAL && !(at->component && gltf_holds_vector(at)))
            plan->arrays[plan->array_count++] = gltf_array_for(at, compression);
    if ((mesh->layout.doubles || step > 0) && mesh->triangles)
        choose_origin(&mesh->bounds, plan->origin);
}
