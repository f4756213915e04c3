/* Decides what lives in which memory, and when it is copied. */
#ifndef SNUG_SCHEDULE_TIER_TIER_H
#define SNUG_SCHEDULE_TIER_TIER_H

#include "schedule/tier/search.h"

/* These go on from the plainest layout: XLA's from one with offsets, ours from one without. Ours
 * fails in `is_done` as snug_give_offsets does; XLA's if it was not asked for and takes too long.
 */
snug_status snug_assign_as_xla(struct layout *layout, snug_algorithm algorithm, bool *is_done);
snug_status snug_search_layout(struct tier_search *search, uint32_t effort,
                               const struct worker *worker, bool *is_done);

/* A small graph gains more from many short searches than from one long one: how many times to trade
 * a level of effort for four times as many. */
uint32_t snug_quarterings(const struct timeline *timeline, uint32_t effort);

/* Fills an empty plan. The buffers at home have no offsets yet, and `ties` are theirs. */
snug_status snug_emit_layout(struct pool *pool, const struct layout *layout, snug_plan *plan,
                             tie_vec *ties);

double snug_least_seconds(const struct timeline *timeline);

#endif
