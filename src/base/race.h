/* Runs numbered tasks on threads so that the outcome does not depend on them: a task that wins
 * stops only those with higher numbers, as if all had run in order. */
#ifndef SNUG_BASE_RACE_H
#define SNUG_BASE_RACE_H

#include "base/deadline.h"

struct race;

struct worker {
    struct race *race;
    uint32_t task;
};

typedef snug_status (*race_task)(void *context, const struct worker *worker);

/* Returns the status of the first task that failed. If a thread cannot start, the others take over
 * its tasks. */
snug_status snug_race(race_task task, void *context, uint32_t task_count, uint32_t threads,
                      struct deadline *deadline);

void snug_worker_wins(const struct worker *worker);

/* True if an earlier task has won or the deadline has passed. Always false for a NULL worker. */
bool snug_worker_should_stop(const struct worker *worker);

/* Returns `wanted`, or if that is 0, the number of cores that this process may use. */
uint32_t snug_thread_count(uint32_t wanted);

#endif
