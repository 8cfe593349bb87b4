/* All of libwhittle, and the runtime in libwhittle_cut. */
#ifndef WHITTLE_H
#define WHITTLE_H

#include "compare.h"
#include "convert.h"
#include "cut.h"
#include "estimate.h"
#include "folder.h"
#include "generate.h"
#include "hierarchy.h"
#include "info.h"
#include "plan.h"
#include "simplify.h"
#include "tiles.h"

#endif
