/* Decoding JPEG, PNG, WebP and TIFF a row at a time, so that memory follows an image's width. Every call is
 * local. Orientation tags and colour profiles are ignored, as glTF asks. */
#pragma once
#include "io/image/image.h"
#include "io/span.h"
#include "store/task.h"

/* These three are false if the task has failed, and otherwise if they have set `problem`. */

/* Reads the header alone. It does not apply the limits. */
bool image_probe(task *task, const span *bytes, image_info *info, image_problem *problem);
/* `reduction` is at most the image's most_reduction. Rows may have been taken before a problem shows. */
bool image_decode(task *task, const span *bytes, unsigned reduction, image_row_taker *take, void *context,
                  image_problem *problem);
/* Finds damage beyond the header, more cheaply than decoding at full size. */
bool image_verify(task *task, const span *bytes, image_problem *problem);
