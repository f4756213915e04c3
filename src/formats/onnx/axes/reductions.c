/* The axes of reductions, pools and normalisations. */
#include "formats/onnx/axes/axes.h"

static uint64_t reduced_axes(struct rule *rule)
{
    struct list axes = snug_list(rule, "axes", 1);
    uint64_t mask = axes.count || snug_int(rule, "noop_with_empty_axes", 0) ? 0 : UINT64_MAX;
    for (size_t i = 0; i < axes.count; i++)
        mask |= axis_bit(snug_axis(rule, nth(axes, i, 0), snug_in(rule, 0)->rank));
    return mask;
}

static void tie_kept(struct labels *labels, uint64_t reduced)
{
    for (size_t i = 0, k = 0; i < labels->in->rank; i++) {
        if (!(reduced >> i & 1))
            snug_tie_axes(labels, labels->in, i, labels->out, k++);
        else
            k += labels->out->rank == labels->in->rank;
    }
}

static void reduce(struct rule *rule, struct labels *labels)
{
    tie_kept(labels, reduced_axes(rule));
}

static void sum(struct rule *rule, struct labels *labels)
{
    snug_label_all(labels, labels->in);
    reduce(rule, labels);
}

static void arg_extreme(struct rule *rule, struct labels *labels)
{
    tie_kept(labels, axis_bit(named_axis(rule, 0)));
}

static void along_last(struct rule *rule, struct labels *labels)
{
    snug_tie_others(labels, 1, axis_bit(named_axis(rule, -1)));
}

static void cumulative_sum(struct rule *rule, struct labels *labels)
{
    snug_tie_others(labels, 1,
                    axis_bit(snug_axis(rule, snug_scalar(rule, 1), snug_in(rule, 0)->rank)));
}

/* Before opset 13 it took all dimensions from its axis on as one. */
static void softmax(struct rule *rule, struct labels *labels)
{
    if (rule->frame->opset >= 13)
        along_last(rule, labels);
    else
        snug_tie_others(labels, 1, UINT64_MAX << named_axis(rule, 1));
}

static void pool(struct rule *rule, struct labels *labels)
{
    (void)rule;
    /* MaxPool's indices are offsets into the whole input, so a shard's would be wrong. */
    if (!output_at(labels, 1)->is_present)
        snug_tie_others(labels, 1, UINT64_MAX << 2);
}

static void normalise_layer(struct rule *rule, struct labels *labels)
{
    snug_tie_others(labels, 1, UINT64_MAX << named_axis(rule, -1));
    for (size_t i = 1; i < labels->in_count; i++)
        snug_label_broadcast(&labels->in[i], 0, labels->in, 0);
}

/* Every other operand that has one dimension has one element for each channel. */
static void tie_channels(struct labels *labels)
{
    for (size_t i = 1; i < labels->in_count + labels->out_count; i++)
        snug_tie_axes(labels, labels->in, 1, &labels->in[i], labels->in[i].rank > 1);
}

static void normalise_batch(struct rule *rule, struct labels *labels)
{
    if (!snug_int(rule, "spatial", 1))
        return;
    if (labels->out_count == 1 && !snug_int(rule, "training_mode", 0) && rule->frame->opset >= 7)
        snug_tie_others(labels, 1, 0);
    tie_channels(labels);
}

static void normalise_groups(struct rule *rule, struct labels *labels)
{
    (void)rule;
    snug_tie_axes(labels, labels->in, 0, labels->out, 0);
}

static void normalise_instance(struct rule *rule, struct labels *labels)
{
    normalise_groups(rule, labels);
    tie_channels(labels);
}

static void across_channels(struct rule *rule, struct labels *labels)
{
    (void)rule;
    snug_tie_others(labels, 1, axis_bit(1));
}

const struct axes_rule snug_onnx_reduction_axes[] = {
    {"ReduceSum", sum, true},
    {"ReduceL1", sum, false},
    {"ReduceSumSquare", sum, false},
    {"ReduceMean", reduce, true},
    {"ReduceProd", reduce, false},
    {"ReduceMin", reduce, false},
    {"ReduceMax", reduce, false},
    {"ReduceL2", reduce, false},
    {"ReduceLogSum", reduce, false},
    {"ReduceLogSumExp", reduce, false},
    {"ArgMax", arg_extreme, false},
    {"ArgMin", arg_extreme, false},
    {"TopK", along_last, false},
    {"CumSum", cumulative_sum, true},
    {"Softmax", softmax, false},
    {"LogSoftmax", softmax, false},
    {"Hardmax", softmax, false},
    {"MaxPool", pool, false},
    {"LpPool", pool, false},
    {"AveragePool", pool, true},
    {"GlobalMaxPool", pool, false},
    {"GlobalLpPool", pool, false},
    {"GlobalAveragePool", pool, true},
    {"LayerNormalization", normalise_layer, false},
    {"RMSNormalization", normalise_layer, false},
    {"SimplifiedLayerNormalization", normalise_layer, false},
    {MICROSOFT "SkipLayerNormalization", normalise_layer, false},
    {MICROSOFT "SkipSimplifiedLayerNormalization", normalise_layer, false},
    {"BatchNormalization", normalise_batch, false},
    {"InstanceNormalization", normalise_instance, false},
    {"GroupNormalization", normalise_groups, false},
    {"LpNormalization", along_last, false},
    {"LRN", across_channels, false},
    {0}};
