/* One of the library's calls on files. Usage: COMMAND IN OUT [--ratio R] [--no-intersections]
 * It prints the call's wall and processor seconds. */
#include "comm/clock.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <whittle/whittle.h>

static whittle_status call(const char *command, const whittle_files *files, char **words)
{
    if (strcmp(command, "hierarchy") == 0) {
        const whittle_hierarchy_options options = whittle_hierarchy_defaults();
        return whittle_hierarchy_files(NULL, files, &options, NULL);
    }
    if (strcmp(command, "tiles") == 0) {
        const whittle_tiles_options options = whittle_tiles_defaults();
        return whittle_tiles_files(NULL, files, &options, NULL);
    }
    whittle_simplify_options options = whittle_simplify_defaults();
    for (; *words; words++) {
        if (strcmp(*words, "--ratio") == 0 && words[1])
            options.target_ratio = strtod(words[1], NULL);
        options.no_intersections |= strcmp(*words, "--no-intersections") == 0;
    }
    return whittle_simplify_files(NULL, files, &options, NULL);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    const whittle_files files = {.inputs = (const char *[]){argv[2]}, .input_count = 1, .output = argv[3]};
    const double began = wall_seconds();
    const clock_t used = clock();
    const whittle_status status = call(argv[1], &files, argv + 4);
    printf("%f %f\n", wall_seconds() - began, (double)(clock() - used) / CLOCKS_PER_SEC);
    return status != WHITTLE_OK;
}
