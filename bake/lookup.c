/* Requests first stay on the rank that asks, since only their counts tell how to assign the images evenly. */
#include "bake/lookup.h"
#include "bake/mip_window.h"

/* Answering a request takes about as long as decoding this many texels. */
enum { TEXELS_PER_REQUEST = 6 };

typedef struct packed_request {
    mip_box box;
    uint32_t bin, tag;
} packed_request;

typedef struct sampler_state {
    mip_shape shape;
    uint32_t first_band; /* bands are numbered over all samplers, and are the bins of the requests */
    uint32_t levels;     /* a bit for each that is asked for */
    uint64_t request_count;
    int first_rank, rank_count; /* that decode the image, and take its bands in turn */
} sampler_state;

void lookup_open(lookup *lookup, task *task, const image_catalog *catalog, const sampler *samplers,
                 uint32_t sampler_count)
{
    *lookup = (struct lookup){task,
                              catalog,
                              samplers,
                              sampler_count,
                              ARENA_ZEROED(&task->scratch, sampler_state, sampler_count),
                              .requests = store_create(task)};
    uint64_t bands = 0;
    for (uint32_t i = 0; i < sampler_count && !task_failed(task); i++) {
        lookup->states[i].shape = mip_shape_of(&catalog->images[samplers[i].image], &samplers[i]);
        lookup->states[i].first_band = (uint32_t)bands;
        bands += mip_band_count(&lookup->states[i].shape);
    }
    if (bands > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_INPUT, "the textures have too many texels together");
    send_buffer_open_wide(&lookup->buffer, task, lookup->requests, sizeof(packed_request), bands,
                          &task->scratch);
}

void lookup_ask(lookup *lookup, const lookup_request *requests, size_t count)
{
    if (task_failed(lookup->task))
        return;
    for (const lookup_request *request = requests; request < requests + count; request++) {
        sampler_state *state = &lookup->states[request->sampler];
        uint32_t band = 0;
        const mip_box box = mip_box_at(&state->shape, request->u, request->v, request->footprint, &band);
        state->levels |= 1U << box.level;
        state->request_count++;
        packed_request *packed =
            send_buffer_add(&lookup->buffer, lookup->task->comm.rank, state->first_band + band);
        *packed = (packed_request){box, request->bin, request->tag};
    }
}

/* Collective. Afterwards the counts and levels are those of all ranks; only the two outer levels are kept. */
static void sum_requests(const lookup *lookup)
{
    task *task = lookup->task;
    const size_t count = lookup->sampler_count;
    uint64_t *counts = ARENA_ZEROED(&task->scratch, uint64_t, count);
    uint64_t(*outer)[2] = arena_take_zeroed(&task->scratch, count, sizeof *outer);
    for (size_t i = 0; i < count && !task_failed(task); i++) {
        const sampler_state *state = &lookup->states[i];
        counts[i] = state->request_count;
        outer[i][0] = state->levels ? MOST_MIP_LEVELS - (uint64_t)__builtin_ctz(state->levels) : 0;
        outer[i][1] = state->levels;
    }
    comm_sum(&task->comm, counts, count);
    comm_max(&task->comm, (uint64_t *)outer, 2 * count);
    for (size_t i = 0; i < count && !task_failed(task); i++) {
        lookup->states[i].request_count = counts[i];
        lookup->states[i].levels =
            (uint32_t)outer[i][1] | (counts[i] ? 1U << (MOST_MIP_LEVELS - outer[i][0]) : 0);
    }
}

static double work_of(const sampler_state *state)
{
    const double texels = (double)state->shape.sides[0] * state->shape.sides[1];
    return state->request_count ? texels + TEXELS_PER_REQUEST * (double)state->request_count : 0;
}

/* Lays the images' work end to end over the ranks. An image that spans several is decoded by them all, since
 * they would otherwise wait, and sending them its texels would take as long. */
static void assign_images(const lookup *lookup)
{
    const int ranks = lookup->task->comm.size;
    double total = 0, before = 0;
    for (uint32_t i = 0; i < lookup->sampler_count; i++)
        total += work_of(&lookup->states[i]);
    for (sampler_state *state = lookup->states; total > 0 && state < lookup->states + lookup->sampler_count;
         state++) {
        const double span = work_of(state) / total * ranks;
        const double asked = TEXELS_PER_REQUEST * (double)state->request_count / total * ranks;
        const double sharing = asked < 0.5 ? 1 : fmin(round(span), mip_band_count(&state->shape));
        state->rank_count = (int)sharing;
        state->first_rank = (int)fmax(0, fmin(round(before + (span - sharing) / 2), ranks - sharing));
        before += span;
    }
}

