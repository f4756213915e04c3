/* The state that the packer's stages share. Each improves the best packing or the lower bound. */
#ifndef SNUG_SOLVE_PACK_SOLVER_H
#define SNUG_SOLVE_PACK_SOLVER_H

#include "base/race.h"
#include "base/techniques.h"
#include "solve/pack/problem.h"

struct solver {
    struct pool *pool;
    const struct problem *problem;
    const snug_options *options;
    struct deadline *deadline;
    unsigned techniques;
    uint32_t threads;
    uint64_t capacity; /* Usable, or SNUG_UNSET. */
    uint64_t lower_bound;
    uint64_t height; /* Of `offsets`; SNUG_UNSET until there are some. */
    uint64_t *offsets;
    bool *culprits; /* Once the bound is above the capacity: items that cannot fit it together. */
};

/* What one worker sets out to do in a round, and what comes of it. */
struct pack_outcome {
    uint64_t aim;
    int64_t ticks;      /* Those left. */
    snug_status status; /* SNUG_NO_FIT is a proof, of which `culprits` flags the items. */
    uint64_t height;    /* If it has fallen, `offsets` has the packing. */
    uint64_t *offsets;
    bool *culprits;
};

/* The height at which to stop. */
static inline uint64_t goal_of(const struct solver *solver)
{
    return solver->capacity == SNUG_UNSET ? solver->lower_bound
                                          : MAX(solver->capacity, solver->lower_bound);
}

/* Keeps the packing if it is the best so far. */
void snug_solver_offer(struct solver *solver, const uint64_t *offsets);

/* Takes a proof that the flagged items do not fit in `height`. */
void snug_solver_refute(struct solver *solver, uint64_t height, const bool *culprits);

snug_status snug_race_passes(struct solver *solver);
snug_status snug_improve(struct solver *solver);

#endif
