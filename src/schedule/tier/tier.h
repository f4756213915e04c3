/* Decides what lives in which memory, and when it is copied. */
#ifndef SNUG_SCHEDULE_TIER_TIER_H
#define SNUG_SCHEDULE_TIER_TIER_H

#include "schedule/tier/search.h"

/* Runs XLA's algorithm on the initial layout, which must have offsets. `is_done` is false if it
 * took too long, which happens only when the options did not ask for it. */
snug_status snug_assign_as_xla(struct layout *layout, snug_algorithm algorithm, bool *is_done);

/* Searches from the initial layout, which must have no offsets. `is_done` is as for
 * snug_give_offsets. */
snug_status snug_search_layout(struct tier_search *search, uint32_t effort,
                               const struct worker *worker, bool *is_done);

/* A small graph gains more from many short searches than from one long one. Returns by how many
 * levels to lower the effort; each level pays for four times as many searches. */
uint32_t snug_restart_levels(const struct timeline *timeline, uint32_t effort);

/* Fills an empty plan. The buffers in default memory have no offsets yet, and `ties` receives their
 * required aliases. */
snug_status snug_emit_layout(struct pool *pool, const struct layout *layout, snug_plan *plan,
                             tie_vec *ties);

/* A lower bound on the time of every plan, in any order. */
double snug_least_seconds(const struct timeline *timeline);

#endif
