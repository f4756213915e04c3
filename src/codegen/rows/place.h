/* Gives each inner row of a loop its slot, once the plan has placed the whole tensors. Rows go
 * wherever the arena is free: on rows of the inputs that have been read, and of the outputs that
 * are yet to come. */
#ifndef SNUG_CODEGEN_ROWS_PLACE_H
#define SNUG_CODEGEN_ROWS_PLACE_H

#include "codegen/rows/loop.h"
#include "ir/plan/plan.h"

struct row_slots {
    const uint16_t **of_stage; /* For each row; NULL if the stage's output is whole. */
    int32_t unit;
    uint64_t top;
};

static inline bool is_room(const struct program *program, const snug_buffer *buffer)
{
    return buffer->tensor >= program->values.count;
}

/* Whether the buffer has to be intact after the step, or is the step's scratch. */
bool snug_outlasts_loop(const snug_plan *plan, const snug_step *step, const snug_buffer *buffer);

/* It looks no further once the rows are within `enough` bytes. */
snug_status snug_place_rows(struct pool *pool, const struct program *program, const snug_plan *plan,
                            const snug_step *step, uint64_t enough, struct row_slots *slots);

#endif
