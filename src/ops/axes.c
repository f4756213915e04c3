/* Infers the axes of an operator that states none, where its kind and shapes determine them. */
#include "ops/table.h"

bool snug_split_elementwise(struct labels *labels, enum kind kind)
{
    if (!snug_inputs_broadcast(labels))
        return false;
    snug_label_elementwise(labels);
    snug_pass_sums(labels, kind == KIND_ADD && labels->in_count > 1 ? labels->in_count : 0);
    snug_pass_factors(labels, kind == KIND_MULTIPLY && labels->in_count == 2 ? 2 : 0);
    return true;
}

bool snug_split_reshape(struct labels *labels, enum kind kind)
{
    (void)kind;
    snug_label_reshape(labels, labels->in, labels->out);
    snug_pass_sums(labels, 1);
    return true;
}

/* False if an operand has no shape. */
static bool take_shapes(const snug_graph *graph, struct ids ids, struct labelled *operands,
                        bool *adds_up)
{
    for (size_t i = 0; i < ids.count; i++) {
        if (ids.at[i] == SNUG_NONE)
            continue;
        const struct tensor *tensor = &graph->tensors.at[ids.at[i]];
        if (!tensor->shape)
            return false;
        operands[i] = (struct labelled){tensor->shape, tensor->rank, .is_present = true};
    }
    const char *type = ids.at[0] == SNUG_NONE ? NULL : graph->tensors.at[ids.at[0]].type;
    *adds_up &= !type || snug_adds_up(type);
    return operands->is_present;
}

snug_status snug_axes_of_kind(struct pool *pool, const snug_graph *graph, const struct op *op,
                              const char **axes)
{
    struct labels labels;
    bool adds_up = !op->activation;
    *axes = NULL;
    if (!snug_op_table[op->kind].axes || !op->inputs.count || op->outputs.count != 1 ||
        (op->activation && op->activation != KIND_ACTIVATION && op->activation != KIND_ELEMENTWISE))
        return SNUG_OK;
    TRY(snug_open_labels(pool, op->inputs.count, 1, &labels));
    if (take_shapes(graph, op->inputs, labels.in, &adds_up) &&
        take_shapes(graph, op->outputs, labels.out, &adds_up) &&
        snug_op_table[op->kind].axes(&labels, op->kind)) {
        if (!adds_up)
            snug_pass_nothing(&labels);
        TRY(snug_spell_labels(pool, &labels, axes));
    }
    snug_release(pool, labels.in);
    return SNUG_OK;
}
