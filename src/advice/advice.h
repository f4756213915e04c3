/* Suggests options that make a plan smaller. Each is really planned, so its figure is exact. */
#ifndef SNUG_ADVICE_ADVICE_H
#define SNUG_ADVICE_ADVICE_H

#include "driver/driver.h"

enum {
    ADVICE_EFFORT = 2
};

struct adviser {
    const snug_model *model;
    snug_plan *plan;      /* It receives the sentences. */
    snug_options options; /* The plan's own, with the deadline as the time limit. */
    bool is_brief;        /* Skip the slow searches, unless the plan does not fit. */
    struct deadline deadline;
};

#define ADVISE(adviser, ...)                                                                       \
    do {                                                                                           \
        const char *sentence = snug_format(&(adviser)->plan->pool, __VA_ARGS__);                   \
        NEED(sentence);                                                                            \
        PUSH(&(adviser)->plan->pool, (adviser)->plan->advice, sentence);                           \
    } while (0)

/* The plan's options, for a quick search for the least memory. */
static inline snug_options quick_options(const struct adviser *adviser)
{
    snug_options options = adviser->options;
    options.capacity = options.reserve = SNUG_UNSET;
    options.effort = MIN(options.effort, ADVICE_EFFORT);
    return options;
}

/* A trial that fails just gives no advice, unless memory ran out. */
static inline snug_status ignore_failure(snug_status status)
{
    return status == SNUG_NO_MEMORY ? status : SNUG_OK;
}

/* As snug_model_advise, with valid options. */
snug_status snug_advise(const snug_model *model, snug_plan *plan, const snug_options *options);

/* Fills in the table of ways to shrink the arena. The plan must know its whole arena. */
snug_status snug_find_ways_to_shrink(struct adviser *adviser);
snug_status snug_advise_on_batch(struct adviser *adviser);
snug_status snug_advise_on_inputs(struct adviser *adviser);

#endif
