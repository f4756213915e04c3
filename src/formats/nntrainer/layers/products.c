/* Layers that multiply matrices, or pick their rows. */
#include "formats/nntrainer/layers/layers.h"

struct projection {
    const char *part, *prefix, *weight;
    int64_t units;
    bool has_bias, is_frozen;
};

/* Replaces the tensor by the result. */
static snug_status project(struct layer_site *site, struct projection projection, uint32_t *tensor)
{
    uint32_t input = *tensor;
    struct layer_op op = {.part = projection.part,
                          .type = "fully_connected",
                          .kind = KIND_DENSE,
                          .inputs = {&input, 1, 0},
                          .dims = dims_of(site, input)};
    int64_t width = op.dims.at[WIDTH], units = projection.units;
    TRY(snug_ini_take_weight(
        site, &op,
        (struct weight){
            projection.prefix, projection.weight, {width, units}, projection.is_frozen}));
    if (projection.has_bias)
        TRY(snug_ini_take_bias(
            site, &op, (struct weight){projection.prefix, "bias", {units}, projection.is_frozen}));
    op.dims.at[WIDTH] = units;
    op.flops = 2 * (double)width;
    return snug_ini_add_op(site, &op, 1, tensor);
}

/* With a lora_rank (LoRA), the weights are frozen, and a low-rank product is trained and added. */
snug_status snug_ini_add_dense(struct layer_site *site)
{
    uint32_t terms[2] = {site->layer->inputs.at[0], site->layer->inputs.at[0]};
    int64_t units, rank = 0;
    TRY(snug_ini_size(site->cursor, "unit", &units));
    TRY(snug_ini_numbers(site->cursor, "lora_rank", NATURAL, 1, &rank));
    TRY(project(site,
                (struct projection){rank ? "base" : NULL, NULL, "weight", units, true, rank > 0},
                &terms[0]));
    if (!rank) {
        PUSH(site->cursor->pool, site->layer->outputs, terms[0]);
        return SNUG_OK;
    }
    TRY(project(site, (struct projection){"down", NULL, "loraA", .units = rank}, &terms[1]));
    TRY(project(site, (struct projection){"up", NULL, "loraB", .units = units}, &terms[1]));
    return snug_ini_add_last_op(site, &(struct layer_op){.type = "add",
                                                         .kind = KIND_ADD,
                                                         .inputs = {terms, 2, 0},
                                                         .dims = dims_of(site, terms[0]),
                                                         .flops = 1,
                                                         .reuse = OVERWRITES_INPUT});
}

static snug_status require_equal(struct layer_site *site, size_t a, int a_axis, size_t b,
                                 int b_axis)
{
    static const char *const NAMES[] = {"batch", "channels", "height", "width"};
    int64_t first = input_dims(site, a).at[a_axis], second = input_dims(site, b).at[b_axis];
    if (first == second)
        return SNUG_OK;
    return REFUSE(site->cursor, "input_layers",
                  "the %s of input %zu, %" PRId64 ", must equal the %s of input %zu, %" PRId64,
                  NAMES[a_axis], a + 1, first, NAMES[b_axis], b + 1, second);
}

static snug_status require_one_channel(struct layer_site *site)
{
    for (size_t i = 0; i < MIN(site->layer->inputs.count, 3); i++)
        if (input_dims(site, i).at[CHANNELS] != 1)
            return REFUSE(site->cursor, "type",
                          "%s needs one channel, but its input is " DIMS_FORMAT, site->type,
                          DIMS_SHOWN(input_dims(site, i)));
    return SNUG_OK;
}

