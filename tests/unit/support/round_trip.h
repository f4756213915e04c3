#ifndef TESTS_SUPPORT_ROUND_TRIP_H
#define TESTS_SUPPORT_ROUND_TRIP_H

#include "support/testing.h"

/* Writes the graph file and the plan file and reads both back. What comes back must pass the
 * checker, be the same plan, and compute the same. */
void require_round_trip(const snug_graph *graph, const snug_plan *plan,
                        const snug_options *options);

/* The output must come out, and not be empty. */
void require_output(const snug_graph *graph, const snug_plan *plan, snug_output output);

void print_graph(const snug_graph *graph);

#endif
