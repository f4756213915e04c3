/* The techniques that snug_lower_peak combines. */
#ifndef SNUG_SCHEDULE_ORDER_SEARCH_H
#define SNUG_SCHEDULE_ORDER_SEARCH_H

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

/* Replaces `best` by any classic scheduler's order that has a lower peak. `trial` is scratch. */
snug_status snug_try_classics(struct pool *pool, const struct dag *dag, struct order_search *search,
                              struct schedule *best, struct schedule *trial);

/* Always runs the ready node with the least key, except that a glued node follows its predecessor
 * at once (reduce.c). */
snug_status snug_schedule_by(struct pool *pool, const struct dag *dag, const uint64_t *key,
                             uint32_t *order);

/* Copies the DAG, adding edges and glue that leave fewer orders but keep an optimal one. */
snug_status snug_reduce(struct pool *pool, const struct dag *dag, struct dag *reduced);

/* `least` receives the fewest bytes that are live, in any order, while the node at position `now`
 * runs. `order` receives the schedule, with nodes moved across that one so that the fewest bytes
 * are live. */
snug_status snug_cut_at(struct pool *pool, const struct dag *dag, const struct schedule *schedule,
                        uint32_t now, int64_t *ticks, uint64_t *least, uint32_t *order);

struct beam_request {
    uint32_t first, end; /* The positions whose nodes may move. */
    uint64_t ceiling;
    uint32_t width;
    uint64_t seed;
    struct deadline *deadline;
};

/* Reorders a stretch of the schedule so that it stays within the ceiling. The caller must measure
 * it again. SNUG_NO_FIT proves that no order of the stretch fits; SNUG_OUT_OF_BUDGET proves
 * nothing. */
snug_status snug_beam(struct pool *pool, const struct dag *dag, struct schedule *schedule,
                      struct beam_request request, int64_t *ticks);

/* `best` must be a measured order. It receives the order with the lowest peak that was found. */
snug_status snug_lower_peak(struct pool *pool, const struct dag *dag, struct order_search *search,
                            struct schedule *best);

#endif
