/* Draco's encoder merges and splits vertices, and some exporters leave the old counts in the accessors. The
 * streams are right, as other readers take them to be, but only decoding tells their counts. */
#pragma once
#include "io/gltf/document.h"

/* Collective. Unless the accessors can be trusted for now, decodes each Draco stream on one rank, and gives
 * its primitive accessors that match it. False once the task has failed. */
bool draco_recount(gltf *gltf);
