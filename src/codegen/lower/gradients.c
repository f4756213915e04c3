/* Operators of a backward pass. Each has its forward operator's settings, and input 0 is the
 * gradient of that operator's output. */
#include "codegen/kernels/convolution_gradient.h"
#include "codegen/kernels/pool_gradient.h"
#include "codegen/kernels/scatter_gradient.h"
#include "codegen/lower/layers.h"
#include "codegen/lower/learning.h"

DEFINE_KERNEL(convolution_gradient, 3);
DEFINE_KERNEL(pool_gradient, 3);
DEFINE_KERNEL(scatter_gradient, 3);
DEFINE_KERNEL(slope_float, 3);

int32_t snug_slope_of(const char *opcode)
{
    static const char *const OPCODES[] = {[SLOPE_RELU] = "relu",
                                          [SLOPE_RELU6] = "relu6",
                                          [SLOPE_LEAKY_RELU] = "leaky_relu",
                                          [SLOPE_LOGISTIC] = "logistic",
                                          [SLOPE_TANH] = "tanh",
                                          [SLOPE_ELU] = "elu",
                                          [SLOPE_EXP] = "exp",
                                          [SLOPE_SQRT] = "sqrt",
                                          [SLOPE_RSQRT] = "rsqrt",
                                          [SLOPE_ABS] = "abs",
                                          [SLOPE_SQUARE] = "square",
                                          [SLOPE_LOG] = "log",
                                          [SLOPE_SIN] = "sin",
                                          [SLOPE_COS] = "cos",
                                          [SLOPE_ERF] = "erf",
                                          [SLOPE_GELU] = "gelu",
                                          [SLOPE_GELU_BY_TANH] = "gelu_by_tanh",
                                          [SLOPE_HARD_SWISH] = "hard_swish"};
    int32_t slope = (int32_t)COUNT_OF(OPCODES) - 1;
    while (slope >= 0 && strcmp(OPCODES[slope], opcode) != 0)
        slope--;
    return slope;
}

static snug_status lower_slope(struct lowering *it)
{
    struct slope_float *p;
    CALL(it, p, slope_float, output_at(it, 0)->elements);
    SET(it, p->function, snug_setting(it, "function"));
    SET(it, p->leak, (float)snug_real_setting(it, "alpha"));
    TRY(snug_pass_whole(it, 0, 2, 1));
    TRY(snug_allow_trail(it, 0, 0));
    return snug_allow_trail(it, 1, 0);
}

/* A gradient has the shape of its tensor, so it can stand for that in the forward operator. */
static snug_status lower_layer_gradient(struct lowering *it, bool of_weights)
{
    uint32_t other = it->op->inputs.at[1], own = it->op->outputs.at[0];
    const uint32_t operands[] = {of_weights ? other : own, of_weights ? own : other,
                                 of_weights ? other : own};
    enum layer_kind kind = snug_setting(it, "dense")         ? LAYER_DENSE
                           : snug_setting(it, "depthwise")   ? LAYER_DEPTHWISE
                           : snug_setting(it, "convolution") ? LAYER_PLAIN
                                                             : LAYER_TRANSPOSED;
    struct op op = {.inputs = {operands, 2 + (kind == LAYER_TRANSPOSED)},
                    .outputs = {it->op->inputs.at, 1}};
    struct lowering forward = *it;
    struct weighted_layer layer;
    struct convolution_gradient *p;
    forward.op = &op;
    TRY(snug_describe_layer(&forward, kind, &layer));
    CALL(it, p, convolution_gradient, layer.rows);
    TRY(snug_set_window(it, "", &p->window, &layer.window));
    TRY(snug_set_filter(it, &p->filter, &layer.filter));
    SET(it, p->of_weights, of_weights);
    SET(it, p->bytes, output_at(it, 0)->bytes);
    TRY(snug_count_products(it, snug_taps_read(&layer.window) * layer.rows /
                                    layer.window.y.outputs * layer.window.output_channels *
                                    layer.filter.group_inputs));
    TRY(snug_pass(it, layer.output, layer.output->bytes / layer.rows));
    return snug_pass_whole(it, 1, 2, 1);
}

