/* Matrix products, and recurrent layers. */
#include "formats/onnx/operators/rules.h"

static struct fact *multiply(struct rule *rule, struct fact a, struct fact b)
{
    uint32_t a_last = snug_axis(rule, -1, a.rank), b_last = snug_axis(rule, -1, b.rank);
    int64_t depth = snug_agree(rule, a.dims[a_last], b.dims[b_last ? b_last - 1 : 0]);
    struct fact *out = snug_out_shaped(rule, 0, a.type, a.dims, a_last ? a_last - 1 : 0);
    b.rank = b_last ? b_last - 1 : 0;
    snug_broadcast(rule, out, &b);
    if (a_last)
        snug_add_dim(rule, out, a.dims[a_last - 1]);
    if (b_last)
        snug_add_dim(rule, out, b.dims[b_last]);
    rule->flops = 2 * (double)count_of(out) * (double)depth;
    return out;
}

/* An input after its transpositions: `batch_flag` moves the first axis behind the batch axes, and
 * `flag` then swaps the last two. */
static struct fact operand(struct rule *rule, size_t input, const char *batch_flag,
                           const char *flag)
{
    struct fact fact = *snug_in(rule, input);
    for (uint32_t i = 0; i + 1 < fact.rank; i++) {
        int64_t dim = fact.dims[i];
        if (snug_int(rule, i + 2 < fact.rank ? batch_flag : flag, 0))
            fact.dims[i] = fact.dims[i + 1], fact.dims[i + 1] = dim;
    }
    return fact;
}

/* The variant is the output's type, if it is not the input's. */
static void matmul(struct rule *rule)
{
    struct fact a = operand(rule, 0, "transBatchA", "transA"),
                b = operand(rule, 1, "transBatchB", "transB");
    multiply(rule, a, b)->type = rule->op->variant ? (enum onnx_type)rule->op->variant : a.type;
}

static void matmul_to_scales(struct rule *rule)
{
    multiply(rule, *snug_in(rule, 0), *snug_in(rule, 1))->type = snug_in(rule, 2)->type;
}

/* The variant is the input that holds the output's zero point. */
static void matmul_quantised(struct rule *rule)
{
    size_t zero = (size_t)rule->op->variant;
    struct fact a = operand(rule, 0, "transBatchA", "transA"),
                b = operand(rule, 3, "transBatchB", "transB");
    multiply(rule, a, b)->type = has(rule, zero) ? snug_in(rule, zero)->type : ONNX_FLOAT;
}

static void matmul_packed(struct rule *rule)
{
    int64_t k = snug_int(rule, "K", -1), n = snug_int(rule, "N", -1);
    bool swaps_k_and_n = !snug_int(rule, "transB", 1);
    struct fact weights = {.rank = 2, .dims = {swaps_k_and_n ? n : k, swaps_k_and_n ? k : n}};
    multiply(rule, *snug_in(rule, 0), weights);
}

static void matmul_grouped(struct rule *rule)
{
    SHAPE(rule, 0, snug_in(rule, 0)->type, snug_dim(rule, 2, 0), snug_dim(rule, 2, 1),
          snug_dim(rule, 1, snug_int(rule, "transB", 0) ? 1 : 2));
    rule->flops = 2 * (double)count_of(rule->out) * (double)snug_dim(rule, 0, 1);
}

enum {
    LABELS = 128
};

struct einsum_labels {
    int64_t extents[LABELS];
    unsigned uses[LABELS];
    struct fact ellipsis;
};

