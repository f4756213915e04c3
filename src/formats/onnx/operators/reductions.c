/* Reductions, normalisations and losses. */
#include "formats/onnx/operators/rules.h"

static struct fact *reduced(struct rule *rule, uint32_t mask)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = scalar_out(rule, 0, in->type);
    for (uint32_t i = 0; i < in->rank; i++)
        if (!(mask >> i & 1) || snug_int(rule, "keepdims", 1))
            snug_add_dim(rule, out, mask >> i & 1 ? 1 : in->dims[i]);
    rule->flops = (double)count_of(in);
    return out;
}

/* The variant is the formula. */
static void reduce(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct list axes = snug_list(rule, "axes", 1);
    bool reduces_all = !axes.count && !snug_int(rule, "noop_with_empty_axes", 0);
    struct fact *out =
        reduced(rule, reduces_all ? UINT32_MAX : snug_axis_mask(rule, axes, in->rank));
    bool is_known = rule->op->variant && in->numbers && count_of(out) == 1 &&
                    (count_of(in) || (rule->op->variant == MULTIPLY && !is_real(in)));
    union number *number = is_known ? snug_alloc_elements(rule, out) : NULL;
    if (!number)
        return;
    struct range result = count_of(in) ? snug_element(rule, 0, 0) : between(1, 1);
    for (int64_t i = 1; i < count_of(in); i++)
        if (!snug_combine(rule, (enum formula)rule->op->variant, in->type, &result,
                          snug_element(rule, 0, i)))
            out->numbers = NULL;
    *number = end_of(rule, result);
}

static void find_extreme(struct rule *rule)
{
    reduced(rule, 1U << snug_axis(rule, snug_int(rule, "axis", 0), snug_in(rule, 0)->rank))->type =
        ONNX_INT64;
}

static void same(struct rule *rule)
{
    rule->flops = 4 * (double)count_of(snug_out_like(rule, 0, snug_in(rule, 0)));
}

static void accumulate(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = snug_out_like(rule, 0, in);
    bool is_plain = rule->op->variant && in->numbers && in->rank == 1 &&
                    !snug_int(rule, "exclusive", 0) && !snug_int(rule, "reverse", 0);
    union number *numbers = is_plain ? snug_alloc_elements(rule, out) : NULL;
    struct range result = between(0, 0);
    for (int64_t i = 0; numbers && i < count_of(out); i++) {
        if (!i)
            result = snug_element(rule, 0, 0);
        else if (!snug_combine(rule, (enum formula)rule->op->variant, in->type, &result,
                               snug_element(rule, 0, i)))
            out->numbers = NULL;
        numbers[i] = end_of(rule, result);
    }
}

static void normalise_batch(struct rule *rule)
{
    same(rule);
    for (size_t i = 1; i < 5; i++)
        snug_out_like(rule, i, snug_in(rule, 3));
}

static void skip_and_normalise_groups(struct rule *rule)
{
    same(rule);
    snug_out_like(rule, 1, rule->out);
}

static void normalise_layer(struct rule *rule)
{
    same(rule);
    struct fact *statistic = snug_out_like(rule, 1, rule->out);
    statistic->type = snug_type(rule, "stash_type", ONNX_FLOAT);
    for (uint32_t i = snug_axis(rule, snug_int(rule, "axis", -1), statistic->rank);
         i < statistic->rank; i++)
        statistic->dims[i] = 1;
    snug_out_like(rule, 2, statistic);
}

static void normalise_rms(struct rule *rule)
{
    normalise_layer(rule);
    rule->out->type = snug_in(rule, 1)->type;
}

static void loss(struct rule *rule)
{
    const struct fact *scores = snug_in(rule, 0), *labels = snug_in(rule, 1);
    snug_out_shaped(rule, 0, scores->type, labels->dims,
                    snug_says(rule, "reduction", "none") ? labels->rank : 0);
    rule->flops = (double)count_of(snug_out_like(rule, 1, scores));
}

static void determinant(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    snug_out_shaped(rule, 0, in->type, in->dims, snug_axis(rule, -2, in->rank));
    rule->flops = (double)count_of(in) * (double)snug_dim(rule, 0, -1);
}

const struct onnx_op snug_onnx_reductions[] = {
    {"ReduceSum", reduce, KIND_SUM, 0, ADD},
    {"ReduceMean", reduce, KIND_SUM, 0, 0},
    {"ReduceProd", reduce, KIND_REDUCE, 0, MULTIPLY},
    {"ReduceMin", reduce, KIND_REDUCE, 0, LEAST},
    {"ReduceMax", reduce, KIND_REDUCE, 0, GREATEST},
    {"ReduceL1", reduce, KIND_REDUCE, 0, 0},
    {"ReduceL2", reduce, KIND_REDUCE, 0, 0},
    {"ReduceSumSquare", reduce, KIND_REDUCE, 0, 0},
    {"ReduceLogSum", reduce, KIND_REDUCE, 0, 0},
    {"ReduceLogSumExp", reduce, KIND_REDUCE, 0, 0},
    {"ArgMax", find_extreme, KIND_DISCRETE, 0, 0},
    {"ArgMin", find_extreme, KIND_DISCRETE, 0, 0},
    {"CumSum", accumulate, KIND_SUM, 0, ADD},
    {"CumProd", accumulate, KIND_REDUCE, 0, MULTIPLY},
    {"LogCumSumExp", accumulate, KIND_REDUCE, TRANSCENDENTAL, 0},
    {"Softmax", same, KIND_SOFTMAX, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"LogSoftmax", same, KIND_SOFTMAX, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {MICROSOFT "BiasSoftmax", same, KIND_UNKNOWN, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Hardmax", same, KIND_DISCRETE, 0, 0},
    {MICROSOFT "QLinearSoftmax", same, KIND_DISCRETE, 0, 0},
    {"InstanceNormalization", same, KIND_NORM, OVERWRITES_FIRST, 0},
    {"GroupNormalization", same, KIND_NORM, OVERWRITES_FIRST, 0},
    {MICROSOFT "GroupNorm", same, KIND_NORM, OVERWRITES_FIRST, 0},
    {MICROSOFT "SkipGroupNorm", skip_and_normalise_groups, KIND_NORM, 0, 0},
    {"LRN", same, KIND_REDUCE, 0, 0},
    {"LpNormalization", same, KIND_REDUCE, 0, 0},
    {"MeanVarianceNormalization", same, KIND_REDUCE, 0, 0},
    {MICROSOFT "Inverse", same, KIND_REDUCE, 0, 0},
    {"BatchNormalization", normalise_batch, KIND_BATCH_NORM, OVERWRITES_FIRST, 0},
    {"LayerNormalization", normalise_layer, KIND_NORM, OVERWRITES_FIRST, 0},
    {"RMSNormalization", normalise_rms, KIND_NORM, OVERWRITES_FIRST, 0},
    {"SimplifiedLayerNormalization", normalise_rms, KIND_NORM, OVERWRITES_FIRST, 0},
    {"NegativeLogLikelihoodLoss", loss, KIND_REDUCE, 0, 0},
    {"SoftmaxCrossEntropyLoss", loss, KIND_REDUCE, 0, 0},
    {"Det", determinant, KIND_REDUCE, 0, 0},
    {0}};
