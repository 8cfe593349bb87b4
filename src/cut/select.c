/* Choosing a cut by walking the tree of groups. Karis, Stubbe and Wihlidal, "A deep dive into Nanite
 * virtualized geometry", 2021; Cignoni et al., "Batched multi triangulation", 2005. */
#include "hierarchy.h"
#include "view.h"
#include <float.h>
#include <string.h>

enum { PREFETCHED_LINES = 8 }; /* a page's own record, and those of its sources */

typedef struct descent {
    const whittle_hierarchy *hierarchy;
    const view *view;
    whittle_cut *cut;
    double threshold;
    uint64_t budget; /* the walk gives up beyond it */
    /* The nearest errors above and below the threshold: any threshold between them gives the same cut. */
    double least_refined, most_kept;
} descent;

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

/* Meshlets `first` to `end`, which have one source. Gives whether any is in view. */
static bool choose_meshlets(const descent *descent, const page_record *page, uint32_t first, uint32_t end,
                            uint32_t planes)
{
    whittle_cut *cut = descent->cut;
    const view *restrict view = descent->view;
    const meshlet_record *meshlets = page_meshlets(page);
    whittle_cut_counts counts = cut->counts;
    uint32_t count = cut->cluster_count;
    for (uint32_t i = first; i < end; i++) {
        const uint32_t shows = meshlet_is_visible(view, &meshlets[i], planes, &counts);
        if (count < cut->cluster_capacity)
            cut->clusters[count] = (whittle_cut_choice){page->group.page, i};
        count += shows;
        counts.triangles += (meshlets[i].last_triangle + 1u) & -shows;
    }
    const bool has_chosen = count > cut->cluster_count;
    cut->cluster_count = count;
    cut->counts = counts;
    return has_chosen;
}

/* The one that selects, in grid steps. */
static float source_error(const descent *descent, const page_record *page, uint32_t source)
{
    return descent->view->is_visual ? source_visual_error(&descent->hierarchy->info, page, source)
                                    : page->sources[source].error;
}

static void note_error(const descent *descent, const group_record *source, double error)
{
    whittle_cut *cut = descent->cut;
    const double geometric =
        descent->view->is_visual ? projected_group_error(descent->view, source, source->error) : error;
    cut->error = error > cut->error ? error : cut->error;
    cut->geometric_error = geometric > cut->geometric_error ? geometric : cut->geometric_error;
}

/* The records of refined meshlets are never touched. Returns a bit, modulo 64, for each source whose error
 * shows. */
static uint64_t choose_in_page(descent *descent, const page_record *page, uint32_t planes)
{
    uint64_t showing = 0;
    uint32_t first = 0;
    for (uint32_t i = 0; i < page->source_count; first += page->sources[i++].held) {
        const group_record *source = &page->sources[i];
        const double error = projected_group_error(descent->view, source, source_error(descent, page, i));
        const bool shows = error > descent->threshold;
        showing |= (uint64_t)shows << i % 64;
        descent->most_kept = !shows && error > descent->most_kept ? error : descent->most_kept;
        const page_slot *slot = &descent->hierarchy->slots[source->page];
        if (!shows || !slot->usable) {
            if (choose_meshlets(descent, page, first, first + source->held, planes))
                note_error(descent, source, error);
        } else if (slot->link == source) {
            for (size_t line = 0; line < PREFETCHED_LINES; line++)
                __builtin_prefetch((const char *)slot->page + 64 * line);
        }
    }
    choose_meshlets(descent, page, first, page->meshlet_count, planes);
    return showing;
}

static void visit(descent *descent, const group_record *group, float own_error, uint32_t planes)
{
    const page_slot *slots = descent->hierarchy->slots;
    const page_record *page = slots[group->page].page;
    whittle_cut *cut = descent->cut;
    if (cut->counts.triangles > descent->budget ||
        !group_is_visible(descent->view, group, &planes, &cut->counts))
        return;
    const double error = projected_group_error(descent->view, group, own_error);
    if (!(error > descent->threshold))
        return;
    if (!page)
        want(cut, group, error);
    if (!page || !slots[group->page].usable)
        return;
    descent->least_refined = error < descent->least_refined ? error : descent->least_refined;
    if (cut->used_count < cut->used_capacity)
        cut->used[cut->used_count] = group->page;
    cut->used_count++;
    const uint64_t showing = choose_in_page(descent, page, planes);
    for (uint32_t i = 0; showing && i < page->source_count; i++)
        if (showing >> i % 64 & 1 && slots[page->sources[i].page].link == &page->sources[i])
            visit(descent, &page->sources[i], source_error(descent, page, i), planes);
}

static descent walk_tree(const whittle_hierarchy *hierarchy, const view *view, double threshold,
                         uint64_t budget, whittle_cut *cut)
{
    cut->cluster_count = cut->wanted_count = cut->used_count = 0;
    cut->error = cut->geometric_error = hierarchy->slots[0].usable ? 0 : INFINITY;
    cut->counts = (whittle_cut_counts){0};
    descent descent = {hierarchy, view, cut, threshold, budget, INFINITY, 0};
    visit(&descent, &hierarchy->head->root, hierarchy->head->root.error, view->planes);
    return descent;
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
        const descent descent = walk_tree(hierarchy, view, tried, budget, &trial);
        if (trial.counts.triangles > budget)
            low = descent.least_refined;
        else
            high = descent.most_kept > low ? descent.most_kept : low;
    }
    return high;
}

whittle_cut_status whittle_cut_select(const whittle_hierarchy *hierarchy, const whittle_cut_query *query,
                                      whittle_cut *cut)
{
    static const whittle_cut_query zeroes;
    if (query->version > WHITTLE_INTERFACE_VERSION ||
        memcmp(query->reserved, zeroes.reserved, sizeof zeroes.reserved) != 0)
        return WHITTLE_CUT_BAD_VERSION;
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
