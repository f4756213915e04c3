/* Attention, with its several ways to pack query, key and value, and the fused operators around
 * it. */
#include "formats/onnx/operators/rules.h"

struct heads {
    int64_t batch, queries, keys; /* `keys` does not count those in the cache. */
    int64_t count, key_count, key_size, value_size;
};

/* Sets the present keys and values as outputs 1 and 2, and the scores as output 3. */
static void attend(struct rule *rule, struct heads heads, int64_t total)
{
    enum onnx_type type = rule->out->type;
    SHAPE(rule, 1, type, heads.batch, heads.key_count, total, heads.key_size);
    SHAPE(rule, 2, type, heads.batch, heads.key_count, total, heads.value_size);
    SHAPE(rule, 3, type, heads.batch, heads.count, heads.queries, total);
    rule->flops =
        2 * (double)count_of(&rule->out[3]) * ((double)heads.key_size + (double)heads.value_size);
}

static int64_t past_length(struct rule *rule, size_t input)
{
    return has(rule, input) && count_of(rule->in[input]) ? snug_dim(rule, input, -2) : 0;
}

static void attention(struct rule *rule)
{
    const struct fact *query = snug_in(rule, 0);
    bool is_split = query->rank == 4;
    struct heads heads = {.batch = snug_dim(rule, 0, 0),
                          .queries = snug_dim(rule, 0, -2),
                          .keys = snug_dim(rule, 1, -2),
                          .count = is_split ? query->dims[1] : snug_int(rule, "q_num_heads", 0),
                          .key_count =
                              is_split ? snug_dim(rule, 1, 1) : snug_int(rule, "kv_num_heads", 0)};
    heads.key_size = snug_quotient(rule, snug_dim(rule, 1, -1), is_split ? 1 : heads.key_count);
    heads.value_size = snug_quotient(rule, snug_dim(rule, 2, -1), is_split ? 1 : heads.key_count);
    snug_out_like(rule, 0, query)->dims[is_split ? 3 : 2] =
        clamped(times(heads.value_size, is_split ? 1 : heads.count));
    attend(rule, heads, heads.keys + past_length(rule, 4));
    rule->out[2].type = snug_in(rule, 2)->type;
}

/* Attention that includes its input projections. The variant is the input that holds the past. */
static void projected_attention(struct rule *rule)
{
    struct list sizes = snug_list(rule, "qkv_hidden_sizes", SIZE_MAX);
    size_t past = (size_t)rule->op->variant;
    enum onnx_type type = snug_in(rule, past == 4 ? 0 : 2)->type;
    int64_t batch = snug_dim(rule, 0, 0), length = snug_dim(rule, 0, 1),
            count = snug_int(rule, "num_heads", 0);
    int64_t hidden = nth(sizes, 2, snug_dim(rule, 1, 1) / 3),
            total = past_length(rule, past) +
                    (snug_int(rule, "past_present_share_buffer", 0) ? 0 : length);
    SHAPE(rule, 0, type, batch, length, hidden);
    SHAPE(rule, 1, type, 2, batch, count, total, snug_quotient(rule, hidden, count));
    rule->flops = 2 * (double)count_of(snug_in(rule, 0)) * (double)snug_dim(rule, 1, 1) +
                  4 * (double)count_of(rule->out) * (double)total;
}

static void multi_head_attention(struct rule *rule)
{
    const struct fact *query = snug_in(rule, 0);
    size_t key = has(rule, 1) ? 1 : 0, value = has(rule, 2) ? 2 : key;
    struct heads heads = {.batch = snug_dim(rule, 0, 0),
                          .queries = snug_dim(rule, 0, 1),
                          .keys = snug_dim(rule, key, snug_in(rule, key)->rank == 4 ? 2 : 1),
                          .count = snug_int(rule, "num_heads", 0)};
    heads.key_count = heads.count;
    heads.key_size = snug_quotient(rule, snug_dim(rule, key, -1),
                                   snug_in(rule, key)->rank == 3 ? heads.count : 1);
    heads.value_size = snug_quotient(rule, snug_dim(rule, value, -1),
                                     snug_in(rule, value)->rank == 3 ? heads.count : 1);
    SHAPE(rule, 0, query->type, heads.batch, heads.queries, times(heads.count, heads.value_size));
    attend(rule, heads, past_length(rule, 6) + (has(rule, 8) ? 0 : heads.keys));
    /* Only the file tells whether the scores are wider than the query. */
    if (query->type != ONNX_FLOAT)
        rule->out[3] = (struct fact){0};
}

