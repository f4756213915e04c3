/* The checkers. They see only the input and the result, never the code that made the result, so a
 * fault in a planner cannot hide itself. This is translation validation (Pnueli, Siegel and
 * Singerman, TACAS 1998), applied to memory plans. memory.h shows how a replay works. */
#ifndef SNUG_CHECK_CHECK_H
#define SNUG_CHECK_CHECK_H

#include "ir/plan/plan.h"

/* These two need valid inputs and options. None checks the capacity (with a target, that of the
 * default memory): snug_check_capacity does. With a target, the graph must come from
 * snug_graph_for_target. `arenas` is NULL for one arena; else each must keep to max_arena. */
snug_status snug_verify_packing(const snug_buffers *buffers, const uint64_t *offsets,
                                const uint32_t *arenas, const snug_options *options,
                                snug_error *err);
snug_status snug_verify_plan(const snug_graph *graph, const snug_plan *plan,
                             const snug_options *options, snug_error *err);

snug_status snug_check_capacity(uint64_t needed, const snug_options *options, snug_error *err);

struct live_peak {
    uint64_t bytes; /* Without the fixed memories that are not counted. */
    int64_t step;
};

/* The plan must have passed snug_check_structure, and have no copies. */
snug_status snug_measure_live_bytes(struct pool *pool, const snug_graph *graph,
                                    const snug_plan *plan, const snug_options *options,
                                    struct live_peak *peak);

/* The stages of snug_verify_plan. The replay relies on the structure being right. */
snug_status snug_check_structure(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                                 const snug_options *options, snug_error *err);
snug_status snug_check_tiers(const snug_graph *graph, const snug_plan *plan,
                             const snug_target *target, snug_error *err);
snug_status snug_replay(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                        const snug_options *options, snug_error *err);

#define FAULT(err, ...) FAIL(err, SNUG_FAULT, __VA_ARGS__)

/* Puts "step 3 ('name'): " in front of the message if `status` is a fault. */
snug_status snug_at_step(snug_status status, const snug_graph *graph, const snug_plan *plan,
                         uint32_t step, snug_error *err);

static inline uint64_t bytes_held(const snug_graph *graph, const snug_plan *plan,
                                  const snug_buffer *buffer)
{
    return plan->states_sizes ? buffer->size : graph->tensors.at[buffer->tensor].bytes;
}

#endif
