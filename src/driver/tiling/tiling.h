/* A model's tiled version. */
#ifndef SNUG_DRIVER_TILING_TILING_H
#define SNUG_DRIVER_TILING_TILING_H

#include "formats/model.h"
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
struct attempt {
    snug_model *model;
    snug_plan *plan;
    struct draft draft;
    uint64_t overhead, setup, work;
    uint64_t file_bytes; /* 0 if its format has no writer. */
};

static inline void drop_attempt(struct attempt *attempt)
{
    snug_plan_destroy(attempt->plan);
    snug_destroy_model(attempt->model);
    *attempt = (struct attempt){0};
}

/* And 16 bytes, by which alignment may shift the sum. */
static inline uint64_t added_overhead(const struct attempt *untiled, const struct attempt *attempt)
{
    return attempt == untiled ? 0
                              : attempt->overhead - MIN(attempt->overhead, untiled->overhead) + 16;
}

static inline uint64_t arena_of(const struct attempt *untiled, const struct attempt *attempt)
{
    return MAX(attempt->plan->info.needed, attempt->setup) + added_overhead(untiled, attempt);
}

/* Whether any of its operators is described. */
bool snug_can_tile(const snug_model *model);

snug_status snug_find_tariff(struct pool *pool, const snug_model *model, const char *kernels,
                             struct tariff *tariff, snug_error *err);

/* These make a child of `old`, which is for the caller to destroy even after a failure: the draft
 * as a bare graph, as a file that is read back, and as such a file with the attempt's plan in it.
 */
snug_status snug_wrap_draft(struct pool *scratch, const snug_model *old, const struct draft *draft,
                            snug_model **model, snug_error *err);
snug_status snug_reread_draft(struct pool *scratch, const snug_model *old,
                              const struct tariff *tariff, const struct draft *draft,
                              snug_model **model, snug_error *err);
snug_status snug_reread_attempt(struct pool *scratch, const snug_model *old,
                                const struct attempt *attempt, snug_model **model, snug_error *err);

/* Fills in the overhead, the setup and the work from its model's tariff. */
void snug_weigh_attempt(const struct tariff *tariff, struct attempt *attempt);

/* Makes a model of a recipe, and plans it. Drop the attempt even after a failure. */
snug_status snug_attempt_recipe(struct pool *pool, const struct attempt *untiled,
                                const struct line *line, const struct recipe *recipe,
                                uint64_t flips, const snug_options *options,
                                struct attempt *attempt, snug_error *err);

/* The attempt's model with its plan in it, and what the summary tells. `tiled` is NULL for none. */
snug_status snug_hand_out_tiled(struct pool *pool, const struct attempt *untiled,
                                const struct attempt *tiled, const struct tariff *tariff,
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
