/* Planning for a runtime that places its own buffers, as PyTorch and XLA do. The usual passes
 * choose the order, the reruns and the sharing; nothing is packed (see passes.c). */
#include "base/options.h"
#include "pipeline/pipeline.h"

snug_status snug_count_live_bytes(struct plan_request request, snug_plan **plan)
{
    const snug_options *options = request.options;
    uint64_t scratch = snug_most_scratch(request.runtime);
    snug_options for_tensors = *options;
    snug_graph whole = *request.graph;
    whole.shares_allocations = true;
    if (options->capacity != SNUG_UNSET) {
        uint64_t usable = snug_usable_capacity(options);
        for_tensors.capacity = usable - MIN(scratch, usable);
        for_tensors.reserve = SNUG_UNSET;
    }
    snug_status status = snug_run_after(
        STAGE_LIVE_BYTES,
        (struct plan_request){.graph = &whole, .options = &for_tensors, .err = request.err}, plan);
    if (!*plan)
        return status;
    struct account *account = &(*plan)->account;
    account->order_floor += scratch;
    account->packing_bound += scratch;
    account->without_reruns += account->without_reruns ? scratch : 0;
    snug_plan_seal(*plan, options, (*plan)->info.needed + scratch,
                   (*plan)->info.lower_bound + scratch);
    return status == SNUG_OK || scratch ? snug_judge_fit(options, (*plan)->info.needed,
                                                         (*plan)->info.lower_bound, request.err)
                                        : status;
}
