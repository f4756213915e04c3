/* What the stages that search have in common. They count live bytes, and only a real plan tells
 * what fits. So each moves a ceiling on its own count, and keeps the best plan that comes of it:
 *
 *     ceiling --> this stage --> later stages --> plan --> the best so far
 *        ^                                         |
 *        +------- by how much it missed -----------+
 */
#ifndef SNUG_PIPELINE_SEARCH_H
#define SNUG_PIPELINE_SEARCH_H

#include "base/deadline.h"
#include "ir/plan/plan.h"

/* Compared field by field, and lower is better. */
struct rank {
    uint64_t bytes;  /* All that fit count as the capacity. */
    bool has_reruns; /* They are only there to fit. */
    double cost;
};

static inline struct rank rank_of(uint64_t needed, uint64_t capacity, double cost)
{
    return (struct rank){MAX(needed, capacity), false, cost};
}

bool snug_outranks(struct rank a, struct rank b);

struct best {
    snug_plan *plan; /* NULL before the first. */
    struct rank rank;
};

/* These own the plan from then on, and destroy the loser. They return whether the plan won. */
bool snug_keep_best(struct best *best, snug_plan *plan, struct rank rank);
bool snug_keep_unless_worse(struct best *best, snug_plan *plan, struct rank rank);

/* What one round made of a ceiling. It starts as {.reached = ceiling}. */
struct round {
    int number;
    int64_t ceiling;
    int64_t reached;    /* The peak by the stage's own count, from which the next step is taken. */
    uint64_t over;      /* By how much the plan missed the capacity. */
    uint64_t spare;     /* Or what it left unused, if a higher ceiling might gain by that. */
    int64_t least_step; /* Down, whether the plan missed or not. */
    bool is_too_low;    /* The stage could not reach the ceiling, so it must rise. */
    bool is_last;
};

struct ceiling_loop {
    snug_status (*run)(void *context, struct round *round);
    void *context;
    struct deadline *deadline;
    int rounds;
    uint64_t capacity;
    /* The next packing may be luckier, so the ceiling comes down by only a part of a miss. */
    bool is_gradual;
    int64_t ceiling; /* The first; afterwards, the one that would have come next. */
    int64_t high;    /* One that is known to miss, or 0. The loop then bisects where it must. */
};

/* The first round runs even if the deadline has passed. */
snug_status snug_move_ceiling(struct ceiling_loop *loop);

#endif
