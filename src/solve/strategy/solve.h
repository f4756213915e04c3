/* The searches for a choice. Each starts from one that fits, and replaces it only by a better. */
#ifndef SNUG_SOLVE_STRATEGY_SOLVE_H
#define SNUG_SOLVE_STRATEGY_SOLVE_H

#include "base/deadline.h"
#include "solve/strategy/sections.h"

struct choosing {
    const snug_choices *choices;
    const snug_options *options;
    struct sections sections;
    struct deadline deadline;
    uint32_t *strategies;
    snug_total cost, lower_bound;
};

static inline bool is_settled(const struct choosing *choosing)
{
    return !total_below(choosing->lower_bound, choosing->cost);
}

/* Branch and bound, in exact numbers. It raises the bound to the cost if it ends within `ticks`. */
snug_status snug_exhaust_choices(struct pool *pool, struct choosing *choosing, uint64_t ticks);

/* The heuristic, which also raises the bound. With `seconds`, it runs until the deadline expires.
 */
snug_status snug_search_choices(struct pool *pool, struct choosing *choosing, uint32_t effort,
                                double seconds);

#endif
