/* A lower bound for recomputation: the bytes that one operator needs, whatever else is dropped. */
#include <stdio.h>

#include "analysis/inplace.h"
#include "base/options.h"
#include "schedule/recompute/problem.h"

/* Counts each input once. A view may lie inside another input, so views count only if one is larger
 * than the sum of the rest. */
static uint64_t inputs_of(const snug_graph *graph, uint32_t id, uint32_t *read_by)
{
    const struct op *op = &graph->ops.at[id];
    uint64_t sum = 0, largest = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        uint32_t input = op->inputs.at[i];
        if (!is_reusable(graph, input) || read_by[input] == id + 1)
            continue;
        const struct tensor *tensor = &graph->tensors.at[input];
        const struct op *producer =
            tensor->producer == SNUG_NONE ? NULL : &graph->ops.at[tensor->producer];
        bool may_be_view = producer && producer->control != SNUG_CONTROL_NONE;
        for (size_t s = 0; producer && s < producer->sharing_count && !may_be_view; s++)
            may_be_view = producer->sharing[s].kind == SNUG_SHARING_VIEW;
        read_by[input] = id + 1;
        largest = MAX(largest, tensor->bytes);
        sum = saturating_add(sum, may_be_view ? 0 : tensor->bytes);
    }
    return MAX(sum, largest);
}

static uint64_t sum_of(const snug_graph *graph, struct ids tensors)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < tensors.count; i++)
        sum = saturating_add(
            sum, is_reusable(graph, tensors.at[i]) ? graph->tensors.at[tensors.at[i]].bytes : 0);
    return sum;
}

static uint64_t need_of(const snug_graph *graph, uint32_t id, snug_share level, uint32_t *read_by)
{
    const struct op *op = &graph->ops.at[id];
    uint64_t inputs = inputs_of(graph, id, read_by), outputs = sum_of(graph, op->outputs);
    bool shares = op->overlaps_freely;
    for (size_t s = 0; s < op->sharing_count; s++)
        shares |= snug_may_share(graph, &op->sharing[s], level);
    if (shares && op->outputs.count > 1) /* They may be views of the same bytes. */
        outputs = 0;
    return saturating_add(shares ? MAX(inputs, outputs) : saturating_add(inputs, outputs),
                          sum_of(graph, op->scratch));
}

static snug_status require_room(struct pool *pool, const snug_graph *graph,
                                const snug_options *options, snug_error *err)
{
    struct ids order = graph->regions.at[SNUG_MAIN_REGION].order;
    uint64_t permanent = 0, most = 0, usable = snug_usable_capacity(options);
    uint32_t *read_by, largest = SNUG_NONE;
    NEW(pool, read_by, graph->tensors.count);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        if (in_arena(graph, t) && !is_value(graph, t))
            permanent = saturating_add(permanent, graph->tensors.at[t].bytes);
    for (size_t i = 0; i < order.count; i++) {
        /* If a call were inlined, its operands would not all be live at once. */
        if (graph->ops.at[order.at[i]].control != SNUG_CONTROL_NONE)
            continue;
        uint64_t need = need_of(graph, order.at[i], options->share, read_by);
        largest = need > most ? order.at[i] : largest;
        most = MAX(most, need);
    }
    if (largest == SNUG_NONE ||
        saturating_add(most, permanent) <=
            saturating_add(usable, graph->fixed_bytes - graph->counted_bytes))
        return SNUG_OK;
    char beside[64] = "";
    if (permanent)
        snprintf(beside, sizeof beside, ", beside %" PRIu64 " of weights and state", permanent);
    return FAIL(err, SNUG_NO_FIT,
                "no plan fits in %" PRIu64 " bytes (proved): operator '%.300s' alone needs %" PRIu64
                "%s",
                usable, graph->ops.at[largest].name, most, beside);
}

snug_status snug_require_room_for_each(const snug_graph *graph, const snug_options *options,
                                       snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    snug_status status = require_room(&pool, graph, options, err);
    snug_pool_free(&pool);
    return status;
}
