/* Gives each inner row of a loop its slot, once the plan has placed the whole tensors. Rows go
 * wherever the arena is free: on rows of the inputs that have been read, and of the outputs that
 * are yet to come. */
#ifndef SNUG_CODEGEN_ROWS_PLACE_H
#define SNUG_CODEGEN_ROWS_PLACE_H

#include "codegen/rows/loop.h"
#include "ir/plan/plan.h"

static inline bool is_room(const struct program *program, const snug_buffer *buffer)
{
    return buffer->tensor >= program->values.count;
}

/* Whether the buffer has to be intact after the step, or is the step's scratch. */
bool snug_outlasts_loop(const snug_plan *plan, const snug_step *step, const snug_buffer *buffer);

/* The lives of those rows of a whole tensor that the step's loop reads last, or makes. */
snug_status snug_list_rows_of(struct pool *pool, const struct program *program,
                              const snug_plan *plan, const snug_step *step,
                              const snug_buffer *buffer, life_vec *lives);

/* Gives the plan its loops, and the arena room for their rows. */
snug_status snug_place_rows(struct pool *pool, const struct program *program, snug_plan *plan);

/* Refuses a plan that was made for other loops, or read from a file. */
snug_status snug_require_own_loops(const struct program *program, const snug_plan *plan,
                                   snug_error *err);

/* For drawing: the plan with a buffer for each row, and a step for each call in a loop. Any other
 * operator takes a step for each of its rows. The steps' operators are the source's. */
snug_status snug_unroll_plan(struct pool *pool, const struct program *program,
                             const snug_graph *graph, const snug_plan *plan, snug_plan *unrolled);

#endif
