#include "base/race.h"

#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "base/arith.h"

enum {
    MAX_THREADS = 64,
    OWNER_WAKES_AFTER_NS = 20000000,
    NS_PER_SECOND = 1000000000
};

struct race {
    race_task task;
    void *context;
    struct deadline *deadline;
    atomic_uint next, end;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t finished;
    uint32_t finished_helpers, failed_task;
    snug_status status;
};

static void stop_from(struct race *race, uint32_t task)
{
    unsigned end = atomic_load(&race->end);
    while (task < end && !atomic_compare_exchange_weak(&race->end, &end, task))
        continue;
}

void snug_worker_wins(const struct worker *worker)
{
    stop_from(worker->race, worker->task + 1);
}

bool snug_worker_should_stop(const struct worker *worker)
{
    return worker && (worker->task >= atomic_load(&worker->race->end) ||
                      snug_deadline_passed(worker->race->deadline));
}

static void run_tasks(struct race *race)
{
    for (;;) {
        struct worker worker = {race, atomic_fetch_add(&race->next, 1)};
        if (worker.task >= atomic_load(&race->end))
            return;
        snug_status status = race->task(race->context, &worker);
        if (status == SNUG_OK)
            continue;
        stop_from(race, worker.task);
        pthread_mutex_lock(&race->lock);
        if (worker.task < race->failed_task) {
            race->failed_task = worker.task;
            race->status = status;
        }
        pthread_mutex_unlock(&race->lock);
    }
}

static void *run_helper(void *context)
{
    struct race *race = context;
    run_tasks(race);
    pthread_mutex_lock(&race->lock);
    race->finished_helpers++;
    pthread_cond_signal(&race->finished);
    pthread_mutex_unlock(&race->lock);
    return NULL;
}

/* Only the calling thread may report progress and learn of a cancellation, so it polls instead of
 * blocking in a join. */
static void wait_for_helpers(struct race *race, uint32_t helpers)
{
    for (bool done = false; !done; snug_deadline_passed(race->deadline)) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += OWNER_WAKES_AFTER_NS;
        until.tv_sec += until.tv_nsec / NS_PER_SECOND;
        until.tv_nsec %= NS_PER_SECOND;
        pthread_mutex_lock(&race->lock);
        if (race->finished_helpers < helpers)
            pthread_cond_timedwait(&race->finished, &race->lock, &until);
        done = race->finished_helpers == helpers;
        pthread_mutex_unlock(&race->lock);
    }
}

snug_status snug_race(race_task task, void *context, uint32_t task_count, uint32_t threads,
                      struct deadline *deadline)
{
    struct race race = {.task = task,
                        .context = context,
                        .deadline = deadline,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .finished = PTHREAD_COND_INITIALIZER,
                        .failed_task = SNUG_NONE};
    atomic_init(&race.next, 0);
    atomic_init(&race.end, task_count);
    pthread_t helpers[MAX_THREADS];
    uint32_t wanted = MIN(MIN(threads, task_count), MAX_THREADS), started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, run_helper, &race) == 0)
        started++;
    run_tasks(&race);
    wait_for_helpers(&race, started);
    for (uint32_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    pthread_cond_destroy(&race.finished);
    pthread_mutex_destroy(&race.lock);
    return race.status;
}

uint32_t snug_thread_count(uint32_t wanted)
{
    if (wanted)
        return wanted;
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (uint32_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (uint32_t)online : 1;
}
