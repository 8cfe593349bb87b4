/* What planning shares with a run of whittle_tiles_files. */
#pragma once
#include "store/task.h"
#include <whittle/tiles.h>

/* Collective. Refuses bad options. */
whittle_status tiles_check_options(task *task, const whittle_files *files,
                                   const whittle_tiles_options *options);

tile_needs tile_needs_for(const whittle_tiles_options *options);
