/* All of libwhittle, and the runtime in libwhittle_cut. */
#ifndef WHITTLE_H
#define WHITTLE_H

#include "convert.h"
#include "cut.h"
#include "generate.h"
#include "hierarchy.h"
#include "simplify.h"

#endif
