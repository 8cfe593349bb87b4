#include "load/stream.h"
#include "io/watch.h"
#include "load/claims.h"
#include "load/loader.h"
#include "mesh/rounding.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LEAST_TRIAL_RUNS = 8, MOST_TRIAL_RUNS = 256, RUNS_PER_TRIAL_RUN = 64 };
/* Vertices for each face; a planned cluster has 0.04. In memory, streaming took 15% off the time of a run at
 * 0.03, 10% at 0.07, and nothing from 0.085 on. */
static const double MOST_LOCKED = 0.1;
/* For each run, by its Euler number. A stream's round keeps its holes and handles, so the surface pays for
 * them: at 60 to 90, that added up to 20% to the mean error. Clean meshes have under 4. */
enum { MOST_MEAN_HOLES = 16 };
/* Each page may take a system call. An orderly file has 50 to 200 for a run. */
enum { MOST_MEAN_PAGES = 400 };
/* Sixteen for each point of the sampled error. */
enum { SAMPLED_FACES = 1 << 18 };

typedef struct stream_state {
    chunk_source source; /* first, so that a mesh's source leads here */
    task *task;
    stored_file file;
    /* What reading notes of each run. A run may be read twice, and then has its notes twice. */
    store *claims, *left_out;
    distributed_mesh sampled;
} stream_state;

static stream_state *state_of(const distributed_mesh *stream)
{
    return (stream_state *)stream->source;
}

static bool read_run(stream_state *state, uint64_t number, stored_run *run)
{
    arena *scratch = &state->task->scratch;
    return stored_run_read_faces(&state->file, number, scratch, run) &&
           stored_run_read_vertices(&state->file, run, scratch);
}

static bool read_and_note(chunk_source *source, uint64_t order, mesh *chunk)
{
    stream_state *state = (stream_state *)source;
    task *task = state->task;
    stored_run run;
    if (!read_run(state, order / cluster_order(1), &run))
        return false;
    *chunk = run.mesh;
    const int home = comm_share_owner(&task->comm, stored_run_count(&state->file), run.number);
    const uint64_t spacing = MAX(FACES_PER_SAMPLE, state->file.rows.faces.count / SAMPLED_FACES);
    const box bounds = mesh_bounds(chunk);
    if (chunk->face_count) {
        box_include(&state->sampled.bounds, bounds.lower);
        box_include(&state->sampled.bounds, bounds.upper);
    }
    return claims_send(state->claims, task, &state->file, &run) &&
           chunk_add_sample(&state->sampled, home, order, chunk, spacing) &&
           (!run.left_out ||
            store_put_copy(state->left_out, home, order, 0, &run.left_out, sizeof run.left_out));
}

static void weld(vertex *open)
{
    open->tag = (open->tag & ~VERTEX_ID_MASK) | welded_id(open->position);
}

typedef struct trial {
    uint64_t faces, vertices, locked, pages;
    uint64_t split_runs; /* that may have to be read again */
    uint64_t inexact;    /* coordinates that are no floats */
} trial;

static void try_run(stream_state *state, uint64_t number, trial *sums, box *bounds)
{
    arena *scratch = &state->task->scratch;
    stored_run run;
    state->file.next_run = UINT64_MAX;
    if (!stored_run_read_faces(&state->file, number, scratch, &run))
        return;
    if (run.locked_count > RUN_TRIANGLES / 2) /* spares the rest of the trial */
        input_fail(&state->file.input, "the faces are out of order");
    if (arena_failed(scratch) || !stored_run_read_vertices(&state->file, &run, scratch))
        return;
    for (vertex *at = run.mesh.vertices; at < run.mesh.vertices + run.mesh.vertex_count; at++) {
        box_include(bounds, at->position);
        for (int axis = 0; axis < 3; axis++)
            sums->inexact += round_to_float(at->position[axis]) != at->position[axis];
        if (at->tag & VERTEX_LOCKED)
            weld(at);
    }
    sums->faces += run.mesh.face_count;
    sums->vertices += run.mesh.vertex_count;
    sums->locked += run.locked_count;
    sums->pages += run.page_count;
    sums->split_runs += has_coincident_vertices(&run.mesh, scratch);
}

