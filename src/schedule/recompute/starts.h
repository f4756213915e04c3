/* Sequences for a search to start from, other than an order as it is. */
#ifndef SNUG_SCHEDULE_RECOMPUTE_STARTS_H
#define SNUG_SCHEDULE_RECOMPUTE_STARTS_H

#include "schedule/recompute/problem.h"

/* The order, but an operator that frees more than it makes comes as soon as it can, as an update
 * after its gradient does. Nothing is put off. `freed` is what those that moved free in all. */
snug_status snug_hoist_order(struct pool *pool, const struct rerun_problem *problem,
                             struct ids order, id_vec *hoisted, int64_t *freed);

/* Checkpointing, as in Chen et al., "Training Deep Nets with Sublinear Memory Cost" (2016). The
 * order up to its peak is cut into segments where little crosses. Only that is kept, and the rest
 * is made again when it is read. Of several sizes of segment it takes the cheapest under the
 * ceiling, or else the lowest. First runs keep their order. */
snug_status snug_checkpoint_order(struct pool *pool, const struct rerun_problem *problem,
                                  struct ids order, int64_t ceiling, id_vec *runs);

#endif
