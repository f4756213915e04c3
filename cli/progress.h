/* A line of progress on a terminal, and Ctrl-C as a request for the best plan so far. */
#ifndef SNUG_CLI_PROGRESS_H
#define SNUG_CLI_PROGRESS_H

#include <snugfit/snugfit.h>

struct progress_line {
    bool wanted, shown, was_interrupted;
    bool shows_sizes; /* For the caller to set: the search reports an arena and its bound. */
};

void start_progress(struct progress_line *line, snug_options *options, bool quiet);
void end_progress(const struct progress_line *line);

/* By a monotonic clock. */
double seconds_now(void);

/* For searches with a progress function of their own. */
void catch_interrupt(void);
bool is_interrupted(void);

/* --time is for the whole command. Once it is used up, a search gives its first answer. */
snug_options with_time_left(snug_options options, double started);

#endif
