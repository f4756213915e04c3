/* NNTrainer's layers as formulas. The file has no weights, so all of them lie in the state. */
#include <float.h>
#include <math.h>

#include "codegen/import/import.h"
#include "formats/nntrainer/ini.h"

static struct term in(struct listed_site *it, size_t index)
{
    return snug_listed_input(it, index);
}

static bool has_word(const char *name, const char *word)
{
    return strstr(strrchr(name, ':'), word) != NULL;
}

/* A normal initialiser becomes the uniform one of the same variance. */
static struct term load(struct listed_site *it, uint32_t id)
{
    const char *name = it->graph->tensors.at[id].name;
    struct extents shape = snug_listed_shape(it, id);
    struct term x = snug_net_weight(it->net, name, shape, NO_TERM, snug_net_trains(it->net, name));
    double taps = shape.rank == 4 ? (double)shape.at[2] * shape.at[3] : 1;
    double inputs = shape.at[shape.rank == 4] * taps, outputs = shape.at[shape.rank != 4] * taps;
    const double ranges[] = {[INITIAL_LECUN] = sqrt(3 / inputs),
                             [INITIAL_XAVIER] = sqrt(6 / (inputs + outputs)),
                             [INITIAL_HE] = sqrt(6 / inputs)};
    int32_t initial = has_word(name, "gamma") || has_word(name, "variance") ? INITIAL_ONES
                      : has_word(name, "beta") || has_word(name, "mean") || has_word(name, "loraA")
                          ? INITIAL_ZEROS
                      : has_word(name, "bias")
                          ? listed_int(it, "bias_initializer", INITIAL_ZEROS)
                          : listed_int(it, "weight_initializer", INITIAL_XAVIER);
    if (x.value->weight) {
        x.value->weight->centre = initial == INITIAL_ONES ? 1 : 0;
        x.value->weight->range = (float)ranges[initial];
    }
    return x;
}

static struct net_window window_of(struct listed_site *it)
{
    struct extents shape = listed_output(it);
    return (struct net_window){{listed_int(it, "size_h", 1), listed_int(it, "size_w", 1)},
                               {listed_int(it, "stride_h", 1), listed_int(it, "stride_w", 1)},
                               {listed_int(it, "dilation_h", 1), listed_int(it, "dilation_w", 1)},
                               {listed_int(it, "before_h", 0), listed_int(it, "before_w", 0)},
                               {shape.at[2], shape.at[3]},
                               is_listed_as(it, "depthwiseconv2d") ? shape.at[1] : 1};
}

static struct term convolution(struct listed_site *it)
{
    struct term x = in(it, 0), filters = in(it, 1), bias = in(it, 2);
    return (is_listed_as(it, "conv2dtranspose") ? snug_net_convolve_transposed : snug_net_convolve)(
        it->net, x, filters, bias, window_of(it));
}

static struct term pooling(struct listed_site *it)
{
    bool is_mean = it->op->kind == KIND_AVERAGE_POOL;
    return listed_int(it, "size_h", 0)
               ? snug_net_pool(it->net, is_mean ? "average_pool" : "max_pool", in(it, 0),
                               window_of(it))
               : snug_net_reduce(it->net, is_mean ? "mean" : "reduce_max", in(it, 0),
                                 1U << 2 | 1U << 3);
}

static struct term upsampling(struct listed_site *it)
{
    struct extents from = in(it, 0).shape, to = listed_output(it);
    bool blends = listed_int(it, "upsample", 0);
    struct resize_rule rule = {.blends = blends, .by_centres = true};
    struct term rows = snug_net_positions(it->net, from.at[2], to.at[2], rule);
    return snug_net_resize(it->net, in(it, 0), rows,
                           snug_net_positions(it->net, from.at[3], to.at[3], rule), blends);
}

static struct term product(struct listed_site *it)
{
    struct term x = in(it, 0), weights = in(it, 1);
    return snug_net_matmul(it->net, x, weights, in(it, 2));
}

static struct term embedding(struct listed_site *it)
{
    struct term indices = snug_net_cast(it->net, in(it, 1), ELEMENT_INT32);
    return snug_net_reshape(it->net, snug_net_gather(it->net, in(it, 0), indices, 0),
                            listed_output(it));
}

