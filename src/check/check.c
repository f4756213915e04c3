/* The entry points of the checker, which run its stages in order. */
#include "check/check.h"

#include "base/arith.h"
#include "base/buffers.h"
#include "base/options.h"
#include "ir/target/target.h"

snug_status snug_at_step(snug_status status, const snug_graph *graph, const snug_plan *plan,
                         uint32_t step, snug_error *err)
{
    snug_step_kind kind = plan->steps.at[step].kind;
    if (status == SNUG_FAULT && kind == SNUG_STEP_OP)
        snug_error_prefix(err, "step %" PRIu32 " ('%.200s'): ", step,
                          graph->ops.at[plan->steps.at[step].op].name);
    else if (status == SNUG_FAULT)
        snug_error_prefix(err, "step %" PRIu32 " (a %s): ", step,
                          kind == SNUG_STEP_COPY ? "copy" : "wait");
    return status;
}

snug_status snug_check_capacity(uint64_t needed, const snug_options *options, snug_error *err)
{
    uint64_t usable = snug_home_capacity(options);
    if (needed > usable)
        return FAULT(err, "the plan needs %" PRIu64 " bytes, and the capacity leaves %" PRIu64,
                     needed, usable);
    return SNUG_OK;
}

snug_status snug_verify_plan(const snug_graph *graph, const snug_plan *plan,
                             const snug_options *options, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    snug_status status = snug_check_structure(&pool, graph, plan, options, err);
    if (status == SNUG_OK && options->target)
        status = snug_check_tiers(graph, plan, options->target, err);
    if (status == SNUG_OK)
        status = snug_replay(&pool, graph, plan, options, err);
    snug_pool_free(&pool);
    return status;
}

static snug_status check_plan(const snug_graph *graph, const snug_plan *plan,
                              const snug_options *given, snug_error *err)
{
    snug_options options;
    TRY(snug_take_options(&options, given, err));
    TRY(snug_require_finished(graph, err));
    if (!plan)
        return BAD_INPUT(err, "the plan is NULL");
    snug_graph placed;
    TRY(snug_graph_for_target(graph, options.target, &placed, err));
    TRY(snug_verify_plan(&placed, plan, &options, err));
    struct live_peak need = {plan->info.needed, 0};
    if (options.live_bytes) {
        struct pool pool = snug_pool(options.allocator);
        snug_status status = snug_measure_live_bytes(&pool, graph, plan, &options, &need);
        snug_pool_free(&pool);
        TRY(status);
    } else if (is_unpacked(plan)) {
        need.bytes = sum_of_arenas(plan) + graph->counted_bytes;
    }
    return snug_check_capacity(need.bytes, &options, err);
}

static snug_status check_packing(const snug_buffers *given, const uint64_t *offsets,
                                 const snug_options *given_options, snug_error *err)
{
    snug_options options;
    snug_buffers buffers;
    uint64_t height = 0;
    TRY(snug_take_options(&options, given_options, err));
    TRY(snug_refuse_target(&options, err));
    TRY(snug_take_buffers(&buffers, given, offsets, err));
    TRY(snug_verify_packing(&buffers, offsets, NULL, &options, err));
    for (size_t i = 0; i < buffers.count; i++)
        height = MAX(height, offsets[i] + buffers.size[i]);
    if (options.max_arena && height > options.max_arena)
        return FAULT(err, "the arena has %" PRIu64 " bytes, which is over its limit", height);
    return snug_check_capacity(height, &options, err);
}

snug_status snug_check_plan(const snug_graph *graph, const snug_plan *plan,
                            const snug_options *options, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(check_plan(graph, plan, options, &own), &own, err);
}

snug_status snug_check_packing(const snug_buffers *buffers, const uint64_t *offsets,
                               const snug_options *options, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(check_packing(buffers, offsets, options, &own), &own, err);
}
