/* Fuzzes the image decoders. A row of the wrong size, or a row too many, shows in the resizer's memory. */
#include "bake/resize.h"
#include "io/image/decode.h"
#include "store/lifetime.h"
#include <stdlib.h>

enum { MOST_FUZZED_TEXELS = 1 << 20 }; /* larger ones only take time */

static task alone;

static void count_row(void *count, const uint8_t *row)
{
    (void)row;
    ++*(uint32_t *)count;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    task_open(&alone, &(whittle_job){.scratch = "."}, NULL);
    arena_take(&alone.scratch, 1, 1); /* only a mark inside a block lets the sanitizer see what is freed */
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const span bytes = span_of_memory("image", (const char *)data, size);
    const arena_mark mark = arena_save(&alone.scratch);
    image_info info;
    image_problem problem;
    if (image_probe(&alone, &bytes, &info, &problem) && image_texels(&info) <= MOST_FUZZED_TEXELS) {
        const unsigned reduction = size % (info.most_reduction + 1U);
        const uint32_t sides[2] = {(info.width >> reduction) * 2 / 3, (info.height >> reduction) * 2 / 3};
        const uint32_t to[2] = {sides[0] + !sides[0], sides[1] + !sides[1]};
        uint32_t rows = 0;
        resizer resizer;
        resizer_open(&resizer, &info, reduction, TEXELS_BLENDED_COLOR, to, count_row, &rows, &alone.scratch);
        if (image_decode(&alone, &bytes, reduction, resizer_add_row, &resizer, &problem) && rows != to[1])
            abort();
    }
    if (task_failed(&alone)) /* a bad image is a problem, and never a failure */
        abort();
    arena_restore(&alone.scratch, mark);
    return 0;
}