/* The cache may have room for the new keys already, or grow to the length that input 6 gives. */
static void group_query_attention(struct rule *rule)
{
    struct heads heads = {.batch = snug_dim(rule, 0, 0),
                          .queries = snug_dim(rule, 0, 1),
                          .count = snug_int(rule, "num_heads", 0),
                          .key_count = snug_int(rule, "kv_num_heads", 0)};
    int64_t past = past_length(rule, 3);
    heads.key_size = heads.value_size = snug_quotient(
        rule, snug_dim(rule, 0, 2), heads.count + (has(rule, 1) ? 0 : 2 * heads.key_count));
    SHAPE(rule, 0, snug_in(rule, 0)->type, heads.batch, heads.queries,
          times(heads.count, heads.key_size));
    int64_t total = snug_in(rule, 6)->numbers ? snug_length(rule, 6)
                                              : past + snug_data_extent(rule, heads.queries);
    attend(rule, heads, MAX(total, past));
    rule->is_nonlinear = true;
    /* A quantised cache has a type of its own, and may pack two numbers into an element. */
    for (size_t k = 1; k <= 2 && past; k++) {
        rule->out[k].type = snug_in(rule, k + 2)->type;
        rule->out[k].dims[3] = snug_dim(rule, k + 2, -1);
    }
}

static void flex_attention(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    out->dims[snug_axis(rule, 3, out->rank)] = snug_dim(rule, 2, 3);
    rule->flops = 2 * ((double)count_of(out) + (double)count_of(snug_in(rule, 0))) *
                  (double)snug_dim(rule, 1, 2);
}

static void linear_attention(struct rule *rule)
{
    enum onnx_type type = snug_in(rule, 0)->type, state = snug_in(rule, has(rule, 3) ? 3 : 0)->type;
    int64_t batch = snug_dim(rule, 0, 0), length = snug_dim(rule, 0, 1),
            queries = snug_int(rule, "q_num_heads", 0), own = snug_int(rule, "v_num_heads", 0),
            values = own ? own : snug_int(rule, "kv_num_heads", 0);
    int64_t key_size = snug_quotient(rule, snug_dim(rule, 0, 2), queries),
            value_size = snug_quotient(rule, snug_dim(rule, 2, 2), values);
    SHAPE(rule, 0, type, batch, length, times(own ? own : queries, value_size));
    SHAPE(rule, 1, state, batch, values, key_size, value_size);
    SHAPE(rule, 2, state, batch, length, values, key_size, value_size);
    rule->flops = 6 * (double)count_of(&rule->out[2]);
}

/* The variant is the output's type, if it is not the table's. */
static void embed_and_normalise(struct rule *rule)
{
    SHAPE(rule, 0, rule->op->variant ? (enum onnx_type)rule->op->variant : snug_in(rule, 2)->type,
          snug_dim(rule, 0, 0), snug_dim(rule, 0, 1), snug_dim(rule, 2, 1));
    SHAPE(rule, 1, ONNX_INT32, snug_dim(rule, 0, 0));
    snug_out_like(rule, 2, rule->out);
}

static void skip_and_normalise(struct rule *rule)
{
    struct fact *statistic = snug_out_like(rule, 1, snug_out_like(rule, 0, snug_in(rule, 0)));
    statistic->type = ONNX_FLOAT;
    statistic->dims[snug_axis(rule, -1, statistic->rank)] = 1;
    snug_out_like(rule, 2, statistic);
    snug_out_like(rule, 3, rule->out);
}

const struct onnx_op snug_onnx_attentions[] = {
    {"Attention", attention, KIND_ATTENTION, 0, 0},
    {"ai.onnx.preview:FlexAttention", flex_attention, KIND_UNKNOWN, HAS_GRAPHS, 0},
    {"LinearAttention", linear_attention, KIND_UNKNOWN, 0, 0},
    {MICROSOFT "Attention", projected_attention, KIND_UNKNOWN, 0, 4},
    {MICROSOFT "QAttention", projected_attention, KIND_DISCRETE, 0, 8},
    {MICROSOFT "MultiHeadAttention", multi_head_attention, KIND_ATTENTION, 0, 0},
    {MICROSOFT "GroupQueryAttention", group_query_attention, KIND_ATTENTION, 0, 0},
    {"RotaryEmbedding", snug_same_as_input, KIND_MULTIPLY, 0, 0},
    {MICROSOFT "RotaryEmbedding", snug_same_as_input, KIND_MULTIPLY, 0, 0},
    {MICROSOFT "MoE", snug_same_as_input, KIND_UNKNOWN, 0, 0},
    {MICROSOFT "QMoE", snug_same_as_input, KIND_DISCRETE, 0, 0},
    {MICROSOFT "QEmbedLayerNormalization", embed_and_normalise, KIND_DISCRETE, 0, ONNX_FLOAT},
    {MICROSOFT "EmbedLayerNormalization", embed_and_normalise, KIND_UNKNOWN, 0, 0},
    {MICROSOFT "SkipLayerNormalization", skip_and_normalise, KIND_NORM, 0, 0},
    {MICROSOFT "SkipSimplifiedLayerNormalization", skip_and_normalise, KIND_NORM, 0, 0},
    {0}};
