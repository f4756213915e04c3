/* A loop over rows runs consecutive operators together, a row at a time. A tensor that is used only
 * inside the loop is never stored whole: each of its rows is a buffer, live until the last window
 * that reads it.
 *
 * Each operator is a *stage* of the loop, and one iteration is a *turn*. A stage makes its first
 * row at the turn `delay`, and then one every `period` turns. Here a 3x3 convolution with a stride
 * of 2 follows one with a stride of 1:
 *
 *     turn       0  1  2  3  4  5  6
 *     first      0  1  2  3  4  5  6       a row at every turn, of which 3 are live
 *     second           0     1     2       a delay of 2, and a period of 2
 *
 * A *pair* is two operators fused into one stage, which makes the tensor between them a group of
 * channels at a time (`with_maker` in program.h).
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

struct row_stage {
    uint32_t op;    /* The operator, or the second of a pair. */
    uint32_t maker; /* The first operator of a pair, or SNUG_NONE. */
    const struct lowered *lowered;
    const struct value *output;
    const struct argument *written; /* The output, as an argument of the stage's first call. */
    int32_t rows, delay, period;
    bool is_inner; /* Only this loop reads the output, so it is never stored whole. */
};

struct row_loop {
    struct row_stage *stages;
    uint32_t count;
    int32_t turns;
    int32_t batch; /* Turns that run at once. Above 1, a call may make several rows. */
    uint64_t room; /* Bytes that the planner must leave free for inner rows. May be 0. */
};

/* The main region's operators in one order. A position is an index into `ops`. */
struct row_chain {
    const struct program *program;
    struct ids ops;
    uint32_t *written_at;   /* For each tensor: its producer's position, or SNUG_NONE. */
    uint32_t *last_read_at; /* For each tensor; ops.count if it must outlast the run. */
    uint64_t *live_before;  /* For each position: the live bytes just before it. */
};

/* Takes the chain from a plan of the program that has no loops over rows. */
snug_status snug_survey_rows(struct pool *pool, const struct program *program,
                             const snug_plan *plan, struct row_chain *chain);
/* How many operators that would list. The survey's time grows with its square. */
size_t snug_chain_length(const struct program *program);

/* Whether the operator can be a stage. */
bool snug_can_stream(const struct program *program, uint32_t op);

/* Makes a loop, with a batch of 1, of the positions [first, end). `loop->stages` must have room for
 * them. Where `is_paired` is set, an operator forms a pair with the one before it. False if a stage
 * cannot read another's output row by row, or if the loop would be too long. */
bool snug_schedule_loop(const struct row_chain *chain, uint32_t first, uint32_t end,
                        const bool *is_paired, struct row_loop *loop);

/* An estimate of the instructions that the loop executes. */
double snug_work_of_loop(const struct program *program, const struct row_loop *loop);

/* The safe distance for a partial overlap: how far below an input of the loop the stage's whole
 * output must start. */
uint64_t snug_loop_distance(const struct row_loop *loop, const struct value *input, uint32_t stage);

static inline int32_t turn_of(const struct row_stage *stage, int32_t row)
{
    return stage->delay + row * stage->period;
}

/* Live ranges inside a loop are measured in moments. Each batch of turns has one moment for each
 * stage, in the order in which the stages are called. */
static inline int32_t moment_of(const struct row_loop *loop, const struct row_stage *stage,
                                int32_t row)
{
    return turn_of(stage, row) / loop->batch * (int32_t)loop->count +
           (int32_t)(stage - loop->stages);
}

static inline int32_t moments_of(const struct row_loop *loop)
{
    return (loop->turns + loop->batch - 1) / loop->batch * (int32_t)loop->count;
}

/* How often the stage is called. */
static inline int32_t calls_of(const struct row_loop *loop, const struct row_stage *stage)
{
    int32_t batches = (moment_of(loop, stage, stage->rows - 1) - moment_of(loop, stage, 0)) /
                      (int32_t)loop->count;
    return MIN(batches + 1, stage->rows);
}

/* A row of a tensor, or one call's scratch, which is live over the moments [lower, upper). */
struct row_buffer {
    const struct value *value;
    int32_t first_byte, bytes, lower, upper;
    const struct row_stage *producer; /* NULL for an input of the loop. */
};

typedef VEC(struct row_buffer) row_buffer_vec;

/* These append to `buffers`, in the order of the rows. A tensor that is not accessed row by row is
 * one buffer. The rows of an output that is stored whole are live to the end of the loop; all
 * others end with their last read. */
snug_status snug_list_output_rows(struct pool *pool, const struct row_loop *loop,
                                  const struct row_stage *stage, row_buffer_vec *buffers);
snug_status snug_list_input_rows(struct pool *pool, const struct row_loop *loop,
                                 const struct value *input, row_buffer_vec *buffers);
/* The buffers that may go anywhere in the arena: inner tensors' rows, and transient scratch. */
snug_status snug_list_inner_rows(struct pool *pool, const struct row_loop *loop,
                                 row_buffer_vec *buffers);

/* The stage that makes the tensor, or NULL. */
static inline const struct row_stage *stage_of(const struct row_loop *loop,
                                               const struct value *value)
{
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count)
        if (stage->output == value)
            return stage;
    return NULL;
}

/* Visits every argument of every call of an operator, and names the call `call`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none. */
#define FOR_EACH_ARGUMENT(argument, lowered)                                                       \
    FOR_EACH (const struct kernel_call, call, (lowered)->calls)                                    \
        FOR_EACH_OF (const struct argument, argument, call->arguments, call->argument_count)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
