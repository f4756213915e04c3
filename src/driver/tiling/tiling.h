/* A model's tiled version. */
#ifndef SNUG_DRIVER_TILING_TILING_H
#define SNUG_DRIVER_TILING_TILING_H

#include "driver/driver.h"
#include "snugfit/tile.h"
#include "transform/tile/tile.h"

struct tiled {
    snug_tiling_info info;
    uint64_t own_need;        /* Of the untiled model, with the runtime's own layout. */
    snug_buffer *own_buffers; /* That layout, for the report. */
    size_t own_buffer_count;
    uint64_t setup;         /* The room that the runtime needs to set this one up. */
    uint64_t needed;        /* By its tensors, in one arena. */
    uint64_t arena;         /* That or the tensors', and the added overhead. */
    const char *new_types;  /* Of operators, with commas between. */
    const char **why_whole; /* For each operator of this one; NULL if it is or could be cut. */
    bool was_stopped;       /* By the clock or the caller, before the search was done. */
};

static inline bool is_tiled(const snug_model *model)
{
    return model->tiled && model->tiled->info.tiled_ops;
}

/* A candidate, planned. */
struct candidate {
    snug_model *model;
    snug_plan *plan;
    struct tiled_program program;
    uint64_t overhead, setup, work;
    uint64_t file_bytes; /* 0 if its format has no writer. */
};

static inline void drop_candidate(struct candidate *candidate)
{
    snug_plan_destroy(candidate->plan);
    snug_destroy_model(candidate->model);
    *candidate = (struct candidate){0};
}

/* And 16 bytes, by which alignment may shift the sum. */
static inline uint64_t added_overhead(const struct candidate *untiled,
                                      const struct candidate *candidate)
{
    return candidate == untiled
               ? 0
               : candidate->overhead - MIN(candidate->overhead, untiled->overhead) + 16;
}

static inline uint64_t arena_of(const struct candidate *untiled, const struct candidate *candidate)
{
    return MAX(candidate->plan->info.needed, candidate->setup) + added_overhead(untiled, candidate);
}

/* Whether any of its operators is described. */
bool snug_can_tile(const snug_model *model);

snug_status snug_find_cost_model(struct pool *pool, const snug_model *model, const char *kernels,
                                 struct cost_model *cost_model, snug_error *err);

/* These make a child of `old`, which is for the caller to destroy even after a failure: the program
 * as a bare graph, as a file that is read back, and as such a file with the candidate's plan in it.
 */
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

/* Fills in the overhead, the setup and the work from its model's cost model. */
void snug_weigh_candidate(const struct cost_model *cost_model, struct candidate *candidate);

/* Makes a model of a scheme, and plans it. Drop the candidate even after a failure. */
snug_status snug_plan_scheme(struct pool *pool, const struct candidate *untiled,
                             const struct op_chain *chain, const struct scheme *scheme,
                             uint64_t flips, const snug_options *options,
                             struct candidate *candidate, snug_error *err);

/* The candidate's model with its plan in it, and what the summary tells. `tiled` is NULL for none.
 */
snug_status snug_hand_out_tiled(struct pool *pool, const struct candidate *untiled,
                                const struct candidate *tiled, const struct cost_model *cost_model,
                                bool was_stopped, snug_model **model, snug_error *err);

/* As snug_model_tile, with valid options. */
snug_status snug_tile_model(const snug_model *model, const snug_tiling *limits,
                            const snug_options *options, snug_model **tiled, snug_error *err);

/* They are live together before the first step, so no plan or tiling needs less. */
uint64_t snug_input_bytes(const snug_graph *graph);

/* As snug_plan_model, for whatever snug_tile_model gave. */
snug_status snug_plan_tiled(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err);

#endif
