/* A renderer's loop, without the drawing: it flies towards a model and streams the pages that it needs. */
#include <stdio.h>
#include <stdlib.h>
#include <whittle/cut.h>

enum { FRAMES = 40, PAGES_PER_FRAME = 16, MOST_CLUSTERS = 1 << 16 };

static void *fetch(FILE *file, uint64_t offset, size_t size, size_t *got)
{
    void *bytes = malloc(size);
    const bool placed = bytes && fseek(file, (long)(WHITTLE_CUT_FILE_OFFSET + offset), SEEK_SET) == 0;
    *got = placed ? fread(bytes, 1, size, file) : 0;
    return bytes;
}

static void check(whittle_cut_status status, const char *path)
{
    if (status != WHITTLE_CUT_OK) {
        fprintf(stderr, "%s: %s\n", path, whittle_cut_message(status));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        fputs("usage: cut_renderer LOD.h5\n", stderr);
        return 2;
    }
    size_t size = 0;
    whittle_hierarchy *hierarchy = NULL;
    void *head = fetch(file, 0, WHITTLE_CUT_HEAD_LIMIT, &size);
    check(whittle_cut_open(head, size, &hierarchy), argv[1]);
    free(head);
    const whittle_cut_info *info = whittle_cut_describe(hierarchy);
    void **pages = calloc(info->page_count, sizeof *pages);

    static whittle_cut_choice clusters[MOST_CLUSTERS];
    whittle_cut_request wanted[PAGES_PER_FRAME];
    whittle_cut cut = {clusters, wanted, .cluster_capacity = MOST_CLUSTERS,
                       .wanted_capacity = PAGES_PER_FRAME};
    /* Looking down the z axis, with a field of view of 90 degrees, 1080 pixels and no far plane. */
    const float view_projection[16] = {[0] = 1, [5] = 1, [10] = -1, [11] = -1, [14] = -1e-3f};
    whittle_cut_query query = whittle_cut_defaults();
    query.projection_scale = 1080 / 2.0;
    query.max_error = 1;
    query.cull_backfaces = true;

    for (int frame = 0; pages && frame < FRAMES; frame++) {
        for (int axis = 0; axis < 2; axis++)
            query.eye[axis] = (info->lower[axis] + info->upper[axis]) / 2;
        query.eye[2] = info->upper[2] + (info->upper[0] - info->lower[0]) * 8 / (frame + 1);
        const whittle_frustum frustum =
            whittle_frustum_from_matrix(view_projection, query.eye, WHITTLE_DEPTH_MINUS_ONE_TO_ONE);
        query.frustum = &frustum;
        check(whittle_cut_select(hierarchy, &query, &cut), argv[1]);
        for (uint32_t i = 0; i < cut.cluster_count && i < MOST_CLUSTERS; i++) { /* a real one decodes once */
            int32_t positions[3 * WHITTLE_CUT_CLUSTER_LIMIT];
            uint8_t corners[3 * WHITTLE_CUT_CLUSTER_LIMIT];
            check(whittle_cut_decode(hierarchy, clusters[i].page, clusters[i].cluster, positions, NULL,
                                     corners),
                  argv[1]);
        }
        for (uint32_t i = 0; i < cut.wanted_count && i < PAGES_PER_FRAME; i++) {
            pages[wanted[i].page] = fetch(file, wanted[i].range.offset, wanted[i].range.size, &size);
            check(whittle_cut_add_page(hierarchy, pages[wanted[i].page], size, NULL), argv[1]);
        }
        printf("frame %d: %llu triangles, %u pages wanted\n", frame, (unsigned long long)cut.counts.triangles,
               cut.wanted_count);
    }
    for (uint32_t page = 0; pages && page < info->page_count; page++)
        free(pages[page]);
    free(pages);
    whittle_cut_close(hierarchy);
    return fclose(file);
}
