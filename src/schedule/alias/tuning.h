/* The tuning constants of aliasing. They only bound the time that huge groups can take, and their
 * exact values were found by trial.
 *
 * A tie is compared with the live buffers on its bytes. Where those are thousands, that would take
 * quadratic time, so there is a budget of comparisons. Each tie adds a little to it, and is dropped
 * if it runs out. */
#ifndef SNUG_SCHEDULE_ALIAS_TUNING_H
#define SNUG_SCHEDULE_ALIAS_TUNING_H

enum {
    INITIAL_BUDGET = 1 << 25,  /* Far more comparisons than an ordinary model needs. */
    BUDGET_PER_TIE = 256,      /* Cheap ties are still taken once that has been spent. */
    MAX_COMPARISONS = 1 << 16, /* Keeps one tie from spending all of it. */
    MAX_NESTING = 1024         /* Concatenations within concatenations are followed this deep. */
};

#endif
