/* Recurrent layers, attention, and the fused layers of ONNX Runtime's transformers. */
#include <float.h>
#include <math.h>

#include "codegen/import/onnx/site.h"

static struct term pick(struct onnx_site *it, struct term x, int32_t axis, int32_t index)
{
    return x.value
               ? snug_net_gather(it->net, x, snug_net_number(it->net, ELEMENT_INT32, index), axis)
               : x;
}

static struct recurrence cell_of(struct onnx_site *it, int32_t way, int32_t batch_first)
{
    static const struct recurrence PLAIN = {.gates = 1}, GRU = {.gates = 3, .order = {0, 1, 2}},
                                   LSTM = {.gates = 4, .order = {0, 2, 3, 1}};
    struct recurrence cell = is_text(it->opcode, "lstm")  ? LSTM
                             : is_text(it->opcode, "gru") ? GRU
                                                          : PLAIN;
    struct term biases = pick(it, optional_in(it, 3), 0, way);
    cell.resets_after = int_of(it, "linear_before_reset", 0);
    cell.goes_back = way || is_text(text_of(it, "direction", ""), "reverse");
    cell.weights = pick(it, in(it, 1), 0, way), cell.hidden_weights = pick(it, in(it, 2), 0, way);
    cell.hidden = pick(it, optional_in(it, 5), batch_first, way),
    cell.cell = pick(it, optional_in(it, 6), batch_first, way);
    if (biases.value) {
        int32_t rows = cell.weights.shape.at[0];
        cell.bias = snug_net_slice(it->net, biases, 0, 0, rows, 1);
        cell.hidden_bias = snug_net_slice(it->net, biases, 0, rows, rows, 1);
    }
    return cell;
}

/* Exporters spell out the defaults, once for each direction. */
static bool has_usual_activations(const struct onnx_site *it)
{
    const char *usual = is_text(it->opcode, "lstm")  ? "SigmoidTanhTanh"
                        : is_text(it->opcode, "gru") ? "SigmoidTanh"
                                                     : "Tanh";
    const char *given = text_of(it, "activations", "");
    while (strncmp(given, usual, strlen(usual)) == 0)
        given += strlen(usual);
    return !*given;
}

static struct term recurrent(struct onnx_site *it)
{
    struct network *net = it->net;
    int32_t batch_first = int_of(it, "layout", 0) != 0;
    size_t ways = is_text(text_of(it, "direction", ""), "bidirectional") ? 2 : 1;
    struct term x = snug_net_swap(in(it, 0), 0, batch_first), results[3][2];
    struct numbers lengths = snug_onnx_numbers(it, NULL, 4);
    snug_onnx_refuse(it, "clip input_forget");
    snug_onnx_refuse_inputs(it, 7, SIZE_MAX);
    snug_onnx_axis(it, batch_first);
    if (!has_usual_activations(it))
        snug_onnx_refuse(it, "activations");
    for (int32_t i = 0; i < lengths.count; i++)
        if (lengths.at[i] != x.shape.at[0])
            snug_onnx_refuse_inputs(it, 4, 5);
    for (size_t way = 0; way < ways; way++) {
        struct recurrence cell = cell_of(it, (int32_t)way, batch_first);
        results[0][way] = snug_net_swap(snug_net_raise(snug_net_recur(net, x, &cell), 4), 0, 1);
        results[1][way] = snug_net_raise(cell.hidden, 3),
        results[2][way] = snug_net_raise(cell.cell, 3);
    }
    for (size_t k = 1; k < 3; k++)
        it->out.at[k] = snug_net_swap(snug_net_join(net, results[k], ways, 0), 0, batch_first);
    x = snug_net_join(net, results[0], ways, 1);
    return batch_first ? snug_net_transpose(x, EXTENTS(2, 0, 1, 3)) : x;
}

static struct term with_past(struct onnx_site *it, struct term past, struct term x)
{
    return past.value ? JOIN(it->net, 2, past, x) : x;
}

/* `bias` may be NO_TERM. */
static struct term masked(struct network *net, struct term allowed, struct term bias, double filler)
{
    return snug_net_select(net, allowed, bias.value ? bias : net_real(net, 0),
                           net_real(net, filler));
}

/* Several heads of queries may share one of keys. */
static struct term for_each_query(struct network *net, struct term x, int32_t heads)
{
    struct extents shape = x.shape;
    int32_t copies = heads / MAX(shape.at[1], 1);
    x = snug_net_reshape(net, x, EXTENTS(shape.at[0], shape.at[1], 1, shape.at[2], shape.at[3]));
    x = snug_net_broadcast(net, x,
                           EXTENTS(shape.at[0], shape.at[1], copies, shape.at[2], shape.at[3]));
    return snug_net_reshape(net, x, EXTENTS(shape.at[0], heads, shape.at[2], shape.at[3]));
}

