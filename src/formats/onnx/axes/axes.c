/* Finds the rule for a node's axes. The rules of the elementwise operators are here too. */
#include "formats/onnx/axes/axes.h"

static void label_elementwise(struct rule *rule, struct labels *labels)
{
    /* Before opset 7 an input could line up with any axis. */
    for (size_t i = 0; rule->frame->opset < 7 && i < labels->in_count; i++)
        if (labels->in[i].rank && labels->in[i].rank != labels->out->rank)
            return;
    if (snug_inputs_broadcast(labels))
        snug_label_elementwise(labels);
}

static void label_sum(struct rule *rule, struct labels *labels)
{
    label_elementwise(rule, labels);
    snug_pass_sums(labels, labels->in_count);
}

static void label_product(struct rule *rule, struct labels *labels)
{
    label_elementwise(rule, labels);
    snug_pass_factors(labels, 2);
}

static void label_where(struct rule *rule, struct labels *labels)
{
    label_sum(rule, labels);
    labels->in->passage = 0;
}

static void label_cast(struct rule *rule, struct labels *labels)
{
    snug_tie_others(labels, 1, 0);
    snug_pass_sums(labels, snug_adds_up(snug_onnx_types[snug_in(rule, 0)->type].name));
}

/* Handles per-tensor and per-axis quantisation. Blocked quantisation is not split. */
static void label_quantisation(struct rule *rule, struct labels *labels)
{
    if (snug_int(rule, "block_size", 0) || input_at(labels, 1)->rank > 1)
        return;
    snug_tie_others(labels, 1, 0);
    for (size_t i = 1; i < labels->in_count; i++)
        if (labels->in[i].rank && labels->in[i].dims[0] > 1)
            snug_tie_axes(labels, labels->in, named_axis(rule, 1), &labels->in[i], 0);
}

static const struct axes_rule ELEMENTWISE_AXES[] = {
    {"Add", label_sum, false},
    {"Sub", label_sum, false},
    {"Sum", label_sum, false},
    {"Mean", label_sum, false},
    {"Neg", label_sum, false},
    {"Mul", label_product, false},
    {"Div", label_elementwise, true},
    {"Where", label_where, false},
    {"Cast", label_cast, false},
    {"CastLike", label_cast, false},
    {"QuantizeLinear", label_quantisation, false},
    {MICROSOFT "QuantizeLinear", label_quantisation, false},
    {"DequantizeLinear", label_quantisation, false},
    {MICROSOFT "DequantizeLinear", label_quantisation, false},
    {"DynamicQuantizeLinear", NULL, false},
    {MICROSOFT "BiasSplitGelu", NULL, false},
    {0}};

static struct axes_rule rule_of(const struct onnx_op *op)
{
    const struct axes_rule *const tables[] = {ELEMENTWISE_AXES, snug_onnx_move_axes,
                                              snug_onnx_product_axes, snug_onnx_reduction_axes};
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (const struct axes_rule *row = tables[t]; row->name; row++)
            if (*row->name == *op->name && strcmp(row->name, op->name) == 0)
                return *row;
    for (const struct onnx_op *row = snug_onnx_elementwise; row->name; row++)
        if (row == op)
            return (struct axes_rule){op->name, label_elementwise, false};
    return (struct axes_rule){0};
}

/* False if a value is not a tensor, or if its shape or known elements depend on run-time data. */
static bool describe_operands(value_vec values, struct labelled *operands)
{
    for (size_t i = 0; i < values.count; i++) {
        const struct onnx_value *value = values.at[i];
        if (value && (value->fact.form != TENSOR || value->least))
            return false;
        if (value)
            operands[i] = (struct labelled){value->fact.dims, value->fact.rank, .is_present = true};
    }
    return values.count && values.at[0];
}

static snug_status apply(struct pool *pool, const struct body *body,
                         const struct onnx_action *action, struct labels *labels)
{
    struct axes_rule row = rule_of(action->op);
    snug_error ignored;
    struct rule rule = {.op = action->op,
                        .node = action->node,
                        .frame = body->frame,
                        .in_count = action->inputs.count,
                        .err = &ignored};
    if (!row.label || !describe_operands(action->inputs, labels->in) ||
        !describe_operands(action->outputs, labels->out))
        return SNUG_OK;
    NEED(rule.in = snug_alloc_small(pool, rule.in_count * sizeof(const struct fact *)));
    for (size_t i = 0; i < rule.in_count; i++)
        rule.in[i] = action->inputs.at[i] ? &action->inputs.at[i]->fact : NULL;
    snug_pass_sums(labels, row.is_linear);
    row.label(&rule, labels);
    if (!snug_adds_up(snug_onnx_types[action->outputs.at[0]->fact.type].name))
        snug_pass_nothing(labels);
    if (is_stuck(&rule))
        memset(labels->in, 0, (labels->in_count + labels->out_count) * sizeof *labels->in);
    return SNUG_OK;
}

/* A copy that the reader added, for a result that cannot be produced in its required buffer. */
static void label_copy(const struct onnx_action *action, struct labels *labels)
{
    const struct onnx_value *from = action->inputs.at[0], *to = action->outputs.at[0];
    if (describe_operands(action->inputs, labels->in) &&
        describe_operands(action->outputs, labels->out) && from->bytes == to->bytes)
        snug_tie_others(labels, 1, 0);
}

/* Even a node with no labels gets axes, so that none are derived from its kind. */
snug_status snug_onnx_axes(struct pool *pool, const struct body *body,
                           const struct onnx_action *action, const char **axes)
{
    struct labels labels;
    TRY(snug_open_labels(pool, action->inputs.count, action->outputs.count, &labels));
    if (action->op)
        TRY(apply(pool, body, action, &labels));
    else
        label_copy(action, &labels);
    TRY(snug_spell_labels(pool, &labels, axes));
    snug_release(pool, labels.in);
    return SNUG_OK;
}
