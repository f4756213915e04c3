/* The relaxation. Memory has a multiplier at each section in place of its limit, and
 * tree-reweighted message passing (Kolmogorov's TRW-S) bounds what is left. It also proposes
 * labels, and the multipliers rise wherever those overflow. */
#ifndef SNUG_SOLVE_STRATEGY_DUAL_H
#define SNUG_SOLVE_STRATEGY_DUAL_H

#include "solve/strategy/network.h"

struct dual {
    const struct network *network;
    bool is_reversed;            /* Takes the variables from the last. */
    double *multipliers, *rates; /* For each section. A rate's sign is that of its last change. */
    double least_multiplier;
    double *beliefs; /* For each label: how much dearer it seems than the variable's best. */
    uint32_t *labels;
    double bound;
    double *own_costs, *messages, *sums, *row;
    size_t *message_at;
    int64_t *loads;
};

snug_status snug_dual_create(struct pool *pool, const struct network *network, bool is_reversed,
                             struct dual *dual);

/* One pass each way, and one change of multipliers, by no less than `least_rate`. Returns its
 * ticks. */
uint64_t snug_dual_step(struct dual *dual, double least_rate);

#endif
