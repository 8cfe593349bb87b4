/* Each face of the source gives its area and its values to the nearest face of the result. Since every face
 * counts once, by its true area, the integral is kept even where a field peaks on a few small faces. One that
 * is large beside the face that it finds is cut into sub-triangles, which ask again. */
#include "merge/face_fields.h"
#include "io/omissions.h"
#include "io/words.h"
#include "measure/geometry.h"
#include "merge/face_ids.h"
#include "partition/probe_site.h"
#include "partition/scatter.h"

/* A face of the result should get LEAST_SAMPLES. An asker is a run of a chunk's faces, short enough that its
 * answers fit a rank's working memory. */
enum { LEAST_SAMPLES = 8, MOST_STEPS = 4, ASKER_FACES = 2048 };

static const float LEAST_AREA = 1e-30f; /* of the result's mean; a face without any still has values */

typedef struct found_face {
    uint32_t cluster, face;
    float area; /* in units of the averager's; above 0 where there is a face */
} found_face;

/* A record for a cluster has a count of faces, and then for each its number and a mean for each field. */
typedef struct weighted_mean {
    double mean, area;
} weighted_mean;

typedef struct averager {
    const layout *fields;
    double unit_area;
    partition askers;
    uint32_t next_asker;
    probes centroids, parts;
    store *sums; /* a bin for each cluster */
} averager;

typedef struct face_range {
    const work_unit *unit;
    uint32_t asker, first, count;
} face_range;

static void strip_chunk(work_unit *unit, void *context)
{
    (void)context;
    unit->mesh.layout = unit->map->layout;
}

static void drop_fields(distributed_mesh *mesh)
{
    store_destroy(mesh->payloads);
    mesh->payloads = NULL;
    mesh->face_layout = (layout){0};
}

whittle_status face_fields_take(distributed_mesh *source, distributed_mesh *mesh)
{
    if (!mesh->face_layout.count)
        return mesh->task->error.status;
    map_clusters(mesh, &(cluster_map){strip_chunk, .result = source, .layout = layout_bare(&mesh->layout),
                                      .keeps_faces = true});
    drop_fields(mesh);
    return mesh->task->error.status;
}

void face_fields_omit(distributed_mesh *mesh, const char *path)
{
    const layout *fields = &mesh->face_layout;
    if (!fields->count)
        return;
    json_t *omissions = json_object();
    for (const attribute *at = fields->attributes; at < fields->attributes + fields->count; at++)
        omit(omissions, "the face %s %s", at->kind == ATTRIBUTE_FIELD ? "field" : "ids", array_name(at).text);
    warn_of_omissions(mesh->task, path, omissions);
    json_decref(omissions);
    drop_fields(mesh);
}

static void describe_faces(const void *context, uint32_t asker, const mesh *surface, const nearest_hit *hits,
                           size_t count, void *descriptions)
{
    (void)asker;
    const averager *averager = context;
    for (size_t i = 0; i < count; i++)
        ((found_face *)descriptions)[i] =
            (found_face){mesh_row(surface, 0)->label, hits[i].face,
                         fmaxf((float)(face_area(surface, hits[i].face) / averager->unit_area), LEAST_AREA)};
}

/* The centroids of the steps² equal sub-triangles of a face. */
static void sample_face(const mesh *mesh, size_t face, uint32_t steps, vertex *points, float (*normals)[3])
{
    const double *a = corner_position(mesh, face, 0), *b = corner_position(mesh, face, 1),
                 *c = corner_position(mesh, face, 2);
    double normal[3];
    face_normal(mesh, face, normal);
    normalize3(normal);
    for (uint32_t i = 0; i < steps * steps; i++) {
        const uint32_t row = i / steps, column = i % steps;
        const bool is_turned = row + column >= steps;
        const double u = (is_turned ? steps - row - 1.0 / 3 : row + 1.0 / 3) / steps,
                     v = (is_turned ? steps - column - 1.0 / 3 : column + 1.0 / 3) / steps;
        points[i].tag = 0;
        for (int axis = 0; axis < 3; axis++) {
            points[i].position[axis] = a[axis] + u * (b[axis] - a[axis]) + v * (c[axis] - a[axis]);
            normals[i][axis] = (float)normal[axis];
        }
    }
}