static bool is_label(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Returns where the term ends. */
static const char *read_term(struct rule *rule, const char *at, const struct fact *in,
                             struct einsum_labels *labels)
{
    const char *end = at + strcspn(at, ",-");
    uint32_t named = 0, axis = 0;
    for (const char *c = at; c < end; c++)
        named += is_label(*c);
    for (bool has_ellipsis = false; at < end && named <= in->rank; at++) {
        if (is_label(*at)) {
            int64_t *extent = &labels->extents[(int)*at], dim = in->dims[axis++];
            *extent = labels->uses[(int)*at]++ ? snug_broadcast_dim(rule, *extent, dim) : dim;
        } else if (*at == '.' && !has_ellipsis) {
            struct fact covered = {0};
            snug_append(rule, &covered, in, axis, axis + in->rank - named);
            snug_broadcast(rule, &labels->ellipsis, &covered);
            axis += covered.rank;
            has_ellipsis = true;
        }
    }
    if (axis != in->rank || named > in->rank)
        snug_rule_reject(rule, "its equation does not match an input of shape %s",
                         snug_onnx_shape_text(in).text);
    return end;
}

static void einsum(struct rule *rule)
{
    const struct attribute *equation = given(rule, "equation");
    const char *at = equation ? equation->text : "";
    struct einsum_labels labels = {0};
    struct fact *out = scalar_out(rule, 0, snug_in(rule, 0)->type);
    for (size_t i = 0; i < rule->in_count; i++)
        at = read_term(rule, at + (i && *at == ','), snug_in(rule, i), &labels);
    bool is_implicit = !*at;
    int64_t products = count_of(&labels.ellipsis);
    if (is_implicit)
        snug_append(rule, out, &labels.ellipsis, 0, ONNX_MAX_RANK);
    for (int c = 0; c < LABELS; c++) {
        if (is_implicit && labels.uses[c] == 1)
            snug_add_dim(rule, out, labels.extents[c]);
        products = times(products, labels.uses[c] ? labels.extents[c] : 1);
    }
    for (; *at; at++) {
        if (*at == ',' || (is_label(*at) && !labels.uses[(int)*at]))
            snug_rule_fail(rule, "its equation does not match its inputs");
        else if (is_label(*at))
            snug_add_dim(rule, out, labels.extents[(int)*at]);
        else if (*at == '.' && at[1] != '.')
            snug_append(rule, out, &labels.ellipsis, 0, ONNX_MAX_RANK);
    }
    rule->flops = 2 * (double)products;
}

/* The variant is the number of gates. */
static void recurrent(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    bool is_batch_first = snug_int(rule, "layout", 0);
    int64_t steps = snug_dim(rule, 0, is_batch_first), batch = snug_dim(rule, 0, !is_batch_first);
    int64_t directions = snug_dim(rule, 1, 0),
            hidden = snug_int(rule, "hidden_size", snug_dim(rule, 2, 2));
    if (is_batch_first) {
        SHAPE(rule, 0, in->type, batch, steps, directions, hidden);
        SHAPE(rule, 1, in->type, batch, directions, hidden);
    } else {
        SHAPE(rule, 0, in->type, steps, directions, batch, hidden);
        SHAPE(rule, 1, in->type, directions, batch, hidden);
    }
    snug_out_like(rule, 2, &rule->out[1]);
    rule->flops = 2.0 * rule->op->variant * (double)count_of(rule->out) *
                  (double)(snug_dim(rule, 0, 2) + hidden);
}

const struct onnx_op snug_onnx_products[] = {
    {"MatMul", matmul, KIND_MATMUL, 0, 0},
    {MICROSOFT "FusedMatMul", matmul, KIND_MATMUL, 0, 0},
    {MICROSOFT "TransposeMatMul", matmul, KIND_MATMUL, 0, 0},
    {"Gemm", matmul, KIND_DENSE, 0, 0},
    {MICROSOFT "FusedGemm", matmul, KIND_UNKNOWN, 0, 0},
    {"MatMulInteger", matmul, KIND_DISCRETE, 0, ONNX_INT32},
    {MICROSOFT "MatMulInteger16", matmul, KIND_DISCRETE, 0, ONNX_INT32},
    {MICROSOFT "DynamicQuantizeMatMul", matmul, KIND_DISCRETE, 0, 0},
    {MICROSOFT "MatMulIntegerToFloat", matmul_to_scales, KIND_DISCRETE, 0, 0},
    {"QLinearMatMul", matmul_quantised, KIND_DISCRETE, 0, 7},
    {MICROSOFT "QGemm", matmul_quantised, KIND_DISCRETE, 0, 8},
    {MICROSOFT "MatMulNBits", matmul_packed, KIND_UNKNOWN, 0, 0},
    {MICROSOFT "MatMulBnb4", matmul_packed, KIND_UNKNOWN, 0, 0},
    {"GroupedMatMul", matmul_grouped, KIND_UNKNOWN, 0, 0},
    {"Einsum", einsum, KIND_MATMUL, 0, 0},
    {"RNN", recurrent, KIND_RECURRENT, 0, 1},
    {"GRU", recurrent, KIND_RECURRENT, 0, 3},
    {"LSTM", recurrent, KIND_RECURRENT, 0, 4},
    {MICROSOFT "DynamicQuantizeLSTM", recurrent, KIND_DISCRETE, 0, 4},
    {0}};
