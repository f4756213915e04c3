/* Finds the tensors that must have the same layout, by union-find. A call's arguments and results
 * are bound to its regions' inputs and outputs. So a layout passes through a call as if it were
 * inlined, and a loop's state keeps its layout from one iteration to the next. */
#include "base/arith.h"
#include "transform/shard/shard.h"

static uint32_t leader_of(struct bindings *bindings, uint32_t tensor)
{
    uint32_t *leaders = bindings->leaders;
    while (leaders[tensor] != tensor)
        tensor = leaders[tensor] = leaders[leaders[tensor]];
    return tensor;
}

static void join(struct bindings *bindings, uint32_t a, uint32_t b)
{
    if (a == SNUG_NONE || b == SNUG_NONE)
        return;
    a = leader_of(bindings, a);
    b = leader_of(bindings, b);
    bindings->leaders[MAX(a, b)] = MIN(a, b);
}

static void keep_whole(struct bindings *bindings, uint32_t tensor)
{
    if (tensor != SNUG_NONE)
        bindings->stays_whole[tensor] = true;
}

/* An input that no region takes, such as a branch's selector, is read by the operator itself and
 * stays replicated. A constant bound by alias is exempt, as the regions read it directly. */
static void bind_input(struct bindings *bindings, const snug_graph *graph, const struct op *op,
                       size_t index)
{
    uint32_t outer = op->inputs.at[index];
    bool is_argument = index >= first_argument(op);
    bool is_taken = is_argument && op->binding == SNUG_BINDING_ALIAS && is_constant(graph, outer);
    for (size_t i = 0; is_argument && i < op->regions.count; i++) {
        uint32_t inner = graph->regions.at[op->regions.at[i]].inputs.at[index - first_argument(op)];
        join(bindings, outer, inner);
        is_taken |= inner != SNUG_NONE;
        if (outer == SNUG_NONE && is_value(graph, inner))
            keep_whole(bindings, inner);
    }
    if (op->control == SNUG_CONTROL_LOOP) {
        join(bindings, outer, op->outputs.at[index]);
        join(bindings, outer, graph->regions.at[op->regions.at[1]].outputs.at[index]);
    }
    if (!is_taken)
        keep_whole(bindings, outer);
}

static void bind_call(struct bindings *bindings, const snug_graph *graph, const struct op *op)
{
    for (size_t i = 0; i < op->inputs.count; i++)
        bind_input(bindings, graph, op, i);
    for (size_t i = 0; i < op->regions.count; i++) {
        struct ids results = graph->regions.at[op->regions.at[i]].outputs;
        for (size_t k = 0; k < results.count; k++) {
            if (!gives_results(op, i))
                keep_whole(bindings, results.at[k]);
            else if (results.at[k] == SNUG_NONE)
                keep_whole(bindings, op->outputs.at[k]);
            else
                join(bindings, op->outputs.at[k], results.at[k]);
        }
    }
}

snug_status snug_unpin_weights(struct pool *pool, const snug_graph *graph, snug_graph *unpinned)
{
    *unpinned = *graph;
    if (graph->memories.count != 1 || !graph->memories.at->is_counted ||
        strcmp(graph->memories.at->name, PERSISTENT_MEMORY) != 0)
        return SNUG_OK;
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        if (graph->tensors.at[t].memory && !is_weight(graph, t))
            return SNUG_OK;
    NEW(pool, unpinned->tensors.at, graph->tensors.count);
    for (size_t t = 0; t < graph->tensors.count; t++) {
        struct tensor *tensor = &unpinned->tensors.at[t];
        *tensor = graph->tensors.at[t];
        if (tensor->memory)
            tensor->memory = 0, tensor->pinned = SNUG_UNSET;
    }
    unpinned->memories.count = 0;
    unpinned->memory_names = (struct names){0};
    unpinned->fixed_bytes = unpinned->counted_bytes = 0;
    return SNUG_OK;
}

snug_status snug_find_bindings(struct pool *pool, const snug_graph *graph,
                               struct bindings *bindings)
{
    uint32_t *in_memory; /* For each fixed memory: 1 + the last tensor seen in it, or 0. */
    NEW(pool, bindings->leaders, graph->tensors.count);
    NEW(pool, bindings->stays_whole, graph->tensors.count);
    NEW(pool, in_memory, graph->memories.count + 1);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        bindings->leaders[t] = t;
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        const struct tensor *tensor = &graph->tensors.at[t];
        join(bindings, t, tensor->passed_from - 1);
        if (tensor->memory)
            join(bindings, t, in_memory[tensor->memory] - 1);
        in_memory[tensor->memory] = t + 1;
    }
    for (size_t o = 0; o < graph->ops.count; o++)
        if (graph->ops.at[o].control != SNUG_CONTROL_NONE && !graph->ops.at[o].folded)
            bind_call(bindings, graph, &graph->ops.at[o]);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        bindings->leaders[t] = leader_of(bindings, t);
    return SNUG_OK;
}