/* `steps` is NULL for the centroids. */
static void ask(probes *probes, face_range range, const uint8_t *steps)
{
    vertex *points = ARENA_NEW(range.unit->scratch, vertex, PROBE_BATCH);
    float(*normals)[3] = arena_take(range.unit->scratch, PROBE_BATCH, sizeof *normals);
    for (uint32_t i = 0, asked = 0, count = 0; i < range.count && !arena_failed(range.unit->scratch); i++) {
        const uint32_t own = steps ? steps[i] : 1;
        sample_face(&range.unit->mesh, range.first + i, own, points + count, normals + count);
        count += own * own;
        if (count && (i + 1 == range.count || count + MOST_STEPS * MOST_STEPS > PROBE_BATCH)) {
            probes_ask(probes, range.asker, asked, points, *normals, count);
            asked += count;
            count = 0;
        }
    }
}

/* Into how many parts each face's sides are cut; 0 where its centroid is enough. NULL on failure. */
static uint8_t *choose_steps(const averager *averager, face_range range, const found_face **found)
{
    *found = probes_read_descriptions(&averager->centroids, range.asker, range.count);
    uint8_t *steps = *found ? ARENA_NEW(range.unit->scratch, uint8_t, range.count) : NULL;
    for (uint32_t i = 0; steps && i < range.count; i++) {
        const double share =
            face_area(&range.unit->mesh, range.first + i) / averager->unit_area / (*found)[i].area;
        const double wanted = ceil(sqrt(LEAST_SAMPLES * share));
        steps[i] = wanted > 1 ? (uint8_t)fmin(wanted, MOST_STEPS) : 0;
    }
    return steps;
}

static void ask_centroids(averager *averager, face_range range)
{
    ask(&averager->centroids, range, NULL);
}

static void ask_parts(averager *averager, face_range range)
{
    const found_face *found = NULL;
    const uint8_t *steps = choose_steps(averager, range, &found);
    if (steps)
        ask(&averager->parts, range, steps);
}

/* Keys are the cluster and face that a sample has found, and values its own face in the range. */
static size_t list_samples(const averager *averager, face_range range, const uint8_t *steps,
                           const found_face *centroids, keyed **list)
{
    size_t part_count = 0, count = 0;
    for (uint32_t i = 0; i < range.count; i++)
        part_count += (size_t)steps[i] * steps[i];
    const found_face *parts = probes_read_descriptions(&averager->parts, range.asker, part_count);
    keyed *samples = *list = ARENA_NEW(range.unit->scratch, keyed, 2 * (part_count + range.count));
    if (arena_failed(range.unit->scratch))
        return 0;
    for (uint32_t i = 0; i < range.count; i++)
        for (int k = 0; k < (steps[i] ? steps[i] * steps[i] : 1); k++) {
            const found_face *found = steps[i] ? parts++ : &centroids[i];
            samples[count] = (keyed){cluster_order(found->cluster) | found->face, i};
            count += found->area > 0;
        }
    sort_keyed(samples, samples + count, count);
    return count;
}

/* Equal means are not blended, as rounding would make a constant vary. An id cannot be averaged, so its
 * "mean" is the one that has come with the largest area. */
static void add_to_mean(const attribute *field, weighted_mean added, weighted_mean *to)
{
    const double area = to->area + added.area;
    if (field->kind != ATTRIBUTE_FIELD || to->area == 0)
        *to = added.area > to->area ? added : *to;
    else if (added.mean == to->mean || added.area == 0)
        to->area = area;
    else
        *to = (weighted_mean){(to->mean * to->area + added.mean * added.area) / area, area};
}

static double value_of(const attribute *field, weighted_mean found)
{
    return field->kind != ATTRIBUTE_FIELD || found.area > 0 ? found.mean : NAN;
}

static void add_sample(const layout *fields, const attribute_word *row, double area, weighted_mean *sums)
{
    for (uint32_t i = 0; i < fields->count; i++) {
        const attribute *field = &fields->attributes[i];
        const double value = number_from_words(field, row + field->offset);
        if (!isnan(value))
            add_to_mean(field, (weighted_mean){value, area}, &sums[i]);
    }
}

static size_t sums_size(const layout *fields)
{
    return sizeof(uint64_t) + fields->count * sizeof(weighted_mean);
}

