/* A plan made without the planner, to refute a claim that a graph asks for the impossible. */
#ifndef TESTS_SUPPORT_WITNESS_H
#define TESTS_SUPPORT_WITNESS_H

#include "support/testing.h"

/* Whether the checker passes the given order, with bytes of their own for all but what is pinned or
 * required to coincide. Of the options, alignment, keep_inputs and share count. */
bool has_plain_plan(const snug_graph *graph, const snug_options *options);

#endif
