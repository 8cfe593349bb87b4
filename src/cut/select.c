/* Choosing a cut by walking the tree of groups. Karis, Stubbe and Wihlidal, "A deep dive into Nanite
 * virtualized geometry", 2021; Cignoni et al., "Batched multi triangulation", 2005. */
#include "hierarchy.h"
#include "view.h"
#include <float.h>
#include <string.h>

typedef struct walk {
    const whittle_hierarchy *hierarchy;
    const view *view;
    whittle_cut *cut;
    double threshold;
    uint64_t budget; /* the walk gives up beyond it */
    double least_refined,
        most_kept; /* errors on either side of the threshold: between them nothing changes */
} walk;

/* The wanted pages are a heap with the least urgent on top, until they are sorted at the end. */
static bool is_less_urgent(const whittle_cut_request *a, const whittle_cut_request *b)
{
    return a->priority != b->priority ? a->priority < b->priority : a->page > b->page;
}

static void replace_top(whittle_cut_request *heap, size_t count, whittle_cut_request request)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && is_less_urgent(&heap[child + 1], &heap[child]);
        if (!is_less_urgent(&heap[child], &request))
            break;
        heap[at] = heap[child];
    }
    heap[at] = request;
}

static void want(whittle_cut *cut, const group_record *group, double priority)
{
    const whittle_cut_request request = {{group->offset, group->size}, priority, group->page};
    whittle_cut_request *heap = cut->wanted;
    uint32_t at = cut->wanted_count++;
    if (at < cut->wanted_capacity) {
        for (; at && is_less_urgent(&request, &heap[(at - 1) / 2]); at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
        heap[at] = request;
    } else if (cut->wanted_capacity && is_less_urgent(heap, &request)) {
        replace_top(heap, cut->wanted_capacity, request);
    }
}

static void sort_wanted(whittle_cut *cut)
{
    size_t count = cut->wanted_count < cut->wanted_capacity ? cut->wanted_count : cut->wanted_capacity;
    while (count-- > 1) {
        const whittle_cut_request least = cut->wanted[0];
        replace_top(cut->wanted, count, cut->wanted[count]);
        cut->wanted[count] = least;
    }
}

static void choose_clusters(const walk *walk, const page_record *page, uint32_t planes)
{
    whittle_cut *cut = walk->cut;
    const cluster_record *clusters = page_clusters(page);
    uint32_t source = UINT32_MAX;
    double error = 0;
    bool refined = false;
    for (uint32_t i = 0; i < page->cluster_count; i++) {
        if (clusters[i].source != source) { /* the builder keeps those of one source together */
            source = clusters[i].source;
            error = source == NO_SOURCE ? 0 : group_error(walk->view, &page->sources[source]);
            refined = error > walk->threshold && walk->hierarchy->slots[page->sources[source].page].usable;
        }
        if (refined || !cluster_shows(walk->view, &clusters[i], planes, &cut->counts))
            continue;
        if (cut->cluster_count < cut->cluster_capacity)
            cut->clusters[cut->cluster_count] = (whittle_cut_choice){page->group.page, i};
        cut->cluster_count++;
        cut->counts.triangles += clusters[i].last_triangle + 1u;
        cut->error = error > cut->error ? error : cut->error;
    }
}

static void visit(walk *walk, const group_record *group, uint32_t planes)
{
    const page_slot *slot = &walk->hierarchy->slots[group->page];
    whittle_cut *cut = walk->cut;
    if (slot->link != group || cut->counts.triangles > walk->budget ||
        !group_shows(walk->view, group, &planes, &cut->counts))
        return;
    const double error = group_error(walk->view, group);
    if (!(error > walk->threshold)) {
        walk->most_kept = error > walk->most_kept ? error : walk->most_kept;
        return;
    }
    if (!slot->page)
        want(cut, group, error);
    if (!slot->usable)
        return;
    walk->least_refined = error < walk->least_refined ? error : walk->least_refined;
    if (cut->used_count < cut->used_capacity)
        cut->used[cut->used_count] = group->page;
    cut->used_count++;
    choose_clusters(walk, slot->page, planes);
    for (uint32_t i = 0; i < slot->page->source_count; i++)
        visit(walk, &slot->page->sources[i], planes);
}

static walk walk_tree(const whittle_hierarchy *hierarchy, const view *view, double threshold, uint64_t budget,
                      whittle_cut *cut)
{
    cut->cluster_count = cut->wanted_count = cut->used_count = 0;
    cut->error = hierarchy->slots[0].usable ? 0 : INFINITY;
    cut->counts = (whittle_cut_counts){0};
    walk walk = {hierarchy, view, cut, threshold, budget, INFINITY, 0};
    visit(&walk, &hierarchy->head->root, view->planes);
    return walk;
}

/* Halfway in the order of doubles, and below `high`. */
static double halfway(double low, double high)
{
    uint64_t bits[2];
    memcpy(&bits[0], &low, sizeof low);
    memcpy(&bits[1], &high, sizeof high);
    bits[0] += (bits[1] - bits[0]) / 2;
    memcpy(&low, &bits[0], sizeof low);
    return low;
}

/* Bisects over the groups' errors. A walk stops at the budget, so the cost follows the budget and not the
 * hierarchy, and no queue is needed. */
static double threshold_for_budget(const whittle_hierarchy *hierarchy, const view *view, double low,
                                   uint64_t budget)
{
    double high = DBL_MAX;
    for (double tried = low; low < high; tried = halfway(low, high)) {
        whittle_cut trial = {0};
        const walk walk = walk_tree(hierarchy, view, tried, budget, &trial);
        if (trial.counts.triangles > budget)
            low = walk.least_refined;
        else
            high = walk.most_kept > low ? walk.most_kept : low;
    }
    return high;
}

whittle_cut_status whittle_cut_select(const whittle_hierarchy *hierarchy, const whittle_cut_query *query,
                                      whittle_cut *cut)
{
    view view;
    if (!view_prepare(&view, &hierarchy->info, query))
        return WHITTLE_CUT_MISUSE;
    double threshold = query->max_error > DBL_MAX ? DBL_MAX : query->max_error > 0 ? query->max_error : 0;
    if (query->max_triangles)
        threshold = threshold_for_budget(hierarchy, &view, threshold, query->max_triangles);
    walk_tree(hierarchy, &view, threshold, UINT64_MAX, cut);
    sort_wanted(cut);
    return WHITTLE_CUT_OK;
}
