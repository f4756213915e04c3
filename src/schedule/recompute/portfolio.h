/* The entry point of recomputation. Given a ceiling on live bytes, it finds an order of one region
 * that may repeat operators. The caller packs the buffers, and moves the ceiling if they do not
 * fit. */
#ifndef SNUG_SCHEDULE_RECOMPUTE_PORTFOLIO_H
#define SNUG_SCHEDULE_RECOMPUTE_PORTFOLIO_H

#include "schedule/recompute/search.h"

enum {
    RERUN_SEARCHERS = 2 /* One starts from the given order, one from the plan's. */
};

struct rerun_searcher {
    struct pool pool;
    struct rerun_search search;
    struct rerun_record found;
};

struct rerun_portfolio {
    struct rerun_problem problem;
    struct rerun_goal goal; /* Set by the caller. Each search resumes the last one. */
    struct ids *orders;     /* For each region. */
    struct ids planned;     /* The searched region's order in the initial plan. */
    struct rerun_searcher searchers[RERUN_SEARCHERS];
    const struct rerun_searcher *ranking[RERUN_SEARCHERS]; /* After a search, the best first. */
};

/* The other regions keep their orders in `plan`. With a target in the options, which is for the
 * main region only, a rerun costs its time, and else its flops.
 * The portfolio starts zeroed, and must be freed whatever the outcome. */
snug_status snug_rerun_portfolio_open(struct pool *pool, const snug_graph *graph, uint32_t region,
                                      const snug_plan *plan, const snug_options *options,
                                      struct rerun_portfolio *portfolio);

/* Has the searcher `number` start again from `order`, which may have reruns. */
snug_status snug_rerun_restart(struct rerun_portfolio *portfolio, uint32_t number,
                               struct ids order);
void snug_rerun_portfolio_free(struct rerun_portfolio *portfolio);

/* The budget of a full search, in ticks. */
uint64_t snug_rerun_ticks(const struct rerun_portfolio *portfolio, uint32_t effort);

/* The ceiling under which the tensors, with weights and state, take this many bytes. */
int64_t snug_ceiling_for(const struct rerun_portfolio *portfolio, uint64_t bytes);

snug_status snug_rerun_portfolio_search(struct rerun_portfolio *portfolio, uint32_t threads,
                                        struct deadline *deadline);

/* The order of each region, with the searcher's result for the searched region. It is valid until
 * the next call.
 */
const struct ids *snug_rerun_orders(struct rerun_portfolio *portfolio,
                                    const struct rerun_searcher *searcher);

#endif
