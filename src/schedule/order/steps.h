/* The techniques that snug_lower_peak combines. */
#ifndef SNUG_SCHEDULE_ORDER_STEPS_H
#define SNUG_SCHEDULE_ORDER_STEPS_H

#include "analysis/dag.h"
#include "schedule/order/order.h"

/* The search of one region. The caller fills in the first three fields and zeroes the rest. */
struct order_search {
    unsigned techniques;
    int64_t budget; /* In ticks. */
    struct deadline *deadline;

    uint64_t lower_bound; /* On the peak of every order. */
    uint64_t start_peak;  /* After the classic orders and the chain reductions. */
    struct {
        uint64_t classic_orders, glued_nodes, cuts, beams, repairs, ticks;
    } counters;
};

/* Replaces `best` by any classic scheduler's order that is lower. `trial` is scratch. */
snug_status snug_try_classics(struct pool *pool, const struct dag *dag, struct order_search *search,
                              struct schedule *best, struct schedule *trial);

/* Of the ready nodes, always runs the one with the least key; but a glued one first. */
snug_status snug_schedule_by(struct pool *pool, const struct dag *dag, const uint64_t *key,
                             uint32_t *order);

/* A copy of the dag with more edges and with glue, which keeps an optimal order. */
snug_status snug_reduce(struct pool *pool, const struct dag *dag, struct dag *reduced);

/* The least height that the node at `now` can have in any order, and in `order` one that gives it
 * the fewest live bytes and is otherwise as the schedule. */
snug_status snug_cut_at(struct pool *pool, const struct dag *dag, const struct schedule *schedule,
                        uint32_t now, int64_t *ticks, uint64_t *least, uint32_t *order);

struct beam_request {
    uint32_t first, end; /* The positions whose nodes may move. */
    uint64_t ceiling;
    uint32_t width;
    uint64_t seed;
    struct deadline *deadline;
};

/* Reorders a stretch of the schedule's nodes so that it stays within the ceiling; it does not
 * measure. SNUG_NO_FIT proves that no order of them does; SNUG_OUT_OF_BUDGET proves nothing. */
snug_status snug_beam(struct pool *pool, const struct dag *dag, struct schedule *schedule,
                      struct beam_request request, int64_t *ticks);

/* `best` comes in as a measured order, and leaves as the lowest that was found. */
snug_status snug_lower_peak(struct pool *pool, const struct dag *dag, struct order_search *search,
                            struct schedule *best);

#endif
