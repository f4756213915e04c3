/* What can end a search early from outside: the clock, and the caller's progress function. */
#ifndef SNUG_BASE_DEADLINE_H
#define SNUG_BASE_DEADLINE_H

#include <pthread.h>
#include <stdatomic.h>

#include "snugfit/base.h"

struct watch {
    double started, last_report;
    double deadline; /* In seconds from the start; 0: none. */
    snug_progress_fn report;
    void *context;
    snug_progress progress; /* Only the owner touches it. */
    pthread_t owner;
    atomic_bool cancelled;
};

void snug_watch_start(struct watch *watch, const snug_options *options);
double snug_watch_elapsed(const struct watch *watch);

/* True once the search should stop. Any thread may ask, every millisecond or so. */
bool snug_watch_expired(struct watch *watch);

/* Makes the options of a search within this one: it counts its work, and ends when this one does.
 */
void snug_watch_nest(struct watch *watch, snug_options *inner);

#endif