/* The samples are sorted, and all in one cluster. */
static void send_to_cluster(const averager *averager, face_range range, const uint8_t *steps,
                            const keyed *samples, size_t count)
{
    const layout *fields = averager->fields;
    const uint64_t cluster = samples->key / cluster_order(1);
    size_t faces = 1;
    for (size_t i = 1; i < count; i++)
        faces += samples[i].key != samples[i - 1].key;
    uint64_t *head = store_put(averager->sums, partition_rank(averager->parts.target.plan, cluster), cluster,
                               range.unit->order + range.first, sizeof *head + faces * sums_size(fields));
    if (!head)
        return;
    *head = faces;
    char *room = memset(head + 1, 0, faces * sums_size(fields));
    for (size_t i = 0; i < count; i++) {
        const size_t face = range.first + samples[i].value;
        const double parts = fmax(1, steps[samples[i].value] * steps[samples[i].value]);
        room += i && samples[i].key != samples[i - 1].key ? sums_size(fields) : 0;
        *(uint64_t *)room = (uint32_t)samples[i].key;
        add_sample(fields, unit_face_rows(range.unit) + face * fields->width,
                   fmax(face_area(&range.unit->mesh, face) / averager->unit_area / parts, LEAST_AREA),
                   (weighted_mean *)(room + sizeof(uint64_t)));
    }
}

static void send_sums(averager *averager, face_range range)
{
    const found_face *centroids = NULL;
    const uint8_t *steps = choose_steps(averager, range, &centroids);
    keyed *samples = NULL;
    const size_t count = steps ? list_samples(averager, range, steps, centroids, &samples) : 0;
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && (samples[end].key ^ samples[begin].key) < cluster_order(1))
            end++;
        send_to_cluster(averager, range, steps, samples + begin, end - begin);
    }
}

typedef struct range_map {
    averager *averager;
    void (*work)(averager *averager, face_range range);
} range_map;

static void visit_ranges(work_unit *unit, void *context)
{
    const range_map *map = context;
    for (uint32_t first = 0; first < unit->mesh.face_count; first += ASKER_FACES) {
        const arena_mark mark = arena_save(unit->scratch);
        const uint32_t left = unit->mesh.face_count - first;
        map->work(map->averager, (face_range){unit, map->averager->next_asker++, first,
                                              left < ASKER_FACES ? left : ASKER_FACES});
        arena_restore(unit->scratch, mark);
    }
}

/* Each rank numbers its askers within a range of its own. */
static void map_ranges(distributed_mesh *source, range_map map)
{
    const uint32_t first = (uint32_t)source->task->comm.rank << map.averager->askers.node_shift;
    map.averager->next_asker = first;
    map_clusters(source, &(cluster_map){visit_ranges, &map, .access = CHUNK_KEEP});
    if ((map.averager->next_asker - first) >> map.averager->askers.node_shift)
        fail(&source->task->error, WHITTLE_NO_MEMORY, "one rank has too many faces to average their fields");
}

/* In the order of the source's faces, so that the ranks do not show in the rounding. */
static void gather_sums(const averager *averager, const work_unit *unit, weighted_mean *sums,
                        bool *has_samples)
{
    const layout *fields = averager->fields;
    size_t count = 0;
    const keyed *tickets = store_tickets(averager->sums, unit->cluster, unit->scratch, &count);
    for (size_t i = 0; i < count; i++) {
        const arena_mark mark = arena_save(unit->scratch);
        const uint64_t *faces =
            store_fetch(averager->sums, unit->cluster, tickets[i], SIZE_MAX, unit->scratch);
        if (!faces)
            return;
        const char *at = (const char *)(faces + 1);
        for (uint64_t left = *faces; left; left--, at += sums_size(fields)) {
            const uint64_t face = *(const uint64_t *)at;
            const weighted_mean *added = (const weighted_mean *)(at + sizeof face);
            weighted_mean *to = sums + face * fields->count;
            for (uint32_t k = 0; k < fields->count; k++)
                add_to_mean(&fields->attributes[k], added[k], &to[k]);
            has_samples[face] = true;
        }
        arena_restore(unit->scratch, mark);
    }
}

