/* A Lagrangian relaxation. Each section's memory limit is replaced by a multiplier, a cost per
 * byte. For any multipliers, take the least sum of cost and multiplier x bytes, and subtract
 * multiplier x room. That is a lower bound:
 *
 *                  cost   bytes   at 2 per byte      With room for 3 bytes, the
 *       label 0      10       1        12            bound is 12 - 2 * 3 = 6.
 *       label 1       4       5        14
 *
 * Message passing bounds that least sum (TRW-S: Kolmogorov, "Convergent Tree-Reweighted
 * Message Passing for Energy Minimization", 2006). It also proposes labels, and the multipliers
 * rise wherever those overflow. */
#ifndef SNUG_SOLVE_STRATEGY_DUAL_H
#define SNUG_SOLVE_STRATEGY_DUAL_H

#include "solve/strategy/network.h"

struct dual {
    const struct cost_network *network;
    bool is_reversed;            /* Visits the variables from last to first. */
    double *multipliers, *rates; /* For each section. A rate's sign is that of its last change. */
    double least_multiplier;
    double *beliefs; /* For each label: its estimated cost above the variable's best. */
    uint32_t *labels;
    double bound;
    double *own_costs; /* For each label: its cost with the multipliers applied. */
    double *sums;      /* Prefix sums of the multipliers. */
    double *messages, *row;
    size_t *message_at;
    int64_t *loads;
};

snug_status snug_dual_create(struct pool *pool, const struct cost_network *network,
                             bool is_reversed, struct dual *dual);

/* Changes every multiplier by a rate of at least `least_rate`, then passes messages forwards and
 * backwards. Returns the ticks spent. */
uint64_t snug_dual_step(struct dual *dual, double least_rate);

#endif
