/* Plans a tiled model. The runtime's data for the added operators count against the capacity. */
#include "base/options.h"
#include "driver/tiling/tiling.h"

uint64_t snug_input_bytes(const snug_graph *graph)
{
    uint64_t bytes = 0;
    FOR_EACH (const uint32_t, input, graph->regions.at[SNUG_MAIN_REGION].inputs)
        bytes += in_arena(graph, *input) ? graph->tensors.at[*input].bytes : 0;
    return bytes;
}

static snug_status fail_to_fit(const snug_plan *best, uint64_t usable, bool with_overhead,
                               snug_error *err)
{
    return FAIL(err, SNUG_OUT_OF_BUDGET,
                "no tiling was found that fits in %" PRIu64
                " bytes, though one may exist; the best found needs %" PRIu64 "%s",
                usable, bytes_to_fit(best), with_overhead ? " with the added operators' data" : "");
}

/* With a processor, the plan's arena already includes the overhead. A plan's lower bound holds for
 * this tiling only, so a misfit is no proof. */
static snug_status plan_on_cpu(const snug_model *model, const snug_options *options,
                               snug_plan **plan, snug_error *err)
{
    snug_status status = snug_plan_model(model, options, plan, err);
    uint64_t usable = snug_usable_capacity(options);
    if (status != SNUG_NO_FIT || !*plan || (*plan)->account.frozen ||
        snug_input_bytes(model->graph) > usable)
        return status;
    return fail_to_fit(*plan, usable, false, err);
}

snug_status snug_plan_tiled(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    const struct tiled *tiled = model->tiled;
    if (options->cpu)
        return plan_on_cpu(model, options, plan, err);
    if (options->target) /* Its plan is for another runtime, which has no such data. */
        return snug_plan_model(model, options, plan, err);
    uint64_t usable = snug_usable_capacity(options), overhead = tiled->info.added_overhead;
    snug_options for_tensors = *options;
    for_tensors.capacity = usable == SNUG_UNSET ? usable : usable - MIN(usable, overhead);
    for_tensors.reserve = SNUG_UNSET;
    snug_status status = snug_plan_model(model, &for_tensors, plan, err);
    if (!*plan && status == SNUG_NO_FIT && snug_input_bytes(model->graph) <= usable) {
        snug_error_prefix(err, "with the tiling that was found, ");
        return SNUG_OUT_OF_BUDGET;
    }
    if (!*plan)
        return status;
    struct account *account = &(*plan)->account;
    account->options.capacity = options->capacity;
    account->options.reserve = options->reserve;
    if (is_tiled(model))
        account->beside_tensors = overhead + tiled->setup - MIN(tiled->setup, (*plan)->info.needed);
    if (bytes_to_fit(*plan) <= usable)
        return SNUG_OK;
    if (account->frozen)
        return status;
    /* The plan's bound holds for this tiling only. */
    if (snug_input_bytes(model->graph) > usable)
        return FAIL(err, SNUG_NO_FIT,
                    "no tiling fits in %" PRIu64 " bytes (proved): the inputs alone take %" PRIu64,
                    usable, snug_input_bytes(model->graph));
    return fail_to_fit(*plan, usable, overhead > 0, err);
}