/* A sliver, or a face that closes a hole, may be nearest to no sample. It takes the nearest face's row. */
static void fill_gaps(const averager *averager, const mesh *cluster, const bool *has_samples,
                      attribute_word *rows, arena *scratch)
{
    const size_t width = averager->fields->width;
    mesh filled = *cluster;
    filled.face_count = 0;
    filled.corners = ARENA_NEW(scratch, local_index, 3 * (size_t)cluster->face_count);
    local_index *faces = ARENA_NEW(scratch, local_index, cluster->face_count);
    for (uint32_t face = 0; face < cluster->face_count && !arena_failed(scratch); face++) {
        memcpy(filled.corners + 3 * (size_t)filled.face_count, cluster->corners + 3 * (size_t)face,
               sizeof(local_index[3]));
        faces[filled.face_count] = face;
        filled.face_count += has_samples[face];
    }
    nearest_index index;
    if (!filled.face_count || filled.face_count == cluster->face_count ||
        !nearest_build(&index, &filled, scratch))
        return;
    for (size_t face = 0; face < cluster->face_count; face++) {
        if (has_samples[face])
            continue;
        vertex centroid;
        float normal[3];
        nearest_hit hit = {.distance = INFINITY};
        sample_face(cluster, face, 1, &centroid, &normal);
        nearest_improve(&index, centroid.position, sizeof centroid, 1, normal, averager->parts.reader.penalty,
                        &hit);
        if (hit.face != NO_INDEX)
            memcpy(rows + face * width, rows + faces[hit.face] * width, width * sizeof *rows);
    }
}

static void take_means(work_unit *unit, void *context)
{
    const averager *averager = context;
    const layout *fields = averager->fields;
    const size_t count = unit->mesh.face_count;
    attribute_word *rows = ARENA_NEW(unit->scratch, attribute_word, count * fields->width);
    bool *has_samples = ARENA_ZEROED(unit->scratch, bool, count);
    const arena_mark mark = arena_save(unit->scratch);
    weighted_mean *sums = ARENA_ZEROED(unit->scratch, weighted_mean, count * fields->count);
    if (arena_failed(unit->scratch))
        return;
    gather_sums(averager, unit, sums, has_samples);
    for (size_t face = 0; face < count; face++)
        for (const attribute *at = fields->attributes; at < fields->attributes + fields->count; at++, sums++)
            words_from_number(at, value_of(at, *sums), rows + face * fields->width + at->offset);
    arena_restore(unit->scratch, mark);
    fill_gaps(averager, &unit->mesh, has_samples, rows, unit->scratch);
    unit->payload = (record){.size = count * fields->width * sizeof *rows, .bytes = rows};
}

static void average(distributed_mesh *result, distributed_mesh *source, const probe_site *site)
{
    const probe_target target = site_as_target(site);
    task *task = result->task;
    double area = 0;
    for (uint32_t region = 0; region < site->outlines.region_count; region++)
        area += site->outlines.regions[region].area;
    averager averager = {&source->face_layout, area > 0 ? area / (double)result->triangles : 1, site->askers,
                         .sums = store_create(task)};
    /* On a sheet that is thinner than a face is wide, each side keeps its own values. */
    const probe_reader reader = {sizeof(found_face), describe_faces, &averager,
                                 .penalty = sqrt(averager.unit_area)};
    probes_open(&averager.centroids, target, &averager.askers, &reader);
    probes_open(&averager.parts, target, &averager.askers, &reader);
    map_ranges(source, (range_map){&averager, ask_centroids});
    probes_answer(&averager.centroids);
    map_ranges(source, (range_map){&averager, ask_parts});
    probes_answer(&averager.parts);
    map_ranges(source, (range_map){&averager, send_sums});
    probes_close(&averager.centroids);
    probes_close(&averager.parts);
    store_exchange(task, averager.sums);
    map_clusters(result, &(cluster_map){take_means, &averager, CHUNK_CONSUME, .result = result});
    result->face_layout = source->face_layout;
    store_destroy(averager.sums);
}

whittle_status face_fields_average(distributed_mesh *result, distributed_mesh *source)
{
    task *task = result->task;
    if (!source->face_layout.count || !result->triangles)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    probe_site site;
    if (probe_site_open(&site, result) == WHITTLE_OK)
        average(result, source, &site);
    distributed_close(&site.shapes);
    arena_restore(&task->scratch, mark);
    return face_ids_attach(result);
}
