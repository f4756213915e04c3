/* Planning for a runtime that places its own buffers, as PyTorch and XLA do. The usual passes
 * choose the order, the reruns and the sharing; nothing is packed (see job.c). */
#include "base/options.h"
#include "pipeline/pipeline.h"

snug_status snug_plan_live_bytes(const snug_graph *graph, const struct runtime_model *runtime,
                                 const snug_options *options, snug_plan **plan, snug_error *err)
{
    uint64_t scratch = snug_most_scratch(runtime);
    snug_options for_tensors = *options;
    snug_graph whole = *graph;
    whole.shares_allocations = true;
    if (options->capacity != SNUG_UNSET) {
        uint64_t usable = snug_usable_capacity(options);
        for_tensors.capacity = usable - MIN(scratch, usable);
        for_tensors.reserve = SNUG_UNSET;
    }
    snug_status status = snug_plan_views(&whole, &for_tensors, plan, err);
    if (!*plan)
        return status;
    struct account *account = &(*plan)->account;
    account->order_floor += scratch;
    account->packing_bound += scratch;
    account->without_reruns += account->without_reruns ? scratch : 0;
    snug_plan_seal(*plan, options, (*plan)->info.needed + scratch,
                   (*plan)->info.lower_bound + scratch);
    return status == SNUG_OK || scratch
               ? snug_judge_fit(options, (*plan)->info.needed, (*plan)->info.lower_bound, err)
               : status;
}
