/* Turns orders of operators into the steps and buffers of a plan. */
#ifndef SNUG_SCHEDULE_EXPAND_EXPAND_H
#define SNUG_SCHEDULE_EXPAND_EXPAND_H

#include "ir/plan/plan.h"

/* Fills an empty plan with the steps of `orders` (one for each region; NULL: as given; the main
 * region's may repeat operators), and with buffers that have live ranges but no offsets. `ties`,
 * from `pool`, receives the distances that the graph demands. */
snug_status snug_expand(struct pool *pool, const snug_graph *graph, const struct ids *orders,
                        bool keep_inputs, snug_plan *plan, tie_vec *ties);

#endif
