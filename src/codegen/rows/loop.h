/* A loop runs a stretch of operators a row at a time. A tensor that stays inside it is never whole:
 * each of its rows is a buffer, which lives until the last window that has it. A 3x3 convolution
 * with a stride of 2, after one with a stride of 1:
 *
 *     turn       0  1  2  3  4  5  6
 *     first      0  1  2  3  4  5  6       a row at every turn, of which 3 are live
 *     second           0     1     2       a delay of 2, and a period of 2
 *
 * These are line buffers, as in image pipelines: Hegarty et al., "Darkroom" (SIGGRAPH 2014). */
#ifndef SNUG_CODEGEN_ROWS_LOOP_H
#define SNUG_CODEGEN_ROWS_LOOP_H

#include "codegen/program.h"
#include "ir/plan/plan.h"

enum {
    MAX_STAGES = 96,
    MAX_MOMENTS = 1 << 17
};

/* One operator of a loop, or a pair. Its row r is due at the turn delay + r * period. */
struct row_stage {
    uint32_t op, maker; /* The latter is the first of a pair, or SNUG_NONE. */
    const struct lowered *lowered;
    const struct value *output;
    const struct argument *written; /* The output, as its first call takes it. */
    int32_t rows, delay, period;
    bool is_inner; /* Its output is never whole. */
};

struct row_loop {
    struct row_stage *stages;
    uint32_t count;
    int32_t turns;
    int32_t batch; /* It takes so many turns at once, so a call may make several rows. */
    /* For the plan to leave beside its operands, though its rows go wherever they can. */
    uint64_t room;
};

/* The main region's operators in one order. */
struct row_chain {
    const struct program *program;
    struct ids ops;
    uint32_t *written_at;   /* For each tensor. */
    uint32_t *last_read_at; /* Likewise; past the end for an output. */
    uint64_t *before;       /* For each place: the bytes that are live before it. */
};

/* In the order of a plan for the program's units, which are no loops. */
snug_status snug_survey_rows(struct pool *pool, const struct program *program,
                             const snug_plan *plan, struct row_chain *chain);

bool snug_can_stream(const struct program *program, uint32_t op);

/* Fills in a loop, whose stages have room, for the places [first, end), with a batch of 1. If
 * `pairs` holds for a place, its operator takes in the one before. False if an operator reads what
 * another makes only at its end. */
bool snug_schedule_loop(const struct row_chain *chain, uint32_t first, uint32_t end,
                        const bool *pairs, struct row_loop *loop);

/* Its instructions, by estimate. */
double snug_work_of_loop(const struct program *program, const struct row_loop *loop);

/* How far below the input, which the loop does not make, the stage's whole output must start. */
uint64_t snug_loop_distance(const struct row_loop *loop, const struct value *input, uint32_t stage);

/* Times in a loop are moments: each batch of turns has one for each stage. */
static inline int32_t moment_of(const struct row_loop *loop, const struct row_stage *stage,
                                int32_t row)
{
    return (stage->delay + row * stage->period) / loop->batch * (int32_t)loop->count +
           (int32_t)(stage - loop->stages);
}

static inline int32_t moments_of(const struct row_loop *loop)
{
    return (loop->turns + loop->batch - 1) / loop->batch * (int32_t)loop->count;
}

static inline int32_t calls_of(const struct row_loop *loop, const struct row_stage *stage)
{
    int32_t batches = (moment_of(loop, stage, stage->rows - 1) - moment_of(loop, stage, 0)) /
                      (int32_t)loop->count;
    return MIN(batches + 1, stage->rows);
}

/* Some bytes of a tensor, which are live over the moments [birth, death). */
struct row_life {
    const struct value *value;
    int32_t first_byte, bytes, birth, death;
    const struct row_stage *maker; /* NULL for an input. */
};

typedef VEC(struct row_life) life_vec;

/* These add to a list. A stage's output has a life for each row, in order, unless it is written at
 * random. A whole output lasts to the end, and an input dies as it is read. Transient scratch has a
 * life for each call. */
snug_status snug_list_made_rows(struct pool *pool, const struct row_loop *loop,
                                const struct row_stage *stage, life_vec *lives);
snug_status snug_list_given_rows(struct pool *pool, const struct row_loop *loop,
                                 const struct value *input, life_vec *lives);
/* All that goes wherever the arena is free: inner rows and transient scratch. */
snug_status snug_list_loose_rows(struct pool *pool, const struct row_loop *loop, life_vec *lives);

/* The stage that makes the tensor, or NULL. */
static inline const struct row_stage *stage_of(const struct row_loop *loop,
                                               const struct value *value)
{
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count)
        if (stage->output == value)
            return stage;
    return NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none. */
#define FOR_EACH_ARGUMENT(argument, lowered)                                                       \
    FOR_EACH (const struct kernel_call, call, (lowered)->calls)                                    \
        FOR_EACH_OF (const struct argument, argument, call->arguments, call->argument_count)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