/* Collective. Reads evenly spaced runs. Sets the file's precision, and the estimates in `mesh`. */
static bool is_worth_streaming(stream_state *state, distributed_mesh *mesh)
{
    task *task = state->task;
    const uint64_t runs = stored_run_count(&state->file),
                   count = MIN(MAX(runs / RUNS_PER_TRIAL_RUN, LEAST_TRIAL_RUNS), MOST_TRIAL_RUNS);
    trial sums = {0};
    for (work_loop at = loop_own_share(task, count, 1, NO_PROGRESS); loop_next(&at);)
        try_run(state, (2 * at.index + 1) * runs / (2 * count), &sums, &mesh->bounds);
    comm_sum(&task->comm, (uint64_t *)&sums, sizeof sums / sizeof(uint64_t));
    comm_bounds(&task->comm, &mesh->bounds);
    const error_info error = comm_recover(&task->comm);
    if (error.status != WHITTLE_BAD_INPUT)
        task->error = error;
    const double locked = (double)sums.locked / fmax(1, (double)sums.faces);
    mesh->shared_vertices = (uint64_t)(locked * (double)state->file.rows.faces.count);
    state->file.layout.doubles = sums.inexact > 0;
    bool is_precision_known = true;
    for (int axis = 0; axis < 3; axis++)
        is_precision_known &= sums.inexact || state->file.rows.axes[axis].type == SCALAR_FLOAT32;
    const double euler = (double)sums.vertices - (double)(sums.faces + sums.locked) / 2;
    return error.status == WHITTLE_OK && -euler <= (double)(count * MOST_MEAN_HOLES) && is_precision_known &&
           sums.faces > count * RUN_TRIANGLES / 2 && locked <= MOST_LOCKED &&
           sums.pages <= count * MOST_MEAN_PAGES && sums.split_runs <= count / 8;
}

bool stream_open(distributed_mesh *mesh, const source *source, const stored_rows *rows)
{
    task *task = source->task;
    if (collective_status(&task->comm) != WHITTLE_OK)
        return false;
    stream_state tried = {
        {read_and_note}, task, .file = {source->input, *rows, .layout = source->tables[0].layout}};
    distributed_mesh estimates = {.bounds = box_empty()};
    if (!is_worth_streaming(&tried, &estimates))
        return false;
    stream_state *state = malloc(sizeof *state);
    if (!state) {
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
        return false;
    }
    *state = tried;
    state->file.input.file = fcntl(source->input.file, F_DUPFD_CLOEXEC, 0);
    if (state->file.input.file < 0)
        input_fail(&source->input, "cannot open: %m");
    state->claims = store_create(task);
    state->left_out = store_create(task);
    distributed_open(&state->sampled, task, &state->file.layout);
    distributed_open(mesh, task, &state->file.layout);
    mesh->source = &state->source;
    mesh->cluster_count = (uint32_t)stored_run_count(&state->file);
    mesh->triangles = mesh->placed = rows->faces.count;
    mesh->shared_vertices = estimates.shared_vertices;
    mesh->bounds = estimates.bounds;
    const share own = comm_share(&task->comm, mesh->cluster_count);
    for (uint64_t run = own.begin; run < own.end; run++)
        store_put(mesh->meshes, task->comm.rank, cluster_order(run), 0, 0);
    store_seal(mesh->meshes);
    store_seal(mesh->payloads);
    return true;
}

static int compare_indices(const void *a, const void *b)
{
    const uint32_t first = (uint32_t)(*(const uint64_t *)a), second = (uint32_t)(*(const uint64_t *)b);
    return (first > second) - (first < second);
}

/* The corrections are sorted. Only vertices that have all the `flags` are looked up. */
static void correct_vertices(mesh *chunk, const uint64_t *corrections, size_t count, uint64_t flags)
{
    for (vertex *at = chunk->vertices; at < chunk->vertices + chunk->vertex_count; at++) {
        const uint64_t *found = (at->tag & flags) == flags ? bsearch(&at->tag, corrections, count,
                                                                     sizeof *corrections, compare_indices)
                                                           : NULL;
        at->tag |= found ? VERTEX_SHARED | VERTEX_LOCKED : 0;
        if (found && *found & CORRECT_OPEN)
            weld(at);
    }
}

