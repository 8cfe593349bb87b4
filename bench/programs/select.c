/* Times a camera's cut by the tree of groups, beside testing every cluster, and checks that they agree.
 * usage: select LOD.h5. Prints JSON. */
#include "cut/hierarchy.h"
#include "cut/view.h"
#include "hierarchy/file.h"
#include "store/lifetime.h"
#include <cglm/cam.h>
#include <cglm/mat4.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CAMERAS = 16, FRAMES = 10 };

/* What a renderer with no tree keeps for each cluster, in one array. */
typedef struct flat_meshlet {
    double own_center[3], parent_center[3];
    float own_radius, own_error, parent_radius, parent_error;
    meshlet_record record;
} flat_meshlet;

static flat_meshlet *add_meshlets(const page_record *page, flat_meshlet *to)
{
    for (uint32_t i = 0; i < page->meshlet_count; i++, to++) {
        const meshlet_record *record = &page_meshlets(page)[i];
        const group_record own =
            record->source == NO_SOURCE ? (group_record){0} : page->sources[record->source];
        *to = (flat_meshlet){{own.center[0], own.center[1], own.center[2]},
                             {page->group.center[0], page->group.center[1], page->group.center[2]},
                             own.radius,
                             own.error,
                             page->group.radius,
                             page->group.error,
                             *record};
    }
    return to;
}

static uint64_t test_every_cluster(const flat_meshlet *clusters, const flat_meshlet *end, const view *view,
                                   double threshold)
{
    whittle_cut_counts counts = {0};
    for (const flat_meshlet *at = clusters; at < end; at++)
        if (projected_error(view, at->parent_center, at->parent_radius, at->parent_error) > threshold &&
            projected_error(view, at->own_center, at->own_radius, at->own_error) <= threshold &&
            meshlet_is_visible(view, &at->record, view->planes, &counts))
            counts.triangles += at->record.last_triangle + 1u;
    return counts.triangles;
}

/* Round the model, from two diagonals away down to its box, at 1920 x 1080 and one pixel of error. */
static whittle_cut_query place_camera(const whittle_cut_info *info, int number, whittle_frustum *frustum)
{
    whittle_cut_query query = whittle_cut_defaults();
    vec3 sight = {cosf(2.4f * (float)number), sinf(2.4f * (float)number), -0.6f};
    glm_vec3_normalize(sight);
    const double diagonal = hypot(hypot(info->upper[0] - info->lower[0], info->upper[1] - info->lower[1]),
                                  info->upper[2] - info->lower[2]);
    for (int axis = 0; axis < 3; axis++)
        query.eye[axis] =
            (info->lower[axis] + info->upper[axis]) / 2 - sight[axis] * diagonal * 2 * pow(0.9, number);
    mat4 view, projection;
    glm_look(GLM_VEC3_ZERO, sight, GLM_ZUP, view);
    glm_perspective(glm_rad(60), 16.0f / 9, (float)diagonal / 1000, (float)diagonal * 10, projection);
    glm_mat4_mul(projection, view, projection);
    *frustum = whittle_frustum_from_matrix((float *)projection, query.eye, WHITTLE_DEPTH_MINUS_ONE_TO_ONE);
    query.frustum = frustum;
    query.projection_scale = 540 / tan(M_PI / 6);
    query.max_error = 1;
    query.cull_backfaces = true;
    return query;
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Each method serves a few frames in a row from each camera. */
static bool compare(const whittle_hierarchy *hierarchy, const flat_meshlet *clusters, const flat_meshlet *end)
{
    const uint32_t count = (uint32_t)(end - clusters);
    whittle_cut cut = {.clusters = calloc(count + 1, sizeof *cut.clusters), .cluster_capacity = count};
    double tree = 0, flat = 0, triangles = 0;
    bool equal = cut.clusters;
    for (int camera = 0; equal && camera < CAMERAS; camera++) {
        whittle_frustum frustum;
        view view;
        const whittle_cut_query query = place_camera(&hierarchy->info, camera, &frustum);
        const double start = cpu_seconds();
        for (int frame = 0; frame < FRAMES; frame++)
            whittle_cut_select(hierarchy, &query, &cut);
        const double middle = cpu_seconds();
        for (int frame = 0; frame < FRAMES; frame++)
            equal &= view_prepare(&view, &hierarchy->info, &query) &&
                     test_every_cluster(clusters, end, &view, query.max_error) == cut.counts.triangles;
        flat += (cpu_seconds() - middle) / (CAMERAS * FRAMES);
        tree += (middle - start) / (CAMERAS * FRAMES);
        triangles += (double)cut.counts.triangles / CAMERAS;
    }
    free(cut.clusters);
    printf("{\"clusters\": %u, \"triangles\": %.0f, \"tree_seconds\": %g, \"flat_seconds\": %g}\n", count,
           triangles, tree, flat);
    return equal;
}

static void measure(hierarchy_file *file)
{
    const whittle_cut_info *info = &file->hierarchy->info;
    size_t count = 0;
    for (uint32_t level = 0; level < info->level_count; level++)
        count += info->levels[level].clusters;
    flat_meshlet *clusters = ARENA_NEW(&file->task->scratch, flat_meshlet, count), *end = clusters;
    whittle_cut_page page = {.range = {file->hierarchy->head->head_size, 0}};
    for (uint32_t number = 0; number < info->page_count; number++) {
        file->touched = 0; /* everything stays resident */
        if (!clusters || !hierarchy_file_add_page(file, page.range.offset + page.range.size, &page))
            return;
        end = add_meshlets(resident_page(file->hierarchy, page.number), end);
    }
    if (!compare(file->hierarchy, clusters, end))
        fail(&file->task->error, WHITTLE_BAD_INPUT, "the two cuts differ");
}

int main(int argc, char **argv)
{
    task task;
    task_open(&task, &(whittle_job){0}, NULL);
    hierarchy_file file;
    if (hierarchy_file_open(&file, &task, argc == 2 ? argv[1] : ""))
        measure(&file);
    hierarchy_file_close(&file);
    whittle_outcome outcome;
    if (task_close(&task, &outcome) == WHITTLE_OK)
        return 0;
    fprintf(stderr, "%s\n", outcome.message);
    return 1;
}
