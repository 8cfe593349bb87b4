/* The files that made images become beside an output that names them: STEM-LABEL-CHECK.jpg.
 *
 * The check is a sum of the output's name and the image's bytes. So no file ever has to be replaced, and a
 * later run can tell the files that it may remove from a user's own, or from those that a user has edited. */
#pragma once
#include "io/extras.h"
#include <limits.h>

/* `owner` is the output's file name, in which "{}" may stand for the levels that share the images. */

/* The CRC-32 that the image's bytes continue. */
uint32_t made_file_first_check(const char *owner);
void made_file_name(char name[NAME_MAX + 1], const char *owner, const char *label, uint32_t check,
                    const char *extension);

/* What an output's folder had before the output was written. */
typedef struct folder_before {
    json_t *absent; /* the paths of the images that were not there */
    bool had_output;
} folder_before;

/* Local, around the writing of `output`. After a failure the second removes the images that were absent, and
 * otherwise those of earlier runs that no mesh in the folder names. It takes over `before`. */
folder_before made_files_note(const task *task, const extras *extras, const char *output);
void made_files_settle(task *task, const extras *extras, const char *output, folder_before before);
