/* What a plan promises beside right values, read off the plan with no help from the checker. */
#ifndef TESTS_SUPPORT_PROMISES_H
#define TESTS_SUPPORT_PROMISES_H

#include "support/testing.h"

/* Alignments, pins, non-reusable bytes, sizes, bounds, the order, and a target's limits and rules.
 */
void require_promises_kept(const snug_graph *graph, const snug_plan *plan,
                           const snug_options *options);

bool are_same_plans(const snug_plan *a, const snug_plan *b);

#endif