static snug_status lower_input_gradient(struct lowering *it)
{
    return lower_layer_gradient(it, false);
}

static snug_status lower_weights_gradient(struct lowering *it)
{
    return lower_layer_gradient(it, true);
}

static snug_status call_for_pool(struct lowering *it, enum pool_job job)
{
    bool saves_indices = job == POOL_SAVE_INDICES;
    struct op op = {.outputs = {saves_indices ? it->op->outputs.at : it->op->inputs.at, 1}};
    struct lowering forward = *it;
    struct sliding_window window;
    struct pool_gradient *p;
    forward.op = &op;
    const struct value *image = saves_indices ? input_at(it, 0) : output_at(it, 0);
    TRY(snug_read_window(&forward, image, snug_setting(it, "size_h"), snug_setting(it, "size_w"),
                         false, &window));
    CALL(it, p, pool_gradient, image->shape[0] * window.y.outputs);
    TRY(snug_set_window(it, "", &p->window, &window));
    SET(it, p->job, (int32_t)job);
    SET(it, p->bytes, output_at(it, 0)->bytes);
    TRY(snug_pass(it, input_at(it, 0), 0));
    return saves_indices ? snug_pass_whole(it, 0, 1, 1) : snug_pass_whole(it, 1, 2, 1);
}

static snug_status lower_pool_indices(struct lowering *it)
{
    return call_for_pool(it, POOL_SAVE_INDICES);
}

static snug_status lower_pool_gradient(struct lowering *it)
{
    enum element saved = input_at(it, 1)->type;
    return call_for_pool(it, saved == ELEMENT_ABSENT  ? POOL_MEAN_GRADIENT
                             : saved == ELEMENT_UINT8 ? POOL_MAX_GRADIENT_BY_INDICES
                                                      : POOL_MAX_GRADIENT_BY_INPUT);
}

static snug_status finish_scatter(struct lowering *it, struct scatter_gradient *p, int32_t loops,
                                  const struct value *indices)
{
    SET(it, p->bytes, output_at(it, 0)->bytes);
    SET(it, p->loop_count, loops);
    SET_LIST(it, p->turns, loops);
    SET_LIST(it, p->steps, loops);
    TRY(snug_pass(it, input_at(it, 0), 0));
    TRY(snug_pass(it, indices, 0));
    return snug_pass(it, output_at(it, 0), 0);
}

static snug_status lower_walk_gradient(struct lowering *it)
{
    const struct value *gradient = input_at(it, 0);
    const int32_t *walk = input_at(it, 1)->data;
    struct scatter_gradient *p;
    CALL(it, p, scatter_gradient, gradient->elements);
    SET(it, p->start, walk[0]);
    for (int32_t loop = 0; loop < gradient->rank; loop++) {
        p->turns[loop] = gradient->shape[gradient->rank - 1 - loop];
        p->steps[loop] = walk[gradient->rank - loop];
    }
    return finish_scatter(it, p, gradient->rank, input_at(it, 2));
}

static snug_status lower_gather_gradient(struct lowering *it)
{
    const struct value *table = output_at(it, 0), *indices = input_at(it, 1);
    int32_t axis = snug_setting(it, "axis"), slice = snug_extent_of(table, axis + 1, table->rank);
    struct scatter_gradient *p;
    CALL(it, p, scatter_gradient, input_at(it, 0)->elements);
    *p = (struct scatter_gradient){
        .turns = {slice, indices->elements, snug_extent_of(table, 0, axis)},
        .steps = {1, slice, slice * table->shape[axis]}};
    SET(it, p->indexed_loop, 1);
    SET(it, p->entries, table->shape[axis]);
    return finish_scatter(it, p, 3, indices);
}

const struct lowering_rule snug_gradient_lowerings[] = {
    {"gather_gradient", lower_gather_gradient},
    {"input_gradient", lower_input_gradient},
    {"pool_gradient", lower_pool_gradient},
    {"pool_indices", lower_pool_indices},
    {"slope", lower_slope},
    {"walk_gradient", lower_walk_gradient},
    {"weights_gradient", lower_weights_gradient},
    {0}};
