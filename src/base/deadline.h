/* What can end a search early from outside: the clock, and the caller's progress function. */
#ifndef SNUG_BASE_DEADLINE_H
#define SNUG_BASE_DEADLINE_H

#include <pthread.h>
#include <stdatomic.h>

#include "snugfit/base.h"

struct deadline {
    double started, last_report;
    double limit; /* In seconds from the start; 0: none. */
    snug_progress_fn report;
    void *context;
    snug_progress progress; /* Only the owner touches it. */
    pthread_t owner;
    atomic_bool cancelled;
};

void snug_deadline_start(struct deadline *deadline, const snug_options *options);
double snug_deadline_elapsed(const struct deadline *deadline);

/* True once the search should stop. Any thread may ask, every millisecond or so. */
bool snug_deadline_passed(struct deadline *deadline);

/* Makes the options of a search within this one: it counts its work, and ends when this one does.
 */
void snug_deadline_nest(struct deadline *deadline, snug_options *inner);

#endif
