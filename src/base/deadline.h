/* What can end a search early from outside: the clock, and the caller's progress function. */
#ifndef SNUG_BASE_DEADLINE_H
#define SNUG_BASE_DEADLINE_H

#include <pthread.h>
#include <stdatomic.h>

#include "snugfit/base.h"

struct deadline {
    double started, last_report;
    double limit; /* Seconds from the start, or 0 for no limit. */
    snug_progress_fn report;
    void *context;
    snug_progress progress; /* Only the thread that started it may touch this. */
    pthread_t owner;
    atomic_bool cancelled;
};

void snug_deadline_start(struct deadline *deadline, const snug_options *options);
double snug_deadline_elapsed(const struct deadline *deadline);

/* True once the search should stop. Any thread may ask, every millisecond or so. */
bool snug_deadline_passed(struct deadline *deadline);

/* Sets up the options of a nested search, so that it runs on counted work and also stops when this
 * deadline passes. */
void snug_deadline_nest(struct deadline *deadline, snug_options *inner);

#endif
