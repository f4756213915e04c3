/* A loop runs a stretch of operators a row at a time. A tensor that stays inside it is never whole:
 * it is a ring that is as deep as its readers' windows need. A 3x3 convolution with a stride of 2,
 * after one with a stride of 1:
 *
 *     turn       0  1  2  3  4  5  6
 *     first      0  1  2  3  4  5  6       a row at every turn, into a ring of 3
 *     second           0     1     2       a delay of 2, and a period of 2
 *
 * These are line buffers, as in image pipelines: Hegarty et al., "Darkroom" (SIGGRAPH 2014). */
#ifndef SNUG_CODEGEN_ROWS_LOOP_H
#define SNUG_CODEGEN_ROWS_LOOP_H

#include "codegen/program.h"

enum {
    MAX_STAGES = 96,
    RING_ALIGNMENT = 8
};

/* One operator of a loop. Its row r is due at the turn delay + r * period. */
struct row_stage {
    uint32_t op;
    int32_t rows, delay, period;
    const struct value *output;
    const struct argument *written; /* The output, as its first call takes it. */
    /* If the output is a ring; else the depth is 0. */
    int32_t depth;
    uint64_t offset;
};

struct row_loop {
    struct row_stage *stages;
    uint32_t count;
    int32_t turns;
    uint64_t ring_bytes;
    uint32_t rings; /* The tensor that holds them all, once the loop is in a graph. */
};

/* The main region's operators in one order. */
struct row_chain {
    const struct program *program;
    struct ids ops;
    uint32_t *written_at,
        *last_read_at; /* For each tensor; the latter is past the end for an output. */
    uint64_t *before;  /* For each place: the bytes that are live before it. */
};

snug_status snug_survey_rows(struct pool *pool, struct row_chain *chain, bool keeps_inputs);

bool snug_can_stream(const struct program *program, uint32_t op);

/* Fills in a loop, whose stages have room, for the places [first, end). False if one of them reads
 * what another makes only at its end. */
bool snug_schedule_loop(const struct row_chain *chain, uint32_t first, uint32_t end,
                        struct row_loop *loop);

/* How far below the input, which the loop does not make, the stage's whole output must start. */
uint64_t snug_loop_distance(const struct program *program, const struct row_loop *loop,
                            const struct value *input, uint32_t stage);

/* The cover of the chain by loops and whole operators that keeps closest to a ceiling on live
 * bytes, and streams no more than it must. */
struct row_search;
snug_status snug_start_row_search(struct pool *pool, const struct row_chain *chain,
                                  struct row_search **search);
/* By the estimates. */
uint64_t snug_least_row_peak(const struct row_search *search);
snug_status snug_cover_with_loops(struct pool *pool, struct row_search *search, uint64_t ceiling,
                                  unit_vec *units);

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
#define FOR_EACH_ARGUMENT(argument, program, op)                                                   \
    FOR_EACH (const struct kernel_call, call, (program)->ops[op].calls)                            \
        FOR_EACH_OF (const struct argument, argument, call->arguments, call->argument_count)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
