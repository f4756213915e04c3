/* The recomputation stage: given a ceiling on live bytes, it yields an order of the main region
 * that may repeat operators. Its caller places the buffers, and moves the ceiling if they miss. */
#ifndef SNUG_SCHEDULE_RECOMPUTE_PORTFOLIO_H
#define SNUG_SCHEDULE_RECOMPUTE_PORTFOLIO_H

#include "schedule/recompute/search.h"

enum {
    RERUN_WORKERS = 2 /* From the order given, and from that of the plan with no reruns. */
};

struct rerun_worker {
    struct pool pool;
    struct rerun_search search;
    struct rerun_record found;
};

struct rerun_stage {
    struct recipes recipes;
    struct rerun_goal goal; /* The caller's to set. Each search goes on from the last. */
    struct ids *orders;     /* For each region. */
    struct rerun_worker workers[RERUN_WORKERS];
    const struct rerun_worker *ranking[RERUN_WORKERS]; /* After a search, the best first. */
};

/* `plan` has no reruns. With a target in the options a rerun costs its time, and else its flops.
 * The stage starts zeroed, and must be freed whatever the outcome. */
snug_status snug_rerun_stage_open(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                                  const snug_options *options, struct rerun_stage *stage);
void snug_rerun_stage_free(struct rerun_stage *stage);

/* The work of a full search. */
uint64_t snug_rerun_ticks(const snug_graph *graph, uint32_t effort);

/* The ceiling under which the tensors, with weights and state, take this many bytes. */
int64_t snug_ceiling_for(const struct rerun_stage *stage, uint64_t bytes);

snug_status snug_rerun_stage_search(struct rerun_stage *stage, uint32_t threads,
                                    struct watch *watch);

/* The order of each region, with the worker's for the main one. It holds until the next call. */
const struct ids *snug_rerun_orders(struct rerun_stage *stage, const struct rerun_worker *worker);

#endif
