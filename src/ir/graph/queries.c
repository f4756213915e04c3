/* Answers questions about the tensors and operators of a graph. */
#include <stdlib.h>

#include "base/arith.h"
#include "ir/graph/graph.h"

int64_t snug_sharing_distance(const snug_graph *graph, const snug_sharing *sharing)
{
    bool is_slice =
        sharing->kind == SNUG_SHARING_VIEW &&
        graph->tensors.at[sharing->output].bytes <= graph->tensors.at[sharing->input].bytes;
    return is_slice ? (int64_t)sharing->bytes : -(int64_t)sharing->bytes;
}

bool snug_only_views(const snug_graph *graph, const struct op *op,
                     bool (*is_taken)(const void *context, const snug_sharing *view),
                     const void *context)
{
    uint64_t written = 0, viewed = 0;
    uint32_t last_whole = SNUG_NONE;
    for (size_t i = 0; op->sharing_count && i < op->outputs.count; i++)
        written +=
            in_arena(graph, op->outputs.at[i]) ? graph->tensors.at[op->outputs.at[i]].bytes : 0;
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *view = &op->sharing[i];
        if (view->kind != SNUG_SHARING_VIEW || view->output == last_whole ||
            !is_reusable(graph, view->output) || !is_reusable(graph, view->input) ||
            !is_taken(context, view))
            continue;
        uint64_t output = graph->tensors.at[view->output].bytes;
        viewed += MIN(output, graph->tensors.at[view->input].bytes);
        last_whole = output <= graph->tensors.at[view->input].bytes ? view->output : last_whole;
    }
    return written && viewed >= written;
}

const char *snug_why_once(const snug_graph *graph, const struct op *op)
{
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.at[i] != SNUG_NONE && !is_weight(graph, op->inputs.at[i]) &&
            graph->tensors.at[op->inputs.at[i]].storage >= SNUG_STORAGE_STATE)
            return "it touches state";
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.at[i] != SNUG_NONE &&
            (graph->tensors.at[op->outputs.at[i]].storage >= SNUG_STORAGE_STATE ||
             graph->tensors.at[op->outputs.at[i]].non_reusable))
            return "what it writes has one place";
    return op->has_effects                    ? "it has effects"
           : op->is_random                    ? "it is random"
           : op->control != SNUG_CONTROL_NONE ? "it runs regions"
                                              : NULL;
}

bool snug_updates_in_loop(const snug_graph *graph, const struct op *op, size_t index)
{
    if (op->control != SNUG_CONTROL_LOOP || op->binding != SNUG_BINDING_ALIAS)
        return false;
    const struct region *body = &graph->regions.at[op->regions.at[1]];
    return body->inputs.at[index] != body->outputs.at[index];
}

uint64_t snug_element_bytes(const struct tensor *tensor)
{
    if (!tensor->type || strcmp(tensor->type, "bool") == 0)
        return tensor->type != NULL;
    unsigned long bits = strtoul(tensor->type + strcspn(tensor->type, "0123456789"), NULL, 10);
    return bits % 8 || bits > 128 ? 0 : bits / 8;
}

uint64_t snug_batch_of(const snug_graph *graph)
{
    struct ids inputs = graph->regions.at[SNUG_MAIN_REGION].inputs;
    for (size_t i = 0; i < inputs.count; i++)
        if (is_value(graph, inputs.at[i]))
            return graph->tensors.at[inputs.at[i]].rank > 1
                       ? (uint64_t)MAX(graph->tensors.at[inputs.at[i]].shape[0], 1)
                       : 1;
    return 0;
}
