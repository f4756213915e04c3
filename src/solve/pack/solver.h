/* The state that the packer's stages share. Each improves the best packing or the lower bound. */
#ifndef SNUG_SOLVE_PACK_SOLVER_H
#define SNUG_SOLVE_PACK_SOLVER_H

#include "base/race.h"
#include "base/techniques.h"
#include "solve/pack/counts.h"
#include "solve/pack/problem.h"
#include "solve/pack/tuning.h"

struct solver {
    struct pool *pool;
    const struct problem *problem;
    const snug_options *options;
    struct deadline *deadline;
    unsigned techniques;
    uint32_t threads;
    uint64_t capacity; /* Excludes the reserve. SNUG_UNSET if there is none. */
    uint64_t lower_bound;
    uint64_t height; /* The arena that `offsets` needs, or SNUG_UNSET at first. */
    uint64_t *offsets;
    bool *culprits; /* Once the bound is above the capacity: items that cannot fit it together. */
    uint32_t greedy_passes, skyline_passes;
    uint64_t search_rounds, window_rounds;
    int64_t ticks;
    struct search_counts counts;
    uint64_t near_enough; /* Without a capacity, a height that ends the work. May be 0. */
};

/* One worker's target for a round, and its result. */
struct pack_outcome {
    uint64_t aim;       /* The height to reach. */
    int64_t ticks;      /* The budget that remains. */
    snug_status status; /* SNUG_NO_FIT proves that the `culprits` do not fit. */
    uint64_t height;    /* If below the best so far, `offsets` has the packing. */
    uint64_t *offsets;
    bool *culprits;
    struct search_counts counts;
};

/* The height at which to stop. */
static inline uint64_t goal_of(const struct solver *solver)
{
    return MAX(solver->capacity == SNUG_UNSET ? solver->near_enough : solver->capacity,
               solver->lower_bound);
}

static inline bool is_solved(const struct solver *solver)
{
    return solver->height <= goal_of(solver);
}

/* In a large problem, the last thousandths above the bound take longer than all the rest. */
static inline uint64_t near_bound(const struct solver *solver)
{
    bool is_large = solver->problem->item_count > MANY_ITEMS;
    return solver->lower_bound + (is_large ? solver->lower_bound / NEAR_DIVISOR : 0);
}

/* Keeps the packing if it is the best so far. */
void snug_solver_offer(struct solver *solver, const uint64_t *offsets);

/* Raises the lower bound, given a proof that the flagged items do not fit in `height`. */
void snug_solver_refute(struct solver *solver, uint64_t height, const bool *culprits);

snug_status snug_race_passes(struct solver *solver);
snug_status snug_race_classics(struct solver *solver);
snug_status snug_improve(struct solver *solver);

#endif
