/* Imports a graph operator by operator, by a table of opcodes. */
#include "codegen/import/import.h"

struct extents snug_listed_shape(struct listed_site *it, uint32_t id)
{
    const struct tensor *tensor = &it->graph->tensors.at[id];
    struct extents shape = {(int32_t)MIN(tensor->rank, MAX_VALUE_RANK), {0}};
    if (tensor->rank > MAX_VALUE_RANK)
        snug_net_fail(it->net, "'%.200s' has more than 8 axes", tensor->name);
    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.at[axis] = (int32_t)MAX(MIN(tensor->shape[axis], INT32_MAX), -1);
    if (is_value(it->graph, id))
        shape.at[0] = snug_net_rebatch(it->net, shape.rank ? shape.at[0] : 1);
    return shape;
}

struct term snug_listed_input(struct listed_site *it, size_t index)
{
    uint32_t id = index < it->op->inputs.count ? it->op->inputs.at[index] : SNUG_NONE;
    if (id == SNUG_NONE)
        return index > 1 ? NO_TERM : snug_net_fail(it->net, "it lacks input %zu", index);
    if (!it->terms[id].value)
        it->terms[id] = it->load(it, id);
    return is_sound(it->net) ? it->terms[id] : snug_net_whole(&it->net->nothing);
}

static void import_op(struct listed_site *it, const struct listed_rule *rule)
{
    struct network *net = it->net;
    net->name = it->op->name, net->type = it->op->type;
    if (!it->operation->opcode || !it->op->outputs.count || it->op->outputs.at[0] == SNUG_NONE) {
        snug_net_fail(net, "there is no kernel for it");
        return;
    }
    while (rule->opcode && !is_listed_as(it, rule->opcode))
        rule++;
    it->terms[it->op->outputs.at[0]] = rule->import(it);
    FOR_EACH (const uint32_t, output, it->op->outputs)
        if (*output != SNUG_NONE &&
            (!it->terms[*output].value ||
             (!it->terms[*output].value->data &&
              !snug_net_same(it->terms[*output].shape, snug_listed_shape(it, *output)))))
            snug_net_fail(net, "its output does not have its stated shape, with the batch first");
}

void snug_import_listed(struct listed_site *it, const struct operation *operations,
                        const struct listed_rule *rules)
{
    const snug_graph *graph = it->graph;
    const struct region *main = &graph->regions.at[SNUG_MAIN_REGION];
    if (!(it->terms = snug_net_alloc(it->net, graph->tensors.count, sizeof *it->terms)))
        return;
    FOR_EACH (const uint32_t, input, main->inputs) {
        const struct tensor *tensor = is_value(graph, *input) ? &graph->tensors.at[*input] : NULL;
        enum element type = snug_element_named(tensor ? tensor->type : NULL);
        if (tensor && (type == ELEMENT_FLOAT32 || type == ELEMENT_INT32))
            it->terms[*input] =
                snug_net_input(it->net, tensor->name, type, snug_listed_shape(it, *input));
        else
            snug_net_fail(it->net, "only a float model can be trained");
    }
    for (uint32_t id = 0; id < main->end_op && is_sound(it->net); id++) {
        it->op = &graph->ops.at[id], it->operation = &operations[id];
        import_op(it, rules);
    }
    FOR_EACH (const uint32_t, output, main->outputs)
        if (*output != SNUG_NONE && it->terms[*output].value)
            snug_net_output(it->net, graph->tensors.at[*output].name,
                            it->terms[*output].value->type, it->terms[*output]);
}
