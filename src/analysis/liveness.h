/* When each tensor is live, and how many bytes that makes. */
#ifndef SNUG_ANALYSIS_LIVENESS_H
#define SNUG_ANALYSIS_LIVENESS_H

#include "ir/plan/plan.h"

/* Sets each buffer's live range. */
void snug_find_live_ranges(const snug_graph *graph, snug_plan *plan, bool keep_inputs);

struct load {
    uint64_t *bytes; /* For each step, and then a 0. */
    int64_t first_peak;
};

/* Sums the live bytes at each step. If `reusable_in` is given, only its reusable tensors count. */
snug_status snug_find_load(struct pool *pool, const snug_plan *plan, const snug_graph *reusable_in,
                           struct load *load);

/* Sets `in_support` for the buffers that are live at the first peak, or are never reused. */
snug_status snug_mark_support(struct pool *pool, const snug_graph *graph, snug_plan *plan);

#endif
