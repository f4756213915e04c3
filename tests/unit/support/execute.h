/* A runtime that knows nothing of the checker: it runs a plan on real bytes, with kernels that are
 * as careless as the graph allows. Each memory is an arena of its own, and a thread makes the
 * copies. */
#ifndef TESTS_SUPPORT_EXECUTE_H
#define TESTS_SUPPORT_EXECUTE_H

#include "ir/plan/plan.h"

/* A hash of all that the operators read and the program gives, over several runs in a row that
 * take different branches and numbers of turns. It does not depend on the order of independent
 * steps. */
uint64_t execute_plan(const snug_graph *graph, const snug_plan *plan);

/* The same with no thread, for plans that may race: each copy is made at its wait. */
uint64_t execute_with_late_copies(const snug_graph *graph, const snug_plan *plan);

/* Whether the inputs are still there after each run. */
bool leaves_inputs_intact(const snug_graph *graph, const snug_plan *plan);

/* As execute_plan, with bytes of its own for every tensor and nothing done in place. */
uint64_t execute_apart(const snug_graph *graph, const snug_plan *plan);

/* That, in the order given. */
uint64_t execute_as_given(const snug_graph *graph);

/* That, with the constants in memory, as a plan for a target has them. */
uint64_t execute_unplanned(const snug_graph *graph);

#endif
