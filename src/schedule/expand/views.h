/* From a plan for a graph without its views to one for the graph itself. */
#ifndef SNUG_SCHEDULE_EXPAND_VIEWS_H
#define SNUG_SCHEDULE_EXPAND_VIEWS_H

#include "ir/graph/views.h"
#include "ir/plan/plan.h"

/* `plan` is sealed, has no copies, and is for `graph` less `views`, which are in the main region
 * and have bytes. It gains their steps and buffers, and must be checked again. */
snug_status snug_restore_views(struct pool *pool, const snug_graph *graph, const struct view *views,
                               bool keep_inputs, snug_plan *plan);

#endif
