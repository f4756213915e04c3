#include "base/deadline.h"

#include <time.h>

static const double REPORT_INTERVAL = 0.05;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void snug_deadline_start(struct deadline *deadline, const snug_options *options)
{
    deadline->started = seconds_now();
    deadline->last_report = -REPORT_INTERVAL;
    deadline->limit = options->seconds;
    deadline->report = options->progress;
    deadline->context = options->progress_context;
    deadline->progress = (snug_progress){.best = SNUG_UNSET};
    deadline->owner = pthread_self();
    atomic_init(&deadline->cancelled, false);
}

double snug_deadline_elapsed(const struct deadline *deadline)
{
    return seconds_now() - deadline->started;
}

bool snug_deadline_passed(struct deadline *deadline)
{
    if (atomic_load(&deadline->cancelled))
        return true;
    if (!deadline->report && deadline->limit <= 0)
        return false;
    double elapsed = snug_deadline_elapsed(deadline);
    if (deadline->report && pthread_equal(pthread_self(), deadline->owner) &&
        elapsed - deadline->last_report >= REPORT_INTERVAL) {
        deadline->last_report = deadline->progress.seconds = elapsed;
        if (!deadline->report(deadline->context, &deadline->progress)) {
            atomic_store(&deadline->cancelled, true);
            return true;
        }
    }
    return deadline->limit > 0 && elapsed >= deadline->limit;
}

static bool relay(void *deadline, const snug_progress *progress)
{
    (void)progress;
    return !snug_deadline_passed(deadline);
}

void snug_deadline_nest(struct deadline *deadline, snug_options *inner)
{
    inner->seconds = 0;
    inner->progress = deadline->report || deadline->limit > 0 ? relay : NULL;
    inner->progress_context = deadline;
}