static struct term arithmetic(struct listed_site *it)
{
    struct term x = in(it, 0);
    for (size_t i = 1; i < it->op->inputs.count; i++)
        x = snug_net_combine(it->net, it->op->kind == KIND_ADD ? "add" : it->operation->opcode, x,
                             in(it, i));
    return x;
}

static struct term power(struct listed_site *it)
{
    return snug_net_power(it->net, in(it, 0), listed_real(it, "exponent", 1));
}

static struct term dropout(struct listed_site *it)
{
    return snug_net_dropout(it->net, in(it, 0), listed_real(it, "dropout_rate", 0));
}

static struct term batch_norm(struct listed_site *it)
{
    struct batch_norm norm = {.axis = listed_int(it, "axis", 1),
                              .epsilon = listed_real(it, "epsilon", 0.001),
                              .momentum = listed_real(it, "momentum", 0.99)};
    norm.scale = in(it, 1), norm.shift = in(it, 2), norm.mean = in(it, 3),
    norm.variance = in(it, 4);
    return snug_net_batch_norm(it->net, in(it, 0), &norm);
}

static struct term layer_norm(struct listed_site *it)
{
    struct term x = snug_net_normalise(it->net, in(it, 0), (unsigned)listed_int(it, "axes", 0),
                                       listed_real(it, "epsilon", 0.001));
    x = net_multiply(it->net, x, in(it, 1));
    return net_add(it->net, x, in(it, 2));
}

/* Batch, positions and features. */
static struct term as_sequence(struct listed_site *it, struct term x)
{
    return snug_net_reshape(it->net, x, EXTENTS(x.shape.at[0], x.shape.at[2], x.shape.at[3]));
}

static struct term recurrent(struct listed_site *it)
{
    size_t directions = 1 + (size_t)listed_int(it, "bidirectional", 0),
           each = (it->op->inputs.count - 1) / directions;
    struct term x = snug_net_swap(as_sequence(it, in(it, 0)), 0, 1), results[2];
    for (size_t way = 0, first = 1; way < directions; way++, first += each) {
        struct recurrence cell = {is_listed_as(it, "lstm")  ? 4
                                  : is_listed_as(it, "gru") ? 3
                                                            : 1,
                                  {0, 1, 2, 3},
                                  listed_int(it, "reset_after", 1),
                                  .goes_back = way};
        cell.weights = snug_net_swap(in(it, first), 0, 1);
        cell.hidden_weights = snug_net_swap(in(it, first + 1), 0, 1);
        cell.bias = each > 2 ? in(it, first + 2) : NO_TERM;
        cell.hidden_bias = each > 3 ? in(it, first + 3) : NO_TERM;
        struct term all = snug_net_recur(it->net, x, &cell);
        results[way] = listed_output(it).at[2] > 1 ? all : snug_net_raise(cell.hidden, 3);
    }
    return snug_net_reshape(it->net,
                            snug_net_swap(snug_net_join(it->net, results, directions, 2), 0, 1),
                            listed_output(it));
}

static struct term attention(struct listed_site *it)
{
    struct network *net = it->net;
    struct term queries = in(it, 0), keys = in(it, it->op->inputs.count - 1), bias = NO_TERM;
    if (listed_int(it, "causal_mask", 0))
        bias = snug_net_select(net,
                               snug_net_causal_mask(net, queries.shape.at[2], keys.shape.at[2], 0),
                               net_real(net, 0), net_real(net, -FLT_MAX));
    return snug_net_attend(net, queries, keys, in(it, 1),
                           listed_int(it, "scaled_dot_product", 0) ? 1 / sqrt(keys.shape.at[3]) : 1,
                           bias);
}

static struct term heads(struct listed_site *it)
{
    struct term parts[3];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = snug_net_split_heads(it->net, as_sequence(it, in(it, i)),
                                        listed_int(it, "num_heads", 1));
    struct term y = snug_net_attend(it->net, parts[0], parts[1], parts[2],
                                    1 / sqrt(parts[0].shape.at[3]), in(it, 3));
    return snug_net_reshape(it->net, snug_net_join_heads(it->net, y), listed_output(it));
}

