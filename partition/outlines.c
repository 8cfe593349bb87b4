#include "partition/outlines.h"
#include "measure/geometry.h"
#include "partition/fetch.h"
#include <string.h>

cluster_outline outline_of(const mesh *mesh, uint64_t cluster, const double apex[3])
{
    double twice_area = 0, six_volumes = 0;
    for (size_t face = 0; face < mesh->face_count; face++) {
        const double *corner = corner_position(mesh, face, 0);
        double normal[3];
        face_normal(mesh, face, normal);
        twice_area += sqrt(dot3(normal, normal));
        six_volumes +=
            dot3(normal, (double[]){corner[0] - apex[0], corner[1] - apex[1], corner[2] - apex[2]});
    }
    const double *middle = corner_position(mesh, mesh->face_count / 2, 0);
    return (cluster_outline){
        mesh_bounds(mesh), {middle[0], middle[1], middle[2]}, twice_area / 2, six_volumes / 6, cluster};
}

/* The members come in order, so that the sums do not depend on the ranks. */
static cluster_outline outline_region(const cluster_outline *members, size_t count)
{
    cluster_outline region = {.bounds = box_empty()};
    for (const cluster_outline *at = members; at < members + count; at++) {
        if (box_is_empty(&at->bounds))
            continue;
        if (box_is_empty(&region.bounds) || at <= members + count / 2) {
            memcpy(region.landmark, at->landmark, sizeof region.landmark);
            region.cluster = at->cluster;
        }
        box_include(&region.bounds, at->bounds.lower);
        box_include(&region.bounds, at->bounds.upper);
        region.area += at->area;
        region.volume += at->volume;
    }
    return region;
}

static cluster_outline collect_region(outlines *all, task *task, store *sent, uint32_t region)
{
    const uint32_t size = all->region_size;
    cluster_outline *members = ARENA_NEW(&task->scratch, cluster_outline, size);
    if (task_failed(task))
        return (cluster_outline){0};
    for (uint32_t i = 0; i < size; i++)
        members[i] = (cluster_outline){.bounds = box_empty(), .cluster = (uint64_t)region * size + i};
    const arena_mark mark = arena_save(&task->scratch);
    const record_list found = store_read(sent, region, STORE_CONSUME, &task->scratch);
    for (const record *at = found.items; at < found.items + found.count; at++)
        memcpy(&members[at->order - (uint64_t)region * size], at->bytes, sizeof *members);
    arena_restore(&task->scratch, mark);
    all->members[region] = members;
    return outline_region(members, size);
}

whittle_status outlines_gather(outlines *all, task *task, const cluster_outline *own, size_t count,
                               uint32_t cluster_count)
{
    arena *scratch = &task->scratch;
    const uint32_t size = (uint32_t)sqrt(cluster_count) + 1, regions = (cluster_count + size - 1) / size;
    *all = (outlines){regions, size, .members = ARENA_ZEROED(scratch, const void *, regions),
                      ARENA_ZEROED(scratch, bool, regions)};
    store *sent = store_create(task);
    for (size_t i = 0; i < count; i++)
        store_put_copy(sent, comm_share_owner(&task->comm, regions, own[i].cluster / size),
                       own[i].cluster / size, own[i].cluster, &own[i], sizeof *own);
    store_exchange(task, sent);
    const share held = comm_share(&task->comm, regions);
    cluster_outline *collected = ARENA_NEW(scratch, cluster_outline, held.end - held.begin);
    for (uint64_t region = held.begin; region < held.end && !task_failed(task); region++)
        collected[region - held.begin] = collect_region(all, task, sent, (uint32_t)region);
    store_destroy(sent);
    all->regions =
        comm_gather(&task->comm, collected, held.end - held.begin, sizeof *collected, scratch, &(size_t){0});
    for (size_t i = 0; i < count && !task_failed(task); i++)
        outlines_want(all, &own[i].bounds, 0);
    return outlines_fetch(all, task);
}

void outlines_renew_tables(outlines *all, arena *scratch)
{
    const outlines earlier = *all;
    all->members = ARENA_NEW(scratch, const void *, all->region_count);
    all->wanted = ARENA_NEW(scratch, bool, all->region_count);
    for (uint32_t region = 0; region < all->region_count && !arena_failed(scratch); region++) {
        all->members[region] = earlier.members[region];
        all->wanted[region] = earlier.wanted[region];
    }
}

static bool is_near(const cluster_outline *outline, const box *bounds, double reach)
{
    return !box_is_empty(&outline->bounds) &&
           box_gap_squared(&outline->bounds, bounds->lower, bounds->upper) <= reach * reach;
}

bool outlines_want(const outlines *all, const box *bounds, double reach)
{
    bool are_here = true;
    for (uint32_t region = 0; region < all->region_count; region++)
        if (!all->members[region] && is_near(&all->regions[region], bounds, reach))
            are_here = !(all->wanted[region] = true);
    return are_here;
}

whittle_status outlines_fetch(const outlines *all, task *task)
{
    fetch_blocks(task, all->members, all->wanted, all->region_count,
                 all->region_size * sizeof(cluster_outline));
    return task->error.status;
}

const cluster_outline *outlines_next_near(const outlines *all, const box *bounds, double reach,
                                          const cluster_outline *last)
{
    const uint64_t size = all->region_size, first = last ? last->cluster + 1 : 0;
    for (uint64_t region = first / size, i = first % size; region < all->region_count; region++, i = 0) {
        const cluster_outline *members = all->members[region];
        if (is_near(&all->regions[region], bounds, reach))
            for (; i < size; i++)
                if (is_near(&members[i], bounds, reach))
                    return &members[i];
    }
    return NULL;
}

const cluster_outline *outlines_nearest(const outlines *all, const double point[3])
{
    double least = INFINITY;
    for (const cluster_outline *at = all->regions; at < all->regions + all->region_count; at++)
        least = box_is_empty(&at->bounds) ? least : fmin(least, distance3(at->landmark, point));
    box bounds = box_empty();
    box_include(&bounds, point);
    const double reach = least * (1 + 0x1p-40); /* rounding must not leave that landmark out */
    if (!outlines_want(all, &bounds, reach))
        return NULL;
    const cluster_outline *nearest = NULL;
    for (const cluster_outline *at = NULL; (at = outlines_next_near(all, &bounds, reach, at));)
        if (!nearest || distance3(at->landmark, point) < distance3(nearest->landmark, point))
            nearest = at;
    return nearest;
}
