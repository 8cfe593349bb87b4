/* What the page's side of the runtime shares. Each hierarchy and each set of placements has a WebAssembly
 * instance of its own, so state is static here, and is freed with the instance. src/runtime.ts mirrors it. */
#pragma once
#include <whittle/cut.h>

#define EXPORT(name) __attribute__((export_name(#name))) name

/* Holds arguments and results that are too many for a call. */
enum { BRIDGE_NUMBERS = 32 };
extern double bridge_numbers[BRIDGE_NUMBERS];

/* The camera, as set_view last gave it. */
extern whittle_frustum bridge_frustum;
extern double bridge_eye[3];
