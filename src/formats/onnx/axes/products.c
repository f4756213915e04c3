/* The axes of matrix products, convolutions and attention. */
#include "formats/onnx/axes/axes.h"

/* An operand of rank 1 has only the contracted dimension. */
static void matmul(struct rule *rule, struct labels *labels)
{
    struct labelled *a = labels->in, *b = input_at(labels, 1), *out = labels->out,
                    *bias = input_at(labels, 2);
    size_t has_rows = a->rank > 1, has_columns = b->rank > 1,
           transposes_a = has_rows && snug_int(rule, "transA", 0),
           transposes_b = has_columns && snug_int(rule, "transB", 0);
    if (snug_int(rule, "transBatchA", 0) || snug_int(rule, "transBatchB", 0))
        return;
    snug_label_all(labels, out);
    snug_label_broadcast(a, 2, out, has_rows + has_columns);
    snug_label_broadcast(b, 2, out, has_rows + has_columns);
    if (has_rows)
        snug_tie_axes(labels, out, out->rank - 1 - has_columns, a, a->rank - 2 + transposes_a);
    if (has_columns)
        snug_tie_axes(labels, out, out->rank - 1, b, b->rank - 1 - transposes_b);
    snug_tie_axes(labels, a, a->rank - 1 - transposes_a, b,
                  b->rank - 1 - has_columns + transposes_b);
    snug_label_broadcast(bias, 0, out, 0);
    bias->is_marked = true;
    snug_pass_factors(labels, 2);
}

struct equation {
    char labels[LABEL_COUNT + ONNX_MAX_RANK]; /* By letter, then by place from an ellipsis's end. */
    unsigned uses[LABEL_COUNT];
    bool is_diagonal[LABEL_COUNT];
};

static void label_axis(struct labels *labels, char *label, struct labelled *operand, size_t axis)
{
    if (axis >= operand->rank || operand->dims[axis] == 1)
        return;
    if (!*label)
        *label = snug_new_label(labels);
    operand->at[axis] = *label;
}

/* Returns where the term ends. */
static const char *label_term(struct labels *labels, struct equation *equation, const char *at,
                              struct labelled *operand)
{
    const char *end = at + strcspn(at, ",-");
    size_t covered = operand->rank, axis = 0;
    uint64_t seen = 0;
    for (const char *c = at; c < end; c++)
        covered -= covered && label_number(*c) < LABEL_COUNT;
    for (; at < end; at++) {
        unsigned letter = label_number(*at);
        while (*at == '.' && covered)
            label_axis(labels, &equation->labels[LABEL_COUNT + --covered], operand, axis++);
        if (letter < LABEL_COUNT) {
            label_axis(labels, &equation->labels[letter], operand, axis++);
            equation->uses[letter]++;
            equation->is_diagonal[letter] |= seen >> letter & 1;
            seen |= (uint64_t)1 << letter;
        }
    }
    return end;
}

static void einsum(struct rule *rule, struct labels *labels)
{
    const struct attribute *text = snug_onnx_attribute(rule->node, rule->frame, "equation");
    const char *at = text ? text->text : "";
    struct equation equation = {0};
    char implied[LABEL_COUNT + 2] = ".";
    for (size_t i = 0; i < labels->in_count; i++)
        at = label_term(labels, &equation, at + (i && *at == ','), &labels->in[i]);
    for (unsigned i = 0, count = 1; i < LABEL_COUNT; i++) {
        unsigned letter = (i + LABEL_COUNT / 2) % LABEL_COUNT; /* Capitals sort first. */
        if (equation.uses[letter] == 1)
            implied[count++] = label_letter(letter);
    }
    label_term(labels, &equation, *at ? at + 1 : implied, labels->out);
    for (unsigned letter = 0; letter < LABEL_COUNT; letter++)
        if (equation.is_diagonal[letter])
            snug_drop_label(labels, equation.labels[letter]);
    snug_pass_factors(labels, labels->in_count);
}

