#include "io/tileset/tree.h"
#include "io/json.h"
#include "io/tileset/place.h"
#include "io/tileset/walk.h"
#include "mesh/hash.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One file has this many levels: up to 85 tiles, and 256 that stand for other files. Counting from the finest
 * leaves only the first file with fewer. */
enum { LEVELS_PER_FILE = 4 };

typedef struct file_name {
    char text[48];
} file_name;

static file_name name_of(const char *prefix, const tile_summary *tile, const char *extension)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "%s%u/%u.%s", prefix, tile->level, tile->index, extension);
    return name;
}

/* Sends the summary to the file that has the tile's ancestor at `level`. A file's key is its root's. */
static void send_summary(task *task, store *files, const tile_summary *tile, uint32_t level, uint32_t top)
{
    const uint32_t last = level / LEVELS_PER_FILE * LEVELS_PER_FILE + LEVELS_PER_FILE - 1,
                   root = last < top ? last : top;
    const uint64_t key = tile_key(root, (uint32_t)((uint64_t)tile->index >> 2 * (root - tile->level)));
    store_put_copy(files, (int)(hash_mix(key) % (uint64_t)task->comm.size), key,
                   tile_key(tile->level, tile->index), tile, sizeof *tile);
}

static void write_tiles(tileset_folder *folder, store *tiles, store *files, uint32_t top)
{
    task *task = folder->task;
    for (work_loop run = loop_over(task, (share){0, store_bin_count(tiles)}, 1, WHOLE_STAGE);
         loop_next(&run);) {
        const record_list parts =
            store_read(tiles, store_bin(tiles, run.index), STORE_CONSUME, &task->scratch);
        if (!parts.count)
            continue;
        const tile_summary *tile = parts.items[0].bytes;
        folder_put(folder, name_of("", tile, "glb").text, parts.items[1].bytes, parts.items[1].size);
        send_summary(task, files, tile, tile->level, top);
        if (tile->level < top && (tile->level + 1) % LEVELS_PER_FILE == 0)
            send_summary(task, files, tile, tile->level + 1, top);
    }
}

/* Clients turn a half-axis into a direction, so none may be 0. The margin also covers the middle's rounding.
 */
static json_t *describe_box(const box *bounds)
{
    const affine turn = turn_to_z_up(CONTENT_Y_UP);
    double lower[3], upper[3], middle[3], half[3];
    affine_apply(&turn, bounds->lower, lower);
    affine_apply(&turn, bounds->upper, upper);
    for (int axis = 0; axis < 3; axis++) {
        middle[axis] = lower[axis] / 2 + upper[axis] / 2;
        half[axis] = fabs(upper[axis] - lower[axis]) / 2 + 0x1p-20 * box_extent(bounds);
    }
    return json_pack("{s[fff fii ifi iif]}", "box", middle[0], middle[1], middle[2], half[0], 0, 0, 0,
                     half[1], 0, 0, 0, half[2]);
}

static int compare_orders(const void *key, const void *item)
{
    const uint64_t wanted = *(const uint64_t *)key, found = ((const record *)item)->order;
    return (wanted > found) - (wanted < found);
}

/* `prefix` leads from the file's folder to the tileset's. */
/* NOLINTNEXTLINE(misc-no-recursion): LEVELS_PER_FILE bounds it */
static json_t *describe_tile(record_list tiles, const tile_summary *tile, const char *prefix,
                             bool is_external)
{
    json_t *described =
        json_pack("{so sf s{ss}}", "boundingVolume", describe_box(&tile->bounds), "geometricError",
                  tile->error, "content", "uri", name_of(prefix, tile, is_external ? "json" : "glb").text);
    for (uint32_t i = 0; tile->level && !is_external && i < 4; i++) {
        const uint64_t key = tile_key(tile->level - 1, 4 * tile->index + i);
        const record *child = bsearch(&key, tiles.items, tiles.count, sizeof *child, compare_orders);
        if (child)
            json_array_append_new(
                json_list(described, "children"),
                describe_tile(tiles, child->bytes, prefix, tile->level % LEVELS_PER_FILE == 0));
    }
    return described;
}

static void describe_top(json_t *document, const tileset_tree *tree)
{
    json_t *root = json_object_get(document, "root");
    json_object_set_new(json_object_get(document, "asset"), "extras",
                        json_pack("{ss sO* sO*}", "generator", "whittle", "comments", tree->comments,
                                  "images", tree->images));
    for (int i = 0; !affine_is_identity(&tree->transform) && i < 16; i++)
        json_array_append_new(json_list(root, "transform"),
                              json_real(i % 4 < 3 ? tree->transform.rows[i % 4][i / 4] : i == 15));
}

/* The root has the highest key. A file's own error is that of showing nothing in its place. */
static void write_file(tileset_folder *folder, record_list tiles, const tileset_tree *tree)
{
    const tile_summary *root = tiles.items[tiles.count - 1].bytes;
    const bool is_top = root->level == tree->top;
    json_t *described = describe_tile(tiles, root, is_top ? "" : "../", false);
    json_object_set_new(described, "refine", json_string("REPLACE"));
    json_t *document =
        json_pack("{s{ss} sf so}", "asset", "version", "1.1", "geometricError",
                  is_top ? root->error + 16 * box_diagonal(&root->bounds) : root->error, "root", described);
    if (is_top && document)
        describe_top(document, tree);
    char *text = json_dumps(document, JSON_COMPACT);
    if (text)
        folder_put(folder, is_top ? TILESET_NAME : name_of("", root, "json").text, text, strlen(text));
    else
        fail(&folder->task->error, WHITTLE_NO_MEMORY, "%s: out of memory for the JSON", folder->name);
    free(text);
    json_decref(document);
}

uint64_t tree_write(tileset_folder *folder, store *tiles, const tileset_tree *tree)
{
    task *task = folder->task;
    store *files = store_create(task);
    write_tiles(folder, tiles, files, tree->top);
    store_exchange(task, files);
    uint64_t count = store_bin_count(files);
    for (work_loop run = loop_over(task, (share){0, count}, 1, NO_PROGRESS); loop_next(&run);) {
        const record_list found =
            store_read(files, store_bin(files, run.index), STORE_CONSUME, &task->scratch);
        if (found.count)
            write_file(folder, found, tree);
    }
    store_destroy(files);
    comm_sum(&task->comm, &count, 1);
    return count;
}
