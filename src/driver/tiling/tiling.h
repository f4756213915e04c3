/* Tiles a model: plans the schemes that transform/tile proposes, and keeps the best. */
#ifndef SNUG_DRIVER_TILING_TILING_H
#define SNUG_DRIVER_TILING_TILING_H

#include "driver/driver.h"
#include "snugfit/tile.h"
#include "transform/tile/tile.h"

enum tiling_end {
    TILING_DONE,
    TILING_CUT_SHORT, /* By the limit on planned operators. */
    TILING_STOPPED    /* By the clock or the caller. */
};

struct tiled {
    snug_tiling_info info;
    uint64_t own_need;        /* Of the untiled model, with the runtime's own layout. */
    snug_buffer *own_buffers; /* That layout, for the report. */
    size_t own_buffer_count;
    uint64_t setup;         /* Bytes that the runtime needs during set-up. */
    uint64_t needed;        /* Bytes that the tensors need. */
    uint64_t arena;         /* The larger of those two, plus the added overhead. */
    const char *new_types;  /* Operator types that tiling added, with commas between. */
    const char **why_whole; /* For each operator; NULL if it is or could be tiled. */
    enum tiling_end end;
};

static inline bool is_tiled(const snug_model *model)
{
    return model->tiled && model->tiled->info.tiled_ops;
}

/* A tiled program with its model and plan. The untiled model is also held as one. */
struct candidate {
    snug_model *model;
    snug_plan *plan;
    struct tiled_program program;
    int64_t overhead; /* What it adds to the runtime's own data. */
    uint64_t setup;   /* Bytes of the tensors' memory that set-up borrows. */
    uint64_t work;
    uint64_t *tails;     /* Untiled only: the runtime's own data on each counted processor. */
    uint64_t file_bytes; /* 0 if its format has no writer. */
};

static inline void drop_candidate(struct candidate *candidate)
{
    snug_plan_destroy(candidate->plan);
    snug_destroy_model(candidate->model);
    *candidate = (struct candidate){0};
}

/* The arena, leaving out the runtime's own data for the untiled model. */
static inline uint64_t arena_of(const struct candidate *candidate)
{
    int64_t head = (int64_t)MAX(candidate->plan->info.needed, candidate->setup);
    return (uint64_t)MAX(head + candidate->overhead, 0);
}

/* Whether its format can be tiled, or any operator has attributes. */
bool snug_can_tile(const snug_model *model);

snug_status snug_find_cost_model(struct pool *pool, const snug_model *model,
                                 const struct tiled_for *firmware, struct cost_model *cost_model,
                                 snug_error *err);

/* These make a new model from `old`: the program as a bare graph, as a file that is read back, and
 * as such a file with the candidate's plan in it. The caller destroys `*model`, even after a
 * failure. */
snug_status snug_wrap_program(struct pool *scratch, const snug_model *old,
                              const struct tiled_program *program, snug_model **model,
                              snug_error *err);
snug_status snug_reread_program(struct pool *scratch, const snug_model *old,
                                const struct cost_model *cost_model,
                                const struct tiled_program *program, snug_model **model,
                                snug_error *err);
snug_status snug_reread_candidate(struct pool *scratch, const snug_model *old,
                                  const struct candidate *candidate, snug_model **model,
                                  snug_error *err);

/* Fills in the work, tails and set-up of the untiled model, which must have its plan. */
snug_status snug_measure_untiled(struct pool *pool, const struct cost_model *cost_model,
                                 const snug_options *options, struct candidate *untiled,
                                 snug_error *err);

/* Builds a scheme's model and measures its costs. Drop the candidate even after a failure. */
snug_status snug_make_candidate(struct pool *pool, const struct candidate *untiled,
                                const struct op_chain *chain, const struct scheme *scheme,
                                uint64_t flips, const snug_options *options,
                                struct candidate *candidate, snug_error *err);

/* Replaces any plan that it has. */
snug_status snug_plan_candidate(const struct candidate *untiled, const snug_options *options,
                                struct candidate *candidate, snug_error *err);

/* Builds the final model, with the figures for the summary. `tiled` is NULL if no tiling gained. */
snug_status snug_make_tiled_model(struct pool *pool, const struct candidate *untiled,
                                  const struct candidate *tiled,
                                  const struct cost_model *cost_model, enum tiling_end end,
                                  snug_model **model, snug_error *err);

/* As snug_model_tile, with valid options. Once the candidates add up to `most_planned_ops`
 * operators, the best so far is taken. The whole search, with SNUG_UNSET, does no worse. */
snug_status snug_tile_model(const snug_model *model, const snug_tiling *limits,
                            const snug_options *options, uint64_t most_planned_ops,
                            snug_model **tiled, snug_error *err);

/* The inputs are all live before the first step, so no plan or tiling needs less. */
uint64_t snug_input_bytes(const snug_graph *graph);

/* As snug_plan_model, for whatever snug_tile_model gave. */
snug_status snug_plan_tiled(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err);

#endif
