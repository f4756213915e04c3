/* Gives offsets to the inner rows of each loop, after the planner has placed the whole tensors.
 * Rows go wherever the arena is free. That includes input rows that have already been read, and
 * output rows that are not yet written. */
#ifndef SNUG_CODEGEN_ROWS_PLACE_H
#define SNUG_CODEGEN_ROWS_PLACE_H

#include "codegen/rows/loop.h"
#include "ir/plan/plan.h"

/* Whether the buffer is only a loop's `room`, and so holds no value. */
static inline bool is_room(const struct program *program, const snug_buffer *buffer)
{
    return buffer->tensor >= program->values.count;
}

/* Whether the buffer has to be intact after the step, or is the step's scratch. */
bool snug_outlasts_loop(const snug_plan *plan, const snug_step *step, const snug_buffer *buffer);

/* Appends the rows of a whole tensor, if the step's loop writes it or is its last reader. */
snug_status snug_list_rows_of(struct pool *pool, const struct program *program,
                              const snug_plan *plan, const snug_step *step,
                              const snug_buffer *buffer, row_buffer_vec *rows);

/* Records the loops and their rows' offsets in the plan, and enlarges the arena if they need it. */
snug_status snug_place_rows(struct pool *pool, const struct program *program, snug_plan *plan);

/* Refuses a plan that was made for other loops, or read from a file. */
snug_status snug_require_own_loops(const struct program *program, const snug_plan *plan,
                                   snug_error *err);

/* Makes a plan for drawing, in which each row in a loop is a buffer, and each row that an operator
 * makes is a step. The steps name the operators of the program's source graph. */
snug_status snug_unroll_plan(struct pool *pool, const struct program *program,
                             const snug_graph *graph, const snug_plan *plan, snug_plan *unrolled);

#endif
