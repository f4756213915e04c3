/* Which rule each operator follows, and the sharing that is safe on every build of a family. */
#include "formats/tflite/kernels/kernels.h"

struct sharing_rule {
    rule_fn *apply;
    uint8_t options; /* The runtime ignores options of another kind. 0 if none are read. */
    uint8_t cuts;    /* If it splits an input into its outputs: 1 + that index. */
};

static const struct sharing_rule RULES[] = {
    [OP_ABS] = {snug_tflite_unary, 0, 0},
    [OP_ADD] = {snug_tflite_elementwise, 0, 0},
    [OP_ADD_N] = {snug_tflite_elementwise, 0, 0},
    [OP_AVERAGE_POOL_2D] = {snug_tflite_slide, OPTIONS_POOL, 0},
    [OP_CAST] = {snug_tflite_unary, 0, 0},
    [OP_CEIL] = {snug_tflite_unary, 0, 0},
    [OP_CONCATENATION] = {snug_tflite_concatenation, OPTIONS_CONCATENATION, 0},
    [OP_CONV_2D] = {snug_tflite_slide, OPTIONS_CONV, 0},
    [OP_COS] = {snug_tflite_unary, 0, 0},
    [OP_DEPTHWISE_CONV_2D] = {snug_tflite_slide, OPTIONS_DEPTHWISE, 0},
    [OP_DEQUANTIZE] = {snug_tflite_unary, 0, 0},
    [OP_DIV] = {snug_tflite_elementwise, 0, 0},
    [OP_ELU] = {snug_tflite_unary, 0, 0},
    [OP_EXP] = {snug_tflite_unary, 0, 0},
    [OP_EXPAND_DIMS] = {snug_tflite_reshape, 0, 0},
    [OP_FLOOR] = {snug_tflite_unary, 0, 0},
    [OP_FLOOR_DIV] = {snug_tflite_elementwise, 0, 0},
    [OP_FLOOR_MOD] = {snug_tflite_elementwise, 0, 0},
    [OP_FULLY_CONNECTED] = {snug_tflite_slide, 0, 0},
    [OP_GATHER] = {snug_tflite_gather, OPTIONS_GATHER, 0},
    [OP_HARD_SWISH] = {snug_tflite_unary, 0, 0},
    [OP_L2_NORMALIZATION] = {snug_tflite_unary, 0, 0},
    [OP_L2_POOL_2D] = {snug_tflite_slide, OPTIONS_POOL, 0},
    [OP_LEAKY_RELU] = {snug_tflite_unary, 0, 0},
    [OP_LOG] = {snug_tflite_unary, 0, 0},
    [OP_LOGISTIC] = {snug_tflite_unary, 0, 0},
    [OP_LOG_SOFTMAX] = {snug_tflite_unary, 0, 0},
    [OP_MAXIMUM] = {snug_tflite_elementwise, 0, 0},
    [OP_MAX_POOL_2D] = {snug_tflite_slide, OPTIONS_POOL, 0},
    [OP_MINIMUM] = {snug_tflite_elementwise, 0, 0},
    [OP_MUL] = {snug_tflite_elementwise, 0, 0},
    [OP_NEG] = {snug_tflite_unary, 0, 0},
    [OP_PACK] = {snug_tflite_pack, OPTIONS_PACK, 0},
    [OP_PAD] = {snug_tflite_pad, 0, 0},
    [OP_PADV2] = {snug_tflite_pad, 0, 0},
    [OP_PRELU] = {snug_tflite_unary, 0, 0},
    [OP_QUANTIZE] = {snug_tflite_unary, 0, 0},
    [OP_RELU] = {snug_tflite_unary, 0, 0},
    [OP_RELU6] = {snug_tflite_unary, 0, 0},
    [OP_RESHAPE] = {snug_tflite_reshape, 0, 0},
    [OP_RESIZE_BILINEAR] = {snug_tflite_resize, OPTIONS_RESIZE_BILINEAR, 0},
    [OP_RESIZE_NEAREST_NEIGHBOR] = {snug_tflite_resize, OPTIONS_RESIZE_NEAREST, 0},
    [OP_ROUND] = {snug_tflite_unary, 0, 0},
    [OP_RSQRT] = {snug_tflite_unary, 0, 0},
    [OP_SIN] = {snug_tflite_unary, 0, 0},
    [OP_SLICE] = {snug_tflite_slice, 0, 0},
    [OP_SOFTMAX] = {snug_tflite_unary, 0, 0},
    [OP_SPLIT] = {snug_tflite_split, 0, 2},
    [OP_SPLIT_V] = {snug_tflite_split_v, 0, 1},
    [OP_SQRT] = {snug_tflite_unary, 0, 0},
    [OP_SQUARE] = {snug_tflite_unary, 0, 0},
    [OP_SQUARED_DIFFERENCE] = {snug_tflite_elementwise, 0, 0},
    [OP_SQUEEZE] = {snug_tflite_reshape, 0, 0},
    [OP_STRIDED_SLICE] = {snug_tflite_strided_slice, OPTIONS_STRIDED_SLICE, 0},
    [OP_SUB] = {snug_tflite_elementwise, 0, 0},
    [OP_TANH] = {snug_tflite_unary, 0, 0},
    [OP_TRANSPOSE] = {snug_tflite_transpose, 0, 0},
    [OP_UNIDIRECTIONAL_SEQUENCE_LSTM] = {snug_tflite_lstm, OPTIONS_LSTM, 0},
    [OP_UNPACK] = {snug_tflite_unpack, OPTIONS_UNPACK, 1}};