static struct term reshape(struct listed_site *it)
{
    return snug_net_reshape(it->net, in(it, 0), listed_output(it));
}

static struct term permute(struct listed_site *it)
{
    return snug_net_transpose(in(it, 0),
                              EXTENTS(0, listed_int(it, "first", 1), listed_int(it, "second", 2),
                                      listed_int(it, "third", 3)));
}

static struct term concat(struct listed_site *it)
{
    term_vec parts = {0};
    for (size_t i = 0; i < it->op->inputs.count; i++) {
        struct term part = in(it, i);
        NET_PUSH(it->net, parts, part);
    }
    return snug_net_join(it->net, parts.at, parts.count, listed_int(it, "axis", 1));
}

static struct term cut(struct listed_site *it)
{
    int32_t axis = listed_int(it, "axis", 1), length = listed_output(it).at[axis];
    for (size_t i = 0; i < it->op->outputs.count; i++)
        it->terms[it->op->outputs.at[i]] = snug_net_slice(
            it->net, in(it, 0), axis, listed_int(it, "start", 0) + (int32_t)i * length, length, 1);
    return it->terms[it->op->outputs.at[0]];
}

static struct term reduction(struct listed_site *it)
{
    return snug_net_reduce(it->net, it->operation->opcode + strlen("reduce_"), in(it, 0),
                           1U << listed_int(it, "axis", 1));
}

static struct term activation(struct listed_site *it)
{
    static const char *const NAMES[][2] = {
        {"sigmoid", "logistic"}, {"tanh_gelu", "gelu_by_tanh"}, {"negative", "neg"}};
    struct network *net = it->net;
    const char *name = it->operation->opcode;
    struct term x = in(it, 0);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        name = is_listed_as(it, NAMES[i][0]) ? NAMES[i][1] : name;
    if (is_listed_as(it, "swish") || is_listed_as(it, "sigmoid_gelu"))
        return snug_net_swish(net, x, is_listed_as(it, "swish") ? 1 : 1.702);
    if (is_listed_as(it, "selu"))
        return snug_net_apply(net, "multiply", snug_net_elu(net, x, 1.67326324), 1.05070098);
    return is_listed_as(it, "softmax")      ? snug_net_softmax(net, name, x, 3)
           : is_listed_as(it, "leaky_relu") ? snug_net_leak(net, x, 0.01)
                                            : snug_net_activate(net, name, x);
}

static const struct listed_rule RULES[] = {{"conv2d", convolution},
                                           {"conv1d", convolution},
                                           {"depthwiseconv2d", convolution},
                                           {"conv2dtranspose", convolution},
                                           {"pooling2d", pooling},
                                           {"upsample2d", upsampling},
                                           {"fully_connected", product},
                                           {"matmul", product},
                                           {"embedding", embedding},
                                           {"addition", arithmetic},
                                           {"add", arithmetic},
                                           {"subtract", arithmetic},
                                           {"multiply", arithmetic},
                                           {"divide", arithmetic},
                                           {"pow", power},
                                           {"dropout", dropout},
                                           {"batch_normalization", batch_norm},
                                           {"layer_normalization", layer_norm},
                                           {"rnn", recurrent},
                                           {"gru", recurrent},
                                           {"lstm", recurrent},
                                           {"attention", attention},
                                           {"multi_head_attention", heads},
                                           {"flatten", reshape},
                                           {"reshape", reshape},
                                           {"permute", permute},
                                           {"concat", concat},
                                           {"split", cut},
                                           {"slice", cut},
                                           {"reduce_mean", reduction},
                                           {"reduce_sum", reduction},
                                           {NULL, activation}};

void snug_import_nntrainer(struct network *net, const snug_model *model)
{
    struct listed_site site = {
        .net = net, .graph = model->forward ? model->forward : model->graph, .load = load};
    const struct ini_details *details = model->details;
    if (details->obstacle)
        snug_net_fail(net, "%s", details->obstacle);
    else
        snug_import_listed(&site, details->operations.at, RULES);
}