/* `outer` is the weights' dimension for the output's channels. Groups are split whole. */
static void tie_convolution(struct rule *rule, struct labels *labels, size_t outer)
{
    struct labelled *weights = input_at(labels, 1), *bias = input_at(labels, 2);
    int64_t groups = snug_int(rule, "group", 1);
    snug_tie_axes(labels, labels->in, 0, labels->out, 0);
    snug_tie_axes(labels, labels->out, 1, weights, groups > 1 ? 0 : outer);
    snug_tie_axes(labels, labels->out, 1, bias, 0);
    if (groups > 1)
        snug_limit_label(labels, snug_tie_axes(labels, labels->out, 1, labels->in, 1), groups);
    else
        snug_tie_axes(labels, labels->in, 1, weights, 1 - outer);
    bias->is_marked = true;
    snug_pass_factors(labels, 2);
}

static void convolve(struct rule *rule, struct labels *labels)
{
    tie_convolution(rule, labels, 0);
}

static void convolve_transposed(struct rule *rule, struct labels *labels)
{
    tie_convolution(rule, labels, 1);
}

/* The layout is [batch, heads, tokens, depth] or [batch, tokens, heads * depth]. */
static void tie_batch_and_heads(struct labels *labels, const struct labelled *mask, int64_t heads)
{
    struct labelled *query = labels->in;
    size_t own = query->rank == 4 ? 1 : 2;
    for (size_t i = 0; i < labels->in_count + labels->out_count; i++) {
        struct labelled *other = &labels->in[i];
        if (other != mask)
            snug_tie_axes(labels, query, 0, other, 0);
        if (other != mask && other->rank > 2)
            snug_tie_axes(labels, query, own, other, other->rank == 4 ? 1 : 2);
    }
    if (query->rank == 3)
        snug_limit_label(labels, query->at[own], heads);
}

/* The query's tokens are not split if a causal mask depends on their positions, or if the node also
 * outputs its keys and values. */
static void attention(struct rule *rule, struct labels *labels)
{
    struct labelled *query = labels->in, *mask = input_at(labels, 3);
    size_t rows = snug_axis(rule, -2, snug_in(rule, 0)->rank);
    tie_batch_and_heads(labels, mask, snug_int(rule, "kv_num_heads", 1));
    if (!snug_int(rule, "is_causal", 0) && !output_at(labels, 1)->is_present &&
        !output_at(labels, 2)->is_present) {
        snug_tie_axes(labels, query, rows, labels->out, rows);
        snug_tie_axes(labels, query, rows, output_at(labels, 3), 2);
    }
    struct labelled scores = {
        .rank = 4, .at = {query->at[0], query->at[query->rank == 4 ? 1 : 2], query->at[rows]}};
    snug_label_broadcast(mask, 0, &scores, 0);
}

static void multi_head_attention(struct rule *rule, struct labels *labels)
{
    for (size_t i = 0; i < MAX(labels->in_count, 3); i++)
        if (input_at(labels, i)->rank != (i < 3 ? 3 : 0))
            return;
    tie_batch_and_heads(labels, NULL, snug_int(rule, "num_heads", 1));
}

/* The position ids, or without them the cosine and sine tables, start with [batch, tokens]. */
static void rotary_embedding(struct rule *rule, struct labels *labels)
{
    struct labelled *in = labels->in;
    size_t tokens = snug_axis(rule, -2, snug_in(rule, 0)->rank);
    snug_tie_others(labels, 1, axis_bit(3));
    if (in->rank == 3)
        snug_limit_label(labels, in->at[2], snug_int(rule, "num_heads", 1));
    for (size_t i = has(rule, 3) ? 3 : 1; i < labels->in_count; i++) {
        snug_tie_axes(labels, in, 0, &labels->in[i], 0);
        snug_tie_axes(labels, in, tokens, &labels->in[i], 1);
    }
}

const struct axes_rule snug_onnx_product_axes[] = {
    {"MatMul", matmul, false},
    {"Gemm", matmul, false},
    {MICROSOFT "FusedMatMul", matmul, false},
    {"Einsum", einsum, false},
    {"Conv", convolve, false},
    {"ConvTranspose", convolve_transposed, false},
    {"Attention", attention, false},
    {MICROSOFT "MultiHeadAttention", multi_head_attention, false},
    {"RotaryEmbedding", rotary_embedding, false},
    {0}};
