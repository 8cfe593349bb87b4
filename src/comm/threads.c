#include "comm/threads.h"
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Sleeping and waking takes longer than most waits between two collectives. */
enum { YIELDS_BEFORE_SLEEP = 200, STACK_BYTES = 8 << 20 };

typedef struct message {
    struct message *next;
    const char *bytes;
    size_t size; /* 0 once it has been received */
    int sender;
} message;

typedef struct member {
    comm comm;
    pthread_t thread;
    pthread_cond_t has_news;
    void *shown;    /* to the others, in a collective */
    message *inbox; /* under the group's lock, like the messages */
} member;

typedef struct group {
    process_state process;
    member *members;
    rank_main *run;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t released;
    _Atomic int arrived;
    _Atomic unsigned generation; /* of the barrier */
    int finished_senders;
} group;

static void barrier(group *group)
{
    const unsigned generation = group->generation;
    const bool is_last = ++group->arrived == group->process.ranks;
    for (int i = 0; !is_last && i < YIELDS_BEFORE_SLEEP; i++, sched_yield())
        if (group->generation != generation)
            return;
    pthread_mutex_lock(&group->lock);
    if (is_last) {
        group->arrived = 0;
        group->generation++;
        pthread_cond_broadcast(&group->released);
    }
    while (group->generation == generation)
        pthread_cond_wait(&group->released, &group->lock);
    pthread_mutex_unlock(&group->lock);
}

/* The ranks may use each other's bytes until the next barrier. */
static const member *show(const comm *comm, const void *bytes)
{
    group *group = comm->link;
    group->members[comm->rank].shown = (void *)bytes;
    barrier(group);
    return group->members;
}

static void reduce(comm *comm, void *values, size_t count, reduce_operation operation)
{
    const member *members = show(comm, values);
    const share own = comm_share(comm, count);
    uint64_t *whole = values;
    double *real = values;
    for (const member *other = members; other < members + comm->size; other++) {
        const uint64_t *more = other->shown;
        for (uint64_t i = own.begin; other->shown != values && i < own.end; i++)
            if (operation == REDUCE_MAX_REAL)
                real[i] = fmax(real[i], ((const double *)other->shown)[i]);
            else
                whole[i] = operation == REDUCE_SUM ? whole[i] + more[i]
                           : more[i] > whole[i]    ? more[i]
                                                   : whole[i];
    }
    for (const member *other = members; own.end > own.begin && other < members + comm->size; other++)
        if (other->shown != values)
            memcpy((uint64_t *)other->shown + own.begin, whole + own.begin, 8 * (own.end - own.begin));
    barrier(comm->link);
}

static void broadcast(comm *comm, int root, void *bytes, size_t size)
{
    const member *members = show(comm, bytes);
    if (comm->rank != root && size)
        memcpy(bytes, members[root].shown, size);
    barrier(comm->link);
}

static void gather(comm *comm, const void *items, size_t item_size, const int *layout, void *all)
{
    const member *members = show(comm, items);
    for (int rank = 0; rank < comm->size; rank++)
        if (layout[rank])
            memcpy((char *)all + (size_t)layout[comm->size + rank] * item_size, members[rank].shown,
                   (size_t)layout[rank] * item_size);
    barrier(comm->link);
}

/* These two are called with the lock, and let go of it while they copy. */
static void receive(group *group, member *self, const exchange *exchange)
{
    message *first = self->inbox;
    self->inbox = first->next;
    pthread_mutex_unlock(&group->lock);
    void *room = exchange->reserve(exchange->context, first->size);
    exchange->commit(exchange->context, memcpy(room, first->bytes, first->size), first->size);
    pthread_mutex_lock(&group->lock);
    first->size = 0;
    pthread_cond_signal(&group->members[first->sender].has_news);
}

static bool send(group *group, const member *self, const exchange *exchange, message *slots, size_t slot)
{
    char *buffer = exchange->buffers + slot * exchange->buffer_size;
    int rank = 0;
    pthread_mutex_unlock(&group->lock);
    const size_t size = exchange->fill(exchange->context, buffer, &rank);
    pthread_mutex_lock(&group->lock);
    if (size) {
        slots[slot] = (message){group->members[rank].inbox, buffer, size, self->comm.rank};
        group->members[rank].inbox = &slots[slot];
        pthread_cond_signal(&group->members[rank].has_news);
    }
    return size > 0;
}

static void run_exchange(comm *comm, const exchange *exchange)
{
    group *group = comm->link;
    member *self = &group->members[comm->rank];
    message slots[MOST_IN_FLIGHT] = {0};
    pthread_mutex_lock(&group->lock);
    for (bool has_more = true, is_finished = false; !is_finished || group->finished_senders;) {
        size_t free_slot = 0, in_flight = 0;
        for (size_t slot = 0; slot < exchange->buffer_count; slot++) {
            in_flight += slots[slot].size > 0;
            free_slot = slots[slot].size ? free_slot : slot;
        }
        if (self->inbox) {
            receive(group, self, exchange);
        } else if (has_more && in_flight < exchange->buffer_count) {
            has_more = send(group, self, exchange, slots, free_slot);
        } else if (!in_flight && !is_finished) {
            is_finished = true;
            group->finished_senders = (group->finished_senders + 1) % comm->size;
            for (int rank = 0; !group->finished_senders && rank < comm->size; rank++)
                pthread_cond_signal(&group->members[rank].has_news);
        } else {
            const moment start = moment_now();
            pthread_cond_wait(&self->has_news, &group->lock);
            add_time_since(&comm->waited, start);
        }
    }
    pthread_mutex_unlock(&group->lock);
}

static void *run_member(void *argument)
{
    static const transport by_threads = {reduce, broadcast, gather, run_exchange};
    member *self = argument;
    group *group = self->comm.link;
    pthread_mutex_lock(&group->lock); /* which is held until it is known how many have started */
    pthread_mutex_unlock(&group->lock);
    self->comm.size = self->comm.host_size = group->process.ranks;
    self->comm.transport = &by_threads;
    self->comm.threads = &group->process;
    group->run(&self->comm, group->context);
    return NULL;
}

static void start_members(group *group, int count)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    const int own_signals[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGABRT, SIGPROF};
    for (size_t i = 0; i < sizeof own_signals / sizeof *own_signals; i++)
        sigdelset(&blocked, own_signals[i]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_mutex_lock(&group->lock);
    for (int rank = 0; rank < count; group->process.ranks = ++rank) {
        member *added = &group->members[rank];
        *added = (member){{rank, .link = group}, .has_news = PTHREAD_COND_INITIALIZER};
        if (rank && pthread_create(&added->thread, &attributes, run_member, added) != 0)
            break;
    }
    pthread_mutex_unlock(&group->lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

void run_on_threads(int count, rank_main *run, void *context)
{
    member alone, *several = count > 1 ? calloc((size_t)count, sizeof *several) : NULL;
    group group = {{0},     several ? several : &alone, run,
                   context, PTHREAD_MUTEX_INITIALIZER,  .released = PTHREAD_COND_INITIALIZER};
    start_members(&group, several ? count : 1);
    run_member(&group.members[0]);
    for (int rank = 1; rank < group.process.ranks; rank++)
        pthread_join(group.members[rank].thread, NULL);
    free(several);
}
