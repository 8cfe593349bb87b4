#include "comm/mpi.h"
#ifdef WHITTLE_HAS_MPI
#include <mpi.h>
#endif

/* Rounded up from Open MPI 4 and 5, and from MPICH 5. */
#ifdef OPEN_MPI
const uint64_t MPI_START_BYTES = 12 << 20;
#else
const uint64_t MPI_START_BYTES = 20 << 20;
#endif

#ifdef WHITTLE_HAS_MPI

/* MPI counts in int, and its buffers grow with the message. */
enum { MESSAGE_BYTES = 8 << 20, TAG_RECORDS = 0 };

static MPI_Comm handle_of(const comm *comm)
{
    return *(MPI_Comm *)comm->link;
}

/* MPICH 4.0 compares unsigned types as signed. Flipping the top bit maps one order onto the other. */
static void flip_top_bits(uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] ^= (uint64_t)1 << 63;
}

static void reduce(comm *comm, void *values, size_t count, reduce_operation operation)
{
    const MPI_Datatype types[] = {MPI_UINT64_T, MPI_INT64_T, MPI_DOUBLE};
    const size_t step = MESSAGE_BYTES / 8;
    flip_top_bits(values, operation == REDUCE_MAX ? count : 0);
    for (size_t done = 0; done < count; done += step)
        MPI_Allreduce(MPI_IN_PLACE, (char *)values + 8 * done,
                      (int)(count - done < step ? count - done : step), types[operation],
                      operation == REDUCE_SUM ? MPI_SUM : MPI_MAX, handle_of(comm));
    flip_top_bits(values, operation == REDUCE_MAX ? count : 0);
}

static void broadcast(comm *comm, int root, void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += MESSAGE_BYTES)
        MPI_Bcast((char *)bytes + done, (int)(size - done < MESSAGE_BYTES ? size - done : MESSAGE_BYTES),
                  MPI_BYTE, root, handle_of(comm));
}

static void gather(comm *comm, const void *items, size_t item_size, const int *layout, void *all)
{
    MPI_Datatype item;
    MPI_Type_contiguous((int)item_size, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Allgatherv(items, layout[comm->rank], item, all, layout, layout + comm->size, item, handle_of(comm));
    MPI_Type_free(&item);
}

static bool receive(const comm *comm, const exchange *exchange)
{
    int arrived = 0, size = 0;
    MPI_Message message;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, TAG_RECORDS, handle_of(comm), &arrived, &message, &status);
    if (!arrived)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    void *room = exchange->reserve(exchange->context, (size_t)size);
    MPI_Mrecv(room, size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    exchange->commit(exchange->context, room, (size_t)size);
    return true;
}

/* Hoefler, Siebert and Lumsdaine's sparse exchange (2010): a rank enters a non-blocking barrier once its
 * synchronous sends are matched, and receives until the barrier completes. */
static void run_exchange(comm *comm, const exchange *exchange)
{
    MPI_Request sends[MOST_IN_FLIGHT], barrier = MPI_REQUEST_NULL;
    for (size_t slot = 0; slot < MOST_IN_FLIGHT; slot++)
        sends[slot] = MPI_REQUEST_NULL;
    for (int finished = 0; !finished;) {
        const moment start = moment_now();
        bool worked = false, is_sending = false;
        for (size_t slot = 0; barrier == MPI_REQUEST_NULL && slot < exchange->buffer_count; slot++) {
            int is_free = 0, rank = 0;
            char *buffer = exchange->buffers + slot * exchange->buffer_size;
            MPI_Test(&sends[slot], &is_free, MPI_STATUS_IGNORE);
            const size_t size = is_free ? exchange->fill(exchange->context, buffer, &rank) : 0;
            if (size)
                MPI_Issend(buffer, (int)size, MPI_BYTE, rank, TAG_RECORDS, handle_of(comm), &sends[slot]);
            worked |= size > 0;
            is_sending |= size || !is_free;
        }
        if (!is_sending && barrier == MPI_REQUEST_NULL)
            MPI_Ibarrier(handle_of(comm), &barrier);
        worked |= receive(comm, exchange);
        if (!is_sending)
            MPI_Test(&barrier, &finished, MPI_STATUS_IGNORE);
        if (!worked)
            add_time_since(&comm->waited, start);
    }
}

/* MPI_COMM_NULL unless MPI is running, since any other call would then end the process. */
static MPI_Comm given_by(const whittle_job *job)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended)
        return MPI_COMM_NULL;
    return job->communicator ? *(const MPI_Comm *)job->communicator
                             : MPI_Comm_f2c(*(const MPI_Fint *)job->fortran_communicator);
}

bool run_on_mpi(const whittle_job *job, rank_main *run, void *context, error_info *error)
{
    static const transport by_mpi = {reduce, broadcast, gather, run_exchange};
    MPI_Comm all, host;
    comm comm = {.transport = &by_mpi, .link = &all};
    if (given_by(job) == MPI_COMM_NULL) {
        fail(error, WHITTLE_BAD_OPTIONS, "the job has a communicator, but it is null or MPI is not running");
        return false;
    }
    MPI_Comm_dup(given_by(job), &all);
    MPI_Comm_size(all, &comm.size);
    MPI_Comm_rank(all, &comm.rank);
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &comm.host_size);
    MPI_Allreduce(&comm.rank, &comm.host, 1, MPI_INT, MPI_MIN, host);
    MPI_Comm_free(&host);
    run(&comm, context);
    MPI_Comm_free(&all);
    return true;
}

#else

bool run_on_mpi(const whittle_job *job, rank_main *run, void *context, error_info *error)
{
    (void)job, (void)run, (void)context;
    fail(error, WHITTLE_BAD_OPTIONS,
         "the job has a communicator, but this build has no MPI (WHITTLE_MPI=OFF)");
    return false;
}

#endif