static struct term attention(struct onnx_site *it)
{
    struct network *net = it->net;
    struct term parts[3], bias = optional_in(it, 3);
    bool is_flat = in(it, 0).shape.rank == 3;
    snug_onnx_refuse(it, "softcap");
    snug_onnx_refuse_inputs(it, 6, SIZE_MAX);
    for (size_t i = 0; i < 3; i++) {
        parts[i] = is_flat ? snug_net_split_heads(net, in(it, i),
                                                  int_of(it, i ? "kv_num_heads" : "q_num_heads", 0))
                           : in(it, i);
        if (i)
            parts[i] =
                for_each_query(net, it->out.at[i] = with_past(it, optional_in(it, 3 + i), parts[i]),
                               parts[0].shape.at[1]);
    }
    if (bias.value && bias.value->type == ELEMENT_BOOL)
        bias = masked(net, bias, NO_TERM, -HUGE_VAL);
    if (int_of(it, "is_causal", 0))
        bias = masked(net,
                      snug_net_causal_mask(net, parts[0].shape.at[2], parts[1].shape.at[2],
                                           optional_in(it, 4).shape.at[2]),
                      bias, -HUGE_VAL);
    struct term y = snug_net_attend(net, parts[0], parts[1], parts[2],
                                    real_of(it, "scale", 1 / sqrt(parts[0].shape.at[3])), bias);
    return is_flat ? snug_net_join_heads(net, y) : y;
}

/* It makes its own queries, keys and values. Its past and its present stack keys and values. */
static struct term projecting_attention(struct onnx_site *it)
{
    struct network *net = it->net;
    struct term all = snug_net_matmul(net, in(it, 0), in(it, 1), optional_in(it, 2)),
                mask = optional_in(it, 3), bias = NO_TERM, parts[3];
    int32_t width = all.shape.at[2] / 3;
    snug_onnx_refuse(it, "do_rotary past_present_share_buffer qkv_hidden_sizes");
    if (mask.shape.rank != 2)
        snug_onnx_refuse_inputs(it, 3, 4);
    snug_onnx_refuse_inputs(it, 5, SIZE_MAX);
    for (int32_t i = 0; i < 3; i++) {
        parts[i] = snug_net_split_heads(net, snug_net_slice(net, all, 2, i * width, width, 1),
                                        int_of(it, "num_heads", 0));
        parts[i] = i ? with_past(it, pick(it, optional_in(it, 4), 0, i - 1), parts[i]) : parts[i];
    }
    if (wants_output(it, 1)) {
        it->out.at[1] = JOIN(net, 0, snug_net_raise(parts[1], 5), snug_net_raise(parts[2], 5));
        parts[1] = pick(it, it->out.at[1], 0, 0), parts[2] = pick(it, it->out.at[1], 0, 1);
    }
    int32_t queries = parts[0].shape.at[2], keys = parts[1].shape.at[2];
    if (mask.value) {
        mask = snug_net_reshape(net, mask, EXTENTS(mask.shape.at[0], 1, 1, keys));
        bias = masked(net, snug_net_apply(net, "greater", mask, 0), NO_TERM,
                      real_of(it, "mask_filter_value", -10000));
    }
    if (int_of(it, "unidirectional", 0))
        bias =
            masked(net, snug_net_causal_mask(net, queries, keys, keys - queries), bias, -FLT_MAX);
    double scale = real_of(it, "scale", 0);
    return snug_net_join_heads(
        net, snug_net_attend(net, parts[0], parts[1], parts[2],
                             scale != 0 ? scale : 1 / sqrt(parts[0].shape.at[3]), bias));
}

static struct term normalised(struct onnx_site *it, struct term sum, size_t first_weight)
{
    struct term y = snug_net_normalise(it->net, sum, 1U << MAX(sum.shape.rank - 1, 0),
                                       real_of(it, "epsilon", 1e-12));
    return net_add(it->net, net_multiply(it->net, y, in(it, first_weight)),
                   optional_in(it, first_weight + 1));
}

static struct term skip_norm(struct onnx_site *it)
{
    it->out.at[3] = net_add(it->net, net_add(it->net, in(it, 0), optional_in(it, 4)), in(it, 1));
    return normalised(it, it->out.at[3], 2);
}

static struct term embed_norm(struct onnx_site *it)
{
    struct network *net = it->net;
    struct term words = in(it, 0), mask = optional_in(it, 7);
    struct term sum = snug_net_gather(net, in(it, 2), words, 0);
    sum = net_add(net, sum,
                  optional_in(it, 8).value
                      ? snug_net_gather(net, in(it, 3), in(it, 8), 0)
                      : snug_net_slice(net, in(it, 3), 0, 0, words.shape.at[1], 1));
    if (optional_in(it, 1).value)
        sum = net_add(net, sum, snug_net_gather(net, in(it, 4), in(it, 1), 0));
    mask = mask.value
               ? snug_net_reduce(net, "sum", snug_net_cast(net, mask, ELEMENT_FLOAT32), 1U << 1)
               : snug_net_broadcast(net, net_real(net, 0), EXTENTS(words.shape.at[0]));
    it->out.at[1] =
        snug_net_reshape(net, snug_net_cast(net, mask, ELEMENT_INT32), EXTENTS(words.shape.at[0]));
    it->out.at[2] = sum;
    return normalised(it, sum, 5);
}

const struct onnx_import snug_onnx_sequence_imports[] = {
    {"RNN", recurrent, "rnn"},
    {"GRU", recurrent, "gru"},
    {"LSTM", recurrent, "lstm"},
    {"Attention", attention, NULL},
    {MICROSOFT "Attention", projecting_attention, NULL},
    {MICROSOFT "SkipLayerNormalization", skip_norm, NULL},
    {MICROSOFT "EmbedLayerNormalization", embed_norm, NULL},
    {0}};
