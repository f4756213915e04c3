/* Initial sequences for the search, other than a plain order. */
#ifndef SNUG_SCHEDULE_RECOMPUTE_STARTS_H
#define SNUG_SCHEDULE_RECOMPUTE_STARTS_H

#include "schedule/recompute/problem.h"

/* Copies the order, but runs each operator that frees more bytes than it allocates as early as it
 * can: a weight update just after its gradient, for example. `freed` receives the net bytes that
 * the moved operators free. */
snug_status snug_hoist_order(struct pool *pool, const struct rerun_problem *problem,
                             struct ids order, id_vec *hoisted, int64_t *freed);

/* Checkpointing, as in Chen et al., "Training Deep Nets with Sublinear Memory Cost" (2016). The
 * order up to its peak is cut into segments, at points where few bytes are live. Only tensors that
 * cross a cut are kept, and the rest are recomputed when they are read. Several segment sizes are
 * tried; the cheapest under the ceiling wins, or else the one with the lowest peak. First runs keep
 * their order. */
snug_status snug_checkpoint_order(struct pool *pool, const struct rerun_problem *problem,
                                  struct ids order, int64_t ceiling, id_vec *runs);

#endif
