/* Turns orders of operators into the steps and buffers of a plan. */
#ifndef SNUG_SCHEDULE_EXPAND_EXPAND_H
#define SNUG_SCHEDULE_EXPAND_EXPAND_H

#include "ir/plan/plan.h"

/* Fills an empty plan with steps, and with buffers that have live ranges but no offsets. `orders`
 * has one order for each region, or is NULL for the given orders. The order of a region that is
 * called only once may repeat operators. `ties` is allocated from `pool`, and receives the aliases
 * that the graph requires. */
snug_status snug_expand(struct pool *pool, const snug_graph *graph, const struct ids *orders,
                        bool keep_inputs, snug_plan *plan, tie_vec *ties);

/* Lists the tensors' buffers, in the plan's pool. `buffer_of` has an entry for each tensor. */
snug_status snug_list_buffers(snug_plan *plan, const uint32_t *buffer_of, struct ids tensors,
                              snug_buffer_list *list);

#endif
