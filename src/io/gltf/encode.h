/* One chunk to the bytes of one glTF primitive. */
#pragma once
#include "io/gltf/plan.h"

/* The bytes are in `scratch`, which also records a failure. Fills in all of `primitive`
 * but its material, and adds to `changed`, for each array, the values that a float could not hold. */
record encode_primitive(const gltf_plan *plan, const mesh *chunk, primitive_record *primitive,
                        uint64_t *changed, arena *scratch);

/* The same in two steps, so that morph targets get the order of their primitive. The first is false on
 * failure. */
bool order_primitive(const gltf_plan *plan, const mesh *chunk, mesh *ordered, bool *keeps_order,
                     arena *scratch);
record encode_ordered(const gltf_plan *plan, const mesh *ordered, bool keeps_order,
                      primitive_record *primitive, uint64_t *changed, arena *scratch);

/* About the most that the libraries allocate meanwhile. */
size_t encoder_heap_bytes(const gltf_plan *plan, const mesh *chunk);
