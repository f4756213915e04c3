/* Planning for a runtime that places its own buffers, as PyTorch and XLA do. The usual passes
 * choose the order, the reruns and the sharing; nothing is packed (see job.c). */
#include "base/options.h"
#include "planner/planner.h"

/* Such a runtime hands on whole allocations, so other sharing would only keep more bytes alive. */
static snug_status keep_whole_sharing(struct pool *pool, snug_graph *graph)
{
    const struct tensor *tensors = graph->tensors.at;
    FOR_EACH (struct op, op, graph->ops) {
        snug_sharing *kept;
        size_t count = 0;
        NEED(kept = snug_alloc_small(pool, op->sharing_count * sizeof *kept));
        FOR_EACH_OF (const snug_sharing, way, op->sharing, op->sharing_count)
            if (way->required || (way->kind != SNUG_SHARING_TRAIL &&
                                  tensors[way->output].bytes == tensors[way->input].bytes))
                kept[count++] = *way;
        op->sharing = kept;
        op->sharing_count = count;
    }
    return SNUG_OK;
}

static snug_status plan_live_bytes(struct pool *pool, const snug_graph *graph, uint64_t scratch,
                                   const snug_options *options, snug_plan **plan, snug_error *err)
{
    snug_options for_tensors = *options;
    snug_graph whole;
    TRY(snug_clone_graph(pool, graph, &whole));
    TRY(keep_whole_sharing(pool, &whole));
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

snug_status snug_plan_live_bytes(const snug_graph *graph, const struct consumer *consumer,
                                 const snug_options *options, snug_plan **plan, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    snug_status status =
        plan_live_bytes(&pool, graph, snug_most_scratch(consumer), options, plan, err);
    snug_pool_free(&pool);
    return status;
}
