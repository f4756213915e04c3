/* What would make a plan smaller. Each change is tried, so that its figure is one that it gives. */
#ifndef SNUG_ADVICE_ADVICE_H
#define SNUG_ADVICE_ADVICE_H

#include "driver/driver.h"

struct adviser {
    const snug_model *model;
    snug_plan *plan;      /* It receives the sentences. */
    snug_options options; /* The plan's, for searches that end with the deadline. */
    bool is_brief;        /* It searches for no tiling, unless the plan misses its capacity. */
    struct deadline deadline;
};

#define ADVISE(adviser, ...)                                                                       \
    do {                                                                                           \
        const char *sentence = snug_format(&(adviser)->plan->pool, __VA_ARGS__);                   \
        NEED(sentence);                                                                            \
        PUSH(&(adviser)->plan->pool, (adviser)->plan->advice, sentence);                           \
    } while (0)

/* As snug_model_advise, with valid options. */
snug_status snug_advise(const snug_model *model, snug_plan *plan, const snug_options *options);

/* For a plan with an arena on its processor, or on common ones. */
snug_status snug_find_ways_down(struct adviser *adviser);
snug_status snug_advise_on_batch(struct adviser *adviser);
snug_status snug_advise_on_inputs(struct adviser *adviser);

#endif