static const struct sharing_rule RFFT_RULE = {snug_tflite_rfft, 0, 0};

static const struct overlap_fact NO_FACT = {SNUG_UNSET, NO_DISTANCE, false};

static const struct sharing_rule *rule_for(const struct lite *lite, const struct lite_op *op)
{
    const struct sharing_rule *rule = op->code < COUNT_OF(RULES) ? &RULES[op->code] : NULL;
    if (is_custom(op, "SignalRfft"))
        rule = &RFFT_RULE;
    if (!rule || !rule->apply || (rule->options && rule->options != op->options_kind))
        return NULL;
    if (rule->cuts)
        return op->inputs.count >= rule->cuts ? rule : NULL;
    return op->inputs.count && op->outputs.count == 1 &&
                   is_plain(snug_tflite_operand(lite, op->outputs, 0))
               ? rule
               : NULL;
}

bool snug_tflite_is_elementwise(uint32_t code)
{
    return code < COUNT_OF(RULES) &&
           (RULES[code].apply == snug_tflite_unary || RULES[code].apply == snug_tflite_elementwise);
}

static void intersect_facts(struct overlap_fact *fact, struct overlap_fact other)
{
    fact->distance = MAX(fact->distance, other.distance);
    fact->overwrites &= other.overwrites;
}

static void find_facts(const struct call *call, const struct sharing_rule *rule, size_t count,
                       struct overlap_fact *facts)
{
    for (size_t i = 0; i < count; i++)
        facts[i] = NO_FACT;
    if (snug_vendor_runs(call))
        return;
    rule->apply(call, facts);
    /* ESP-NN's vector loops read and write whole blocks, so only equal addresses are safe. */
    for (size_t i = 0; snug_esp_nn_runs(call) && i < count; i++)
        facts[i].distance = NO_DISTANCE;
}

static void find_common_facts(struct lite_sharer *sharer, const struct sharing_rule *rule,
                              const struct lite_op *op, size_t count, struct overlap_fact *facts)
{
    struct overlap_fact *own = facts + count;
    bool is_first = true;
    for (unsigned variant = 1; variant <= sharer->family->safe_for; variant *= 2) {
        if (!(sharer->family->safe_for & variant))
            continue;
        find_facts(&(struct call){sharer->lite, sharer->file, op, (enum variant)variant}, rule,
                   count, own);
        for (size_t i = 0; i < count; i++) {
            facts[i] = is_first ? own[i] : facts[i];
            facts[i].view = facts[i].view == own[i].view ? own[i].view : SNUG_UNSET;
            intersect_facts(&facts[i], own[i]);
        }
        is_first = false;
    }
}

/* A tensor that is several of the inputs may be destroyed only as all of them allow. */
static void merge_repeated_inputs(struct lite_sharer *sharer, struct ids inputs,
                                  struct overlap_fact *facts)
{
    for (size_t i = inputs.count; i-- > 0;)
        if (inputs.at[i] != SNUG_NONE)
            sharer->first_use[inputs.at[i]] = (uint32_t)i;
    for (size_t i = 0; i < inputs.count; i++) {
        if (inputs.at[i] != SNUG_NONE && sharer->first_use[inputs.at[i]] != i) {
            intersect_facts(&facts[sharer->first_use[inputs.at[i]]], facts[i]);
            facts[i] = NO_FACT;
        }
    }
}

static snug_status add(struct lite_sharer *sharer, const snug_graph *graph, uint32_t output,
                       uint32_t input, struct overlap_fact fact)
{
    if (!is_value(graph, output) || !in_arena(graph, output) || !is_value(graph, input) ||
        !in_arena(graph, input))
        return SNUG_OK;
    if (fact.view != SNUG_UNSET)
        PUSH(sharer->pool, sharer->sharing,
             (snug_sharing){SNUG_SHARING_VIEW, output, input, false, fact.view});
    if (fact.overwrites)
        PUSH(sharer->pool, sharer->sharing,
             (snug_sharing){SNUG_SHARING_OVERWRITE, output, input, false, 0});
    if (fact.distance < graph->tensors.at[output].bytes)
        PUSH(sharer->pool, sharer->sharing,
             (snug_sharing){SNUG_SHARING_TRAIL, output, input, false, fact.distance});
    return SNUG_OK;
}

snug_status snug_tflite_list_sharing(struct lite_sharer *sharer, const snug_graph *graph,
                                     const struct lite_op *op)
{
    const struct sharing_rule *rule = rule_for(sharer->lite, op);
    struct overlap_fact *facts;
    sharer->sharing.count = 0;
    if (!rule)
        return SNUG_OK;
    size_t count = rule->cuts ? op->outputs.count : op->inputs.count;
    if (!sharer->first_use)
        NEW(sharer->pool, sharer->first_use, sharer->lite->tensors.count);
    NEW(sharer->pool, facts, 2 * count);
    find_common_facts(sharer, rule, op, count, facts);
    if (!rule->cuts)
        merge_repeated_inputs(sharer, op->inputs, facts);
    for (size_t i = 0; i < count; i++)
        TRY(add(sharer, graph, op->outputs.at[rule->cuts ? i : 0],
                op->inputs.at[rule->cuts ? rule->cuts - 1U : i], facts[i]));
    snug_release(sharer->pool, facts);
    return SNUG_OK;
}
