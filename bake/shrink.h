/* The images that an output keeps from its input: smaller, or in another format. */
#pragma once
#include "io/extras.h"
#include <whittle/files.h>

/* Collective. Makes the images of `extras` suit `files->output` and `files->image_format`, and have at most
 * `texels` together (0 for no limit). The output's name may hold "{}", for levels that share them.
 *
 * An image that needs no change keeps its bytes, as does one that the job has made. So does one that cannot
 * be decoded, with a warning. Nothing that extras_share has shared is changed. Gives the total of texels, or
 * 0 if no image had to shrink. */
uint64_t shrink_images(task *task, const whittle_files *files, uint64_t texels, extras *extras);
