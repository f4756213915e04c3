#include "progress.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static atomic_bool interrupted;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
}

static bool report(void *context, const snug_progress *progress)
{
    struct progress_line *line = context;
    if (line->wanted && progress->seconds >= 1) {
        fprintf(stderr, "\r%.0f s: ", progress->seconds);
        if (!line->shows_sizes)
            fputs("searching; Ctrl-C keeps the best", stderr);
        else if (progress->best == SNUG_UNSET)
            fputs("finding a first plan", stderr);
        else
            fprintf(stderr, "best %" PRIu64 ", lower bound %" PRIu64 "; Ctrl-C keeps the best",
                    progress->best, progress->lower_bound);
        fputs("\033[K", stderr);
        line->shown = true;
    }
    line->was_interrupted = interrupted;
    return !line->was_interrupted;
}

void catch_interrupt(void)
{
    /* A second Ctrl-C ends the program as usual. */
    struct sigaction action = {.sa_handler = on_interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    if (!interrupted)
        sigaction(SIGINT, &action, NULL);
}

bool is_interrupted(void)
{
    return interrupted;
}

void start_progress(struct progress_line *line, snug_options *options, bool quiet)
{
    catch_interrupt();
    *line = (struct progress_line){.wanted = !quiet && isatty(STDERR_FILENO)};
    options->progress = report;
    options->progress_context = line;
}

void end_progress(const struct progress_line *line)
{
    if (line->shown)
        fputs("\r\033[K", stderr);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

snug_options with_time_left(snug_options options, double started)
{
    static const double AN_INSTANT = 1e-6;
    double left = options.seconds - (seconds_now() - started);
    if (options.seconds > 0)
        options.seconds = left > AN_INSTANT ? left : AN_INSTANT;
    return options;
}
