/* The problem as the caller gave it, in exact integers. */
#ifndef SNUG_SOLVE_STRATEGY_CHOICES_H
#define SNUG_SOLVE_STRATEGY_CHOICES_H

#include "base/arith.h"
#include "base/pool.h"
#include "snugfit/choice.h"

enum {
    MAX_STRATEGIES = 1 << 16
};

struct choice_node {
    const uint64_t *costs, *usages; /* `usages` is NULL if its interval is empty. */
    uint32_t count;
    int64_t lower, upper;
};

struct choice_edge {
    const uint32_t *nodes;
    const uint64_t *costs;
    size_t node_count, cost_count;
};

struct snug_choices {
    struct pool pool;
    VEC(struct choice_node) nodes;
    VEC(struct choice_edge) edges;
};

static inline snug_total total_plus(snug_total total, uint64_t cost)
{
    return (snug_total){total.high + (total.low + cost < cost), total.low + cost};
}

static inline bool total_below(snug_total a, snug_total b)
{
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

/* Rounds totals above 2^53, so it is only for printing. */
static inline double total_as_double(snug_total total)
{
    return (double)total.high * 0x1p64 + (double)total.low;
}

static inline size_t entry_of(const snug_choices *choices, const struct choice_edge *edge,
                              const uint32_t *strategies)
{
    size_t entry = 0;
    for (size_t i = 0; i < edge->node_count; i++)
        entry = entry * choices->nodes.at[edge->nodes[i]].count + strategies[edge->nodes[i]];
    return entry;
}

/* Event 2n is the end of node n's usage, and 2n + 1 its start. At one time, ends come first. */
snug_status snug_sort_events(struct pool *pool, const snug_choices *choices, id_vec *events);

/* Fills in the cost and the peak, which saturates at 2^64 - 1. Every strategy must be in range. */
snug_status snug_evaluate_choice(struct pool *pool, const snug_choices *choices,
                                 const uint32_t *strategies, snug_choice *result);

#endif
