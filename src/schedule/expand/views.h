/* Turns a plan for a graph without its views into one for the graph with them. */
#ifndef SNUG_SCHEDULE_EXPAND_VIEWS_H
#define SNUG_SCHEDULE_EXPAND_VIEWS_H

#include "ir/graph/views.h"
#include "ir/plan/plan.h"

/* `plan` must be sealed, have no copies, and be for `graph` without `views`. Those must be in the
 * main region and not empty. The plan gains their steps and buffers, and must be checked again. */
snug_status snug_restore_views(struct pool *pool, const snug_graph *graph, const struct view *views,
                               bool keep_inputs, snug_plan *plan);

#endif
