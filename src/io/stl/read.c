#include "io/source.h"
#include "io/stl/stl.h"
#include "io/text.h"
#include <inttypes.h>

enum { HEAD_SIZE = 1024, FACETS_A_READ = 2048 };

/* Binary titles often start with "solid" too, but no run of binary facets is free of control bytes. */
static bool looks_like_text(const char *head, size_t size)
{
    if (size >= 2 && (!memcmp(head, "\xff\xfes", 3) || !memcmp(head, "\xfe\xff\0s", 4)))
        return true; /* UTF-16, which the text reader refuses by name */
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)head[i] < '\t')
            return false;
    return true;
}

/* Returns whether any facet uses its spare bytes. */
static bool read_run(source *source, uint64_t first, size_t count, arena *arena)
{
    float *soup = ARENA_NEW(arena, float, 9 * count);
    char *facets = ARENA_NEW(arena, char, (size_t)FACETS_A_READ *STL_FACET_SIZE);
    if (arena_failed(arena))
        return false;
    bool spare_is_used = false;
    for (size_t done = 0; done < count; done += FACETS_A_READ) {
        const size_t step = count - done < FACETS_A_READ ? count - done : FACETS_A_READ;
        if (!input_read(&source->input, facets, step * STL_FACET_SIZE,
                        STL_HEADER_SIZE + (first + done) * STL_FACET_SIZE))
            return false;
        for (size_t i = 0; i < step; i++) {
            const char *corners = facets + i * STL_FACET_SIZE + STL_CORNERS_OFFSET;
            memcpy(soup + 9 * (done + i), corners, STL_CORNERS_SIZE);
            spare_is_used |= (corners[STL_CORNERS_SIZE] | corners[STL_CORNERS_SIZE + 1]) != 0;
        }
    }
    source->sink->put_faces(source, &(face_run){.key = first, .face_count = count, .soup_floats = soup});
    return spare_is_used;
}

static void read_binary(task *task, source *source, uint64_t count)
{
    const bool admitted = !task_failed(task) && source->sink->admit(source, count / 2, count);
    bool spare_is_used = false;
    for (work_loop run = loop_own_share(task, admitted ? count : 0, RUN_TRIANGLES, WHOLE_STAGE);
         loop_next(&run);)
        spare_is_used |= read_run(source, run.index, run.count, &task->scratch);
    if (comm_max_of(&task->comm, spare_is_used))
        omit(source->omissions, "the facets' spare bytes, which may be colours");
}

/* A wrong count is accepted only where the true one is clear. */
static uint64_t facet_count(task *task, const input *input, uint32_t promised)
{
    const uint64_t body = input->size - STL_HEADER_SIZE, held = body / STL_FACET_SIZE;
    if (promised == 0 && body % STL_FACET_SIZE == 0) /* a writer that could not seek back */
        return held;
    if (held < promised)
        input_fail(input,
                   "the file is truncated or no STL: its header promises %" PRIu32
                   " triangles, and it has room for %" PRIu64,
                   promised, held);
    else if (held > promised && body % STL_FACET_SIZE == 0)
        input_fail(input, "its header counts %" PRIu32 " triangles, but it holds %" PRIu64, promised, held);
    else if (held > promised)
        task_warn(task, "%s: %" PRIu64 " bytes after the last triangle are ignored", input->path,
                  body - (uint64_t)promised * STL_FACET_SIZE);
    return promised;
}

void stl_read(task *task, source *source)
{
    const input *input = &source->input;
    char head[HEAD_SIZE] = "";
    const size_t size = input->size < HEAD_SIZE ? input->size : HEAD_SIZE;
    input_read(input, head, size, 0);
    if (task_failed(task))
        return;
    uint32_t promised = 0;
    memcpy(&promised, head + STL_TITLE_SIZE, sizeof promised);
    if (input->size != STL_HEADER_SIZE + (uint64_t)promised * STL_FACET_SIZE && looks_like_text(head, size))
        stl_read_text(task, source);
    else if (input->size < STL_HEADER_SIZE)
        input_fail(input, "the file is truncated: it is shorter than an STL header");
    else
        read_binary(task, source, facet_count(task, input, promised));
}