snug_status snug_ini_add_matmul(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    TRY(require_equal(site, 0, CHANNELS, 1, CHANNELS));
    TRY(require_equal(site, 0, WIDTH, 1, HEIGHT));
    op.flops = 2 * (double)op.dims.at[WIDTH];
    op.dims.at[WIDTH] = input_dims(site, 1).at[WIDTH];
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_embedding(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    struct weight table = {.name = "Embedding"};
    TRY(require_one_channel(site));
    TRY(snug_ini_size(site->cursor, "in_dim", &table.shape[0]));
    TRY(snug_ini_size(site->cursor, "out_dim", &table.shape[1]));
    op.inputs = (id_vec){0};
    TRY(snug_ini_take_weight(site, &op, table));
    PUSH(site->cursor->pool, op.inputs, site->layer->inputs.at[0]);
    op.dims.at[HEIGHT] = op.dims.at[WIDTH];
    op.dims.at[WIDTH] = table.shape[1];
    return snug_ini_add_last_op(site, &op);
}

/* Its centroids are running means, which no gradient changes. */
snug_status snug_ini_add_centroids(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    int64_t classes, features = extent_of(op.dims, CHANNELS, RANK);
    TRY(snug_ini_size(site->cursor, "num_class", &classes));
    TRY(snug_ini_take_weight(site, &op, (struct weight){NULL, "map", {classes, features}, true}));
    TRY(snug_ini_take_weight(site, &op, (struct weight){NULL, "num_samples", {classes}, true}));
    op.dims = (struct dims){{site->network->batch, 1, 1, classes}};
    op.flops = 3 * (double)features;
    return snug_ini_add_last_op(site, &op);
}

static snug_status take_gates(struct layer_site *site, struct layer_op *op, const char *prefix,
                              int64_t units)
{
    int64_t gates = site->layer->type->variant * units, width = input_dims(site, 0).at[WIDTH];
    bool has_one_bias = false;
    TRY(snug_ini_flag(site->cursor, "integrate_bias", &has_one_bias));
    TRY(snug_ini_take_weight(site, op,
                             (struct weight){prefix, "weight_ih", {width, gates}, false}));
    TRY(snug_ini_take_weight(site, op,
                             (struct weight){prefix, "weight_hh", {units, gates}, false}));
    TRY(snug_ini_take_bias(
        site, op, (struct weight){prefix, has_one_bias ? "bias_h" : "bias_ih", {gates}, false}));
    return has_one_bias
               ? SNUG_OK
               : snug_ini_take_bias(site, op, (struct weight){prefix, "bias_hh", {gates}, false});
}

snug_status snug_ini_add_recurrent(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    int64_t units, steps = 1;
    bool returns_all = false, is_bidirectional = false;
    TRY(require_one_channel(site));
    TRY(snug_ini_size(site->cursor, "unit", &units));
    TRY(snug_ini_numbers(site->cursor, "max_timestep", POSITIVE, 1, &steps));
    steps = MAX(steps, op.dims.at[HEIGHT]);
    TRY(snug_ini_flag(site->cursor, "return_sequences", &returns_all));
    TRY(snug_ini_flag(site->cursor, "bidirectional", &is_bidirectional));
    TRY(take_gates(site, &op, NULL, units));
    if (is_bidirectional)
        TRY(take_gates(site, &op, "reverse_", units));
    op.transcendentals = (double)(site->layer->type->variant * (returns_all ? 1 : steps));
    op.flops = 2 * (double)(op.dims.at[WIDTH] + units) * op.transcendentals;
    op.dims.at[HEIGHT] = returns_all ? steps : 1;
    op.dims.at[WIDTH] = is_bidirectional ? 2 * units : units;
    return snug_ini_add_last_op(site, &op);
}

/* For each query and key: a score, its exponential in each head, and a weighted value. */
static void cost_attention(struct layer_op *op, struct dims key, int64_t heads)
{
    double keys = (double)key.at[HEIGHT], width = (double)op->dims.at[WIDTH];
    op->flops = 2 * keys * ((double)key.at[WIDTH] + width) / width;
    op->transcendentals = keys * (double)heads / width;
}

/* The inputs are the query, the value, and the key if that is not the value. */
snug_status snug_ini_add_attention(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    size_t key = op.inputs.count - 1;
    TRY(require_equal(site, 0, WIDTH, key, WIDTH));
    TRY(require_equal(site, 1, WIDTH, key, WIDTH));
    TRY(require_equal(site, 1, HEIGHT, key, HEIGHT));
    cost_attention(&op, input_dims(site, key), 1);
    return snug_ini_add_last_op(site, &op);
}

/* The inputs are the query, the key, the value, and perhaps a mask. */
snug_status snug_ini_add_multi_head_attention(struct layer_site *site)
{
    static const char *const PARTS[] = {"query", "key", "value"};
    static const char *const PREFIXES[] = {"query_fc_", "key_fc_", "value_fc_"};
    struct ini_cursor *cursor = site->cursor;
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    int64_t heads = 1, width = op.dims.at[WIDTH];
    uint32_t operands[4], result, returned = 0;
    TRY(require_one_channel(site));
    TRY(require_equal(site, 1, HEIGHT, 2, HEIGHT));
    TRY(snug_ini_choice(cursor, "return_attention_weight", "none", &returned));
    TRY(snug_ini_numbers(cursor, "num_heads", POSITIVE, 1, &heads));
    int64_t key_width = width % heads ? 0 : width / heads;
    TRY(snug_ini_numbers(cursor, "projected_key_dim", POSITIVE, 1, &key_width));
    if (!key_width)
        return REFUSE(cursor, "num_heads", "num_heads must divide the query's width, %" PRId64,
                      width);
    int64_t value_width = key_width;
    TRY(snug_ini_numbers(cursor, "projected_value_dim", POSITIVE, 1, &value_width));
    TRY(snug_ini_numbers(cursor, "output_shape", POSITIVE, 1, &width));

    op.inputs.at = memcpy(operands, op.inputs.at, op.inputs.count * sizeof *operands);
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        TRY(project(site,
                    (struct projection){PARTS[i], PREFIXES[i], "weight",
                                        heads * (i < 2 ? key_width : value_width), true, false},
                    &operands[i]));
    op.part = "attention";
    op.dims.at[WIDTH] = heads * value_width;
    cost_attention(&op, dims_of(site, operands[1]), heads);
    TRY(snug_ini_add_op(site, &op, 1, &result));
    TRY(project(site, (struct projection){NULL, "fc_", "weight", width, true, false}, &result));
    PUSH(cursor->pool, site->layer->outputs, result);
    return SNUG_OK;
}