static int owner_of(const sampler_state *state, uint64_t band)
{
    return state->first_rank + (int)(band % (uint64_t)state->rank_count);
}

static void send_to_owners(const lookup *lookup, store *received)
{
    task *task = lookup->task;
    const arena_mark mark = arena_save(&task->scratch);
    const sampler_state *state = lookup->states, *last = state + lookup->sampler_count - 1;
    for (size_t i = 0; i < store_bin_count(lookup->requests); i++) {
        const uint64_t band = store_bin(lookup->requests, i);
        while (state < last && state[1].first_band <= band)
            state++;
        const int owner = owner_of(state, band);
        for (record_list some = {.count = owner != task->comm.rank}; some.count;
             arena_restore(&task->scratch, mark)) {
            some = store_take_some(lookup->requests, band, &task->scratch);
            for (const record *found = some.items; found < some.items + some.count; found++)
                store_put_copy(received, owner, band, 0, found->bytes, found->size);
        }
    }
}

typedef struct answering {
    const lookup *lookup;
    store *received;
    send_buffer answers;
    uint32_t sampler, band;
    mip_window window;
} answering;

static void answer_record(answering *answering, record found)
{
    const uint32_t ranks = (uint32_t)answering->lookup->task->comm.size;
    const packed_request *requests = found.bytes;
    for (const packed_request *request = requests; request < requests + found.size / sizeof *requests;
         request++) {
        const float4 value = mip_window_average(&answering->window, request->box) * 65535 + 0.5F;
        lookup_answer *answer =
            send_buffer_add(&answering->answers, (int)(request->bin % ranks), request->bin);
        *answer =
            (lookup_answer){request->tag,
                            answering->sampler,
                            {(uint16_t)value[0], (uint16_t)value[1], (uint16_t)value[2], (uint16_t)value[3]}};
    }
}

static void answer_band(answering *answering, store *requests)
{
    arena *scratch = &answering->lookup->task->scratch;
    const arena_mark mark = arena_save(scratch);
    for (record_list some = {.count = 1}; some.count; arena_restore(scratch, mark)) {
        some = store_take_some(requests, answering->band, scratch);
        for (size_t i = 0; i < some.count; i++)
            answer_record(answering, some.items[i]);
    }
}

static void take_row(void *context, const uint8_t *row)
{
    answering *answering = context;
    if (!mip_window_add_row(&answering->window, row))
        return;
    answer_band(answering, answering->lookup->requests);
    answer_band(answering, answering->received);
    answering->band++;
}

static void answer_sampler(answering *answering, uint32_t number)
{
    const lookup *lookup = answering->lookup;
    task *task = lookup->task;
    const sampler_state *state = &lookup->states[number];
    const sampler *sampler = &lookup->samplers[number];
    if (!state->request_count || task->comm.rank < state->first_rank ||
        task->comm.rank >= state->first_rank + state->rank_count)
        return;
    const unsigned finest = (unsigned)__builtin_ctz(state->levels),
                   last = 31 - (unsigned)__builtin_clz(state->levels);
    const unsigned most = lookup->catalog->images[sampler->image].most_reduction;
    const unsigned reduction = finest < most ? finest : most;
    const arena_mark mark = arena_save(&task->scratch);
    answering->sampler = number;
    answering->band = state->first_band;
    mip_window_open(&answering->window, &state->shape, sampler->kind, reduction, finest, last,
                    &task->scratch);
    catalog_decode(lookup->catalog, task, sampler->image, reduction, take_row, answering);
    arena_restore(&task->scratch, mark);
}

whittle_status lookup_answer_all(lookup *lookup, store *answers)
{
    task *task = lookup->task;
    const arena_mark mark = arena_save(&task->scratch);
    answering answering = {lookup, .received = store_create(task)};
    if (lookup->buffer.count)
        send_buffer_flush(&lookup->buffer);
    store_seal(lookup->requests);
    sum_requests(lookup);
    if (!task_failed(task)) {
        assign_images(lookup);
        send_to_owners(lookup, answering.received);
    }
    store_exchange(task, answering.received);
    send_buffer_open(&answering.answers, task, answers, sizeof(lookup_answer));
    for (uint32_t number = 0; number < lookup->sampler_count && !task_failed(task); number++)
        answer_sampler(&answering, number);
    store_destroy(answering.received);
    store_destroy(lookup->requests);
    lookup->requests = NULL;
    send_buffer_exchange(&answering.answers);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
