#include "store/balance.h"
#include "mesh/packed.h"

/* Each slice ends with a wait of up to one chunk's time, which fewer chunks a rank would not repay. */
enum { LEAST_CHUNKS_PER_RANK = 10, CHUNKS_IN_LAST_SLICE = 4 };
/* Of the one in hand, for those that have spilled. Chosen: some tens of milliseconds of work. */
enum { CHUNKS_AHEAD = 8 };
/* Of the mean work that is left. A rank with half the mean then runs out just before the slice's end. */
static const double SLICE = 0.6;
/* Of the mean rank's whole work: what a rank may keep above the mean, so that few chunks move. */
static const double SLACK = 0.02;

typedef struct workload {
    double seconds, chunks_left, chunk_seconds;
} workload;

static size_t common_divisor(size_t a, size_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

void balancer_open(balancer *balancer, const distributed_mesh *mesh, chunk_access access, bool may_move)
{
    const uint64_t ranks = (uint64_t)mesh->task->comm.size;
    *balancer = (struct balancer){mesh, access, .stride = 1};
    balancer->is_moving = may_move && ranks > 1 && mesh->cluster_count >= LEAST_CHUNKS_PER_RANK * ranks;
    /* By the golden ratio, so that the chunks done so far are a fair sample of those that are left. A file
     * is read in order. */
    if (balancer->is_moving && !mesh->source)
        balancer->stride += (size_t)(0.618 * (double)chunk_count(mesh));
    while (chunk_count(mesh) && common_divisor(chunk_count(mesh), balancer->stride) > 1)
        balancer->stride++;
}

static size_t own_left(const balancer *balancer)
{
    return chunk_count(balancer->mesh) - balancer->done - balancer->given;
}

/* The index of the chunk that comes at this turn. */
static size_t index_at(const balancer *balancer, size_t turn)
{
    return turn * balancer->stride % chunk_count(balancer->mesh);
}

static void give_chunk(balancer *balancer, int rank)
{
    const distributed_mesh *whole = balancer->mesh;
    arena *scratch = &whole->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const uint64_t order = chunk_order(whole, index_at(balancer, chunk_count(whole) - ++balancer->given));
    mesh chunk;
    if (whole->source) {
        store_put(balancer->received.meshes, rank, order, 0, 0);
    } else if (chunk_read(whole, order, balancer->access, &chunk)) {
        const submesh all = whole_mesh(&chunk);
        const record packed = mesh_compress(&all, scratch);
        store_put_copy(balancer->received.meshes, rank, order, 0, packed.bytes, packed.size);
    }
    arena_restore(scratch, mark);
}

static double time_left(const workload *load)
{
    return load->chunks_left * load->chunk_seconds;
}

/* Every rank works out all moves, and makes its own. Givers and takers pair off in rank order, which mostly
 * keeps a chunk on its host. Gives the most seconds that a rank takes on. */
static double move_surplus(balancer *balancer, const workload *loads, double mean, double ceiling)
{
    const comm *comm = &balancer->mesh->task->comm;
    double taken = 0, most_taken = 0;
    for (int giver = 0, taker = 0; giver < comm->size; giver++) {
        const double each = loads[giver].chunk_seconds;
        for (double left = time_left(&loads[giver]); left > ceiling && left > each / 2; left -= each) {
            for (; taker < comm->size && time_left(&loads[taker]) + taken + each / 2 > mean; taker++)
                taken = 0;
            if (taker == comm->size)
                return most_taken;
            most_taken = fmax(most_taken, taken += each);
            if (giver == comm->rank)
                give_chunk(balancer, taker);
        }
    }
    return most_taken;
}

/* Collective. */
static void begin_slice(balancer *balancer)
{
    task *task = balancer->mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    const workload own = {balancer->seconds, (double)own_left(balancer),
                          balancer->own_seconds / fmax(1, (double)balancer->done)};
    size_t ranks;
    const workload *loads = comm_gather(&task->comm, &own, 1, sizeof own, &task->scratch, &ranks);
    double spent = 0, mean = 0, chunks = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        spent += loads[rank].seconds / (double)ranks;
        mean += time_left(&loads[rank]) / (double)ranks;
        chunks += loads[rank].chunks_left / (double)ranks;
    }
    const double half_chunk = mean / fmax(1, chunks) / 2;
    distributed_close(&balancer->received);
    distributed_open(&balancer->received, task, &balancer->mesh->layout);
    balancer->received.source = balancer->mesh->source;
    balancer->received_done = 0;
    /* The first slice is one chunk. That gives the mean, but says too little of any one rank. */
    const double taken = balancer->slices++ && loads
                             ? move_surplus(balancer, loads, mean, mean + half_chunk + SLACK * (spent + mean))
                             : 0;
    store_exchange(task, balancer->received.meshes);
    balancer->is_moving = chunks > CHUNKS_IN_LAST_SLICE;
    balancer->slice_end = balancer->seconds + fmax(SLICE * mean, taken) - half_chunk;
    arena_restore(&task->scratch, mark);
}

static bool slice_is_over(const balancer *balancer)
{
    return balancer->received_done == chunk_count(&balancer->received) &&
           (!own_left(balancer) || (balancer->done && balancer->seconds >= balancer->slice_end));
}

const distributed_mesh *balancer_next(balancer *balancer, size_t *index)
{
    const task *task = balancer->mesh->task;
    if (balancer->is_moving) {
        const double seconds = balancer->began > 0 ? moment_now().cpu - balancer->began : 0;
        balancer->seconds += seconds;
        balancer->own_seconds += balancer->has_own_in_hand ? seconds : 0;
        while (balancer->is_moving && !task_failed(task) && slice_is_over(balancer))
            begin_slice(balancer);
        balancer->began = moment_now().cpu;
    }
    balancer->has_own_in_hand = balancer->received_done == chunk_count(&balancer->received);
    if (task_failed(task) || (balancer->has_own_in_hand && !own_left(balancer))) {
        distributed_close(&balancer->received);
        return NULL;
    }
    if (balancer->has_own_in_hand && balancer->stride > 1 && own_left(balancer) > CHUNKS_AHEAD)
        store_expect(balancer->mesh->meshes,
                     chunk_order(balancer->mesh, index_at(balancer, balancer->done + CHUNKS_AHEAD)));
    *index = balancer->has_own_in_hand ? index_at(balancer, balancer->done++) : balancer->received_done++;
    return balancer->has_own_in_hand ? balancer->mesh : &balancer->received;
}
