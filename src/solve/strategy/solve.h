/* Picks one strategy for each node, at the least cost that keeps memory within a limit. Each search
 * starts from a choice that fits, and replaces it only with a cheaper one.
 *
 *   least memory -> reductions -> rounds of relaxation and neighbourhoods -> branch and bound
 *   solve.c         reduce.c      rounds.c, dual.c, primal.c                 branch_and_bound.c
 */
#ifndef SNUG_SOLVE_STRATEGY_SOLVE_H
#define SNUG_SOLVE_STRATEGY_SOLVE_H

#include "base/deadline.h"
#include "solve/strategy/network.h"

/* The work done, for the dump. */
struct strategy_counts {
    struct reduction_counts reductions;
    uint64_t rounds, dual_steps, neighbourhoods, moves, branches;
};

struct strategy_solver {
    const snug_choices *choices;
    const snug_options *options;
    unsigned techniques;
    struct strategy_counts counts;
    struct sections sections;
    struct deadline deadline;
    uint32_t *strategies;
    snug_total cost, lower_bound;
};

static inline bool is_proved_optimal(const struct strategy_solver *solver)
{
    return !total_below(solver->lower_bound, solver->cost);
}

/* Branch and bound, in exact integers. If it finishes within `ticks`, the cost is proved
 * optimal. */
snug_status snug_branch_and_bound(struct pool *pool, struct strategy_solver *solver,
                                  uint64_t ticks);

/* The heuristic search, which also raises the lower bound. If `seconds` is positive, it ignores
 * `effort` and runs until the deadline. */
snug_status snug_search_choices(struct pool *pool, struct strategy_solver *solver, uint32_t effort,
                                double seconds);

#endif