/* Gives the number of faces that have two corners at one point. */
static uint32_t drop_welded_faces(mesh *chunk, arena *scratch)
{
    const local_index *points = mesh_points(chunk, scratch);
    const uint32_t count = chunk->face_count;
    chunk->face_count = 0;
    for (const local_index *face = chunk->corners; points && face < chunk->corners + 3 * (size_t)count;
         face += 3) {
        const local_index a = points[face[0]], b = points[face[1]], c = points[face[2]];
        if (a != b && b != c && c != a)
            memmove(chunk->corners + 3 * (size_t)chunk->face_count++, face, sizeof(local_index[3]));
    }
    mesh_drop_unused(chunk, scratch);
    return count - chunk->face_count;
}

typedef struct corrector {
    stream_state *state;
    store *corrections;
} corrector;

/* Open vertices were locked, so they are all still there. If two of them weld, a collapse may have joined
 * both to a third, which would give that edge four faces. */
static void correct_chunk(work_unit *unit, void *context)
{
    const corrector *corrector = context;
    size_t count = 0;
    uint64_t *corrections = store_read_items(corrector->corrections, unit->cluster, sizeof *corrections,
                                             STORE_CONSUME, unit->scratch, &count);
    if (!count)
        return;
    qsort(corrections, count, sizeof *corrections, compare_indices);
    uint64_t kinds = 0;
    for (size_t i = 0; i < count; i++)
        kinds |= corrections[i];
    correct_vertices(&unit->mesh, corrections, count, VERTEX_LOCKED);
    stored_run run;
    if ((!(kinds & CORRECT_SHARED) && !has_coincident_vertices(&unit->mesh, unit->scratch)) ||
        !read_run(corrector->state, unit->cluster, &run))
        return;
    unit->mesh = run.mesh;
    correct_vertices(&unit->mesh, corrections, count, 0);
    unit->totals.sums[0] = drop_welded_faces(&unit->mesh, unit->scratch);
}

/* Collective. */
static uint64_t count_left_out(stream_state *state)
{
    task *task = state->task;
    uint64_t sum = 0;
    store_exchange(task, state->left_out);
    for (work_loop at = loop_over(task, (share){0, store_bin_count(state->left_out)}, 1, NO_PROGRESS);
         loop_next(&at);) {
        const record_list notes =
            store_read(state->left_out, store_bin(state->left_out, at.index), STORE_CONSUME, &task->scratch);
        sum += notes.count ? *(const uint32_t *)notes.items->bytes : 0;
    }
    comm_sum(&task->comm, &sum, 1);
    return sum;
}

uint64_t stream_correct(distributed_mesh *stream, distributed_mesh *result, saved_step *step)
{
    stream_state *state = state_of(stream);
    task *task = state->task;
    corrector corrector = {state, store_create(task)};
    cluster_map map = {correct_chunk, &corrector, CHUNK_CONSUME, result, .is_saved = true};
    claims_answer(state->claims, task, corrector.corrections);
    if (comm_max_of(&task->comm, store_bin_count(corrector.corrections)) || task->checkpoint)
        map_clusters(result, &map);
    store_destroy(corrector.corrections);
    *step = map.step;
    return stream->triangles - count_left_out(state) - map.totals.sums[0];
}

whittle_status stream_finish(distributed_mesh *stream, uint64_t triangles)
{
    stream_state *state = state_of(stream);
    task *task = state->task;
    watch_check(task, WATCH_READING);
    warn_of_left_out(task, stream->triangles - triangles);
    stream->triangles = stream->placed = triangles;
    stream->bounds = state->sampled.bounds;
    comm_bounds(&task->comm, &stream->bounds);
    store_destroy(stream->samples);
    stream->samples = state->sampled.samples;
    state->sampled.samples = NULL;
    return store_exchange(task, stream->samples);
}

void stream_close(distributed_mesh *stream)
{
    stream_state *state = state_of(stream);
    distributed_close(stream);
    stream->source = NULL;
    if (!state)
        return;
    input_close(&state->file.input);
    store_destroy(state->claims);
    store_destroy(state->left_out);
    distributed_close(&state->sampled);
    free(state);
}
