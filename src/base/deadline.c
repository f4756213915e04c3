#include "base/deadline.h"

#include <time.h>

static const double REPORT_INTERVAL = 0.05;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void snug_watch_start(struct watch *watch, const snug_options *options)
{
    watch->started = seconds_now();
    watch->last_report = -REPORT_INTERVAL;
    watch->deadline = options->seconds;
    watch->report = options->progress;
    watch->context = options->progress_context;
    watch->progress = (snug_progress){.best = SNUG_UNSET};
    watch->owner = pthread_self();
    atomic_init(&watch->cancelled, false);
}

double snug_watch_elapsed(const struct watch *watch)
{
    return seconds_now() - watch->started;
}

bool snug_watch_expired(struct watch *watch)
{
    if (atomic_load(&watch->cancelled))
        return true;
    if (!watch->report && watch->deadline <= 0)
        return false;
    double elapsed = snug_watch_elapsed(watch);
    if (watch->report && pthread_equal(pthread_self(), watch->owner) &&
        elapsed - watch->last_report >= REPORT_INTERVAL) {
        watch->last_report = watch->progress.seconds = elapsed;
        if (!watch->report(watch->context, &watch->progress)) {
            atomic_store(&watch->cancelled, true);
            return true;
        }
    }
    return watch->deadline > 0 && elapsed >= watch->deadline;
}

static bool relay(void *watch, const snug_progress *progress)
{
    (void)progress;
    return !snug_watch_expired(watch);
}

void snug_watch_nest(struct watch *watch, snug_options *inner)
{
    inner->seconds = 0;
    inner->progress = watch->report || watch->deadline > 0 ? relay : NULL;
    inner->progress_context = watch;
}
