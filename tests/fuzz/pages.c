/* Fuzzes a hierarchy's stream. Checksums are made right first, as a hostile file's would be. */
#include "cut/format.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_PAGES = 64, MOST_CHOSEN = 256 };

static void decode(const whittle_hierarchy *hierarchy, uint32_t page, uint32_t index)
{
    whittle_cut_cluster cluster;
    if (!whittle_cut_describe_cluster(hierarchy, page, index, &cluster))
        abort();
    /* Exact sizes, so that the sanitizer sees a write past what was promised. */
    const size_t vertices = cluster.vertex_count, corner_count = 3 * (size_t)cluster.triangle_count;
    int32_t *positions = malloc(3 * vertices * sizeof *positions);
    whittle_cut_word *rows = malloc(vertices * whittle_cut_describe(hierarchy)->row_width * sizeof *rows);
    uint8_t *corners = malloc(corner_count);
    if (whittle_cut_decode(hierarchy, page, index, positions, rows, corners) == WHITTLE_CUT_OK)
        for (size_t i = 0; i < corner_count; i++)
            if (corners[i] >= vertices)
                abort();
    free(positions);
    free(rows);
    free(corners);
}

/* A renderer reads the whole of each image, so a range past the page must show. */
static void read_atlases(const whittle_hierarchy *hierarchy, const whittle_cut_page *page,
                         const uint8_t *bytes)
{
    whittle_cut_atlas atlas;
    for (uint32_t map = 0; whittle_cut_describe_atlas(hierarchy, page->number, map, &atlas); map++) {
        if (!atlas.mime_type || !atlas.width || atlas.width > WHITTLE_CUT_ATLAS_LIMIT || !atlas.height ||
            atlas.height > WHITTLE_CUT_ATLAS_LIMIT || (uint64_t)atlas.offset + atlas.size > page->range.size)
            abort();
        stream_checksum(bytes + atlas.offset, atlas.size);
    }
}

static void select_cuts(const whittle_hierarchy *hierarchy)
{
    whittle_cut_choice chosen[MOST_CHOSEN];
    whittle_cut_request wanted[4];
    uint32_t used[4];
    for (int trial = 0; trial < 3; trial++) {
        whittle_cut cut = {.clusters = chosen,
                           .wanted = wanted,
                           .used = used,
                           .cluster_capacity = MOST_CHOSEN,
                           .wanted_capacity = 4,
                           .used_capacity = 4};
        whittle_cut_query query = whittle_cut_defaults();
        query.geometry_only = trial == 2;
        if (trial) {
            query.eye[2] = 3;
            query.projection_scale = 500;
            query.max_error = 1;
            query.max_triangles = 300;
            query.cull_backfaces = true;
        }
        if (whittle_cut_select(hierarchy, &query, &cut) != WHITTLE_CUT_OK)
            continue;
        for (uint32_t i = 0; i < cut.cluster_count && i < MOST_CHOSEN; i++)
            if (!whittle_cut_describe_cluster(hierarchy, chosen[i].page, chosen[i].cluster,
                                              &(whittle_cut_cluster){0}))
                abort();
    }
}

/* Each page gets memory of its own, so that a read past its end is seen. */
static size_t add_pages(whittle_hierarchy *hierarchy, const uint8_t *at, const uint8_t *end,
                        page_record **pages)
{
    size_t count = 0;
    for (page_record record; count < MOST_PAGES && (size_t)(end - at) >= sizeof record;
         at += record.group.size) {
        memcpy(&record, at, sizeof record);
        if (record.group.size < sizeof record || record.group.size > (size_t)(end - at))
            break;
        page_record *page = pages[count++] = memcpy(malloc(record.group.size), at, record.group.size);
        page->checksum = page_checksum(page);
        whittle_cut_page added;
        if (whittle_cut_add_page(hierarchy, page, record.group.size, &added) != WHITTLE_CUT_OK)
            continue;
        for (uint32_t cluster = 0; cluster < added.cluster_count; cluster++)
            decode(hierarchy, added.number, cluster);
        read_atlases(hierarchy, &added, (const uint8_t *)page);
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(head_record))
        return 0;
    head_record *head = memcpy(malloc(size), data, size);
    if (head->head_size >= sizeof *head && head->head_size <= size)
        head->checksum = head_checksum(head);
    whittle_hierarchy *hierarchy = NULL;
    page_record *pages[MOST_PAGES];
    size_t count = 0;
    if (whittle_cut_open(head, size, &hierarchy) == WHITTLE_CUT_OK) {
        count = add_pages(hierarchy, data + head->head_size, data + size, pages);
        select_cuts(hierarchy);
        whittle_cut_remove_page(hierarchy, 1);
        select_cuts(hierarchy);
    }
    whittle_cut_close(hierarchy);
    while (count)
        free(pages[--count]);
    free(head);
    return 0;
}
