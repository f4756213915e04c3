/* Quantising, dequantising, and the operators that do both round another (network/quantised.c). */
#include "codegen/import/onnx/site.h"

/* A scale or a zero point for each index of an axis, shaped to broadcast. */
static struct term along(struct onnx_site *it, struct term x, struct term each, int32_t axis)
{
    struct extents shape = {x.shape.rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    if (!each.value)
        return net_real(it->net, 0);
    each = snug_net_cast(it->net, each, ELEMENT_FLOAT32);
    axis += axis < 0 ? shape.rank : 0;
    if (snug_net_count(each.shape) > 1 && axis >= 0 && axis < shape.rank)
        shape.at[axis] = x.shape.at[axis];
    return snug_net_reshape(it->net, each, shape);
}

static bool is_one_number(struct term x)
{
    return !x.value || (x.value->data && snug_net_count(x.shape) == 1);
}

static int32_t zero_point_at(struct onnx_site *it, size_t input)
{
    return saturated(truncated(snug_onnx_scalar(it, input, 0)));
}

/* The input's scale and zero point follow it. */
static struct term dequantised(struct onnx_site *it, size_t input, int32_t axis)
{
    struct network *net = it->net;
    struct term x = in(it, input), scale = in(it, input + 1), zero = optional_in(it, input + 2);
    bool is_narrow = x.value->type == ELEMENT_INT8 || x.value->type == ELEMENT_UINT8;
    if (!x.value->data && is_narrow && is_one_number(scale) && is_one_number(zero) &&
        snug_net_read(scale, 0) > 0)
        return snug_net_dequantise(net, x, (float)snug_net_read(scale, 0),
                                   zero_point_at(it, input + 2));
    scale = snug_net_broadcast(net, along(it, x, scale, axis), x.shape);
    x = snug_net_combine(net, "subtract", snug_net_cast(net, x, ELEMENT_FLOAT32),
                         along(it, x, zero, axis));
    x = net_multiply(net, x, scale);
    if (x.value->data) {
        x = snug_net_whole(snug_net_place(net, x));
        x.value->quanta = snug_net_place(net, scale)->data;
    }
    return x;
}

static struct term quantised(struct onnx_site *it, struct term x, size_t scale_input)
{
    struct network *net = it->net;
    struct term scale = in(it, scale_input), zero = optional_in(it, scale_input + 1);
    enum element type = wants_output(it, 0)
                            ? snug_onnx_element(it->action->outputs.at[0]->fact.type)
                            : ELEMENT_OTHER;
    int32_t axis = int_of(it, "axis", 1), low = type == ELEMENT_INT8 ? INT8_MIN : 0;
    if (type != ELEMENT_INT8 && type != ELEMENT_UINT8)
        return snug_net_fail(net, "there are kernels only for int8 and uint8");
    if (!x.value->data && is_one_number(scale) && is_one_number(zero))
        return snug_net_quantise(net, x, type, (float)snug_net_read(scale, 0),
                                 zero_point_at(it, scale_input + 1));
    x = snug_net_function(net, "round",
                          snug_net_combine(net, "divide", x, along(it, x, scale, axis)));
    return snug_net_cast(
        net, snug_net_clip(net, net_add(net, x, along(it, x, zero, axis)), low, low + UINT8_MAX),
        type);
}

static struct term quantise(struct onnx_site *it)
{
    snug_onnx_refuse(it, "block_size");
    return quantised(it, in(it, 0), 1);
}

static struct term dequantise(struct onnx_site *it)
{
    snug_onnx_refuse(it, "block_size");
    return dequantised(it, 0, int_of(it, "axis", 1));
}

/* The float operator that the row names, with this node's attributes. */
static struct term in_floats(struct onnx_site *it, struct term *operands, size_t count)
{
    const struct onnx_import *row = snug_onnx_import_of(it->opcode);
    struct onnx_site inner = *it;
    snug_onnx_refuse(it, "channels_last");
    inner.opcode = row->opcode;
    inner.in = (term_vec){operands, count, count};
    return row->import(&inner);
}

static struct term of_one(struct onnx_site *it)
{
    return quantised(it, in_floats(it, (struct term[]){dequantised(it, 0, 1)}, 1), 3);
}

/* This one has the opset of its standard twin as an attribute. */
static struct term softmax(struct onnx_site *it)
{
    struct frame frame = *it->body->frame;
    struct body body = *it->body;
    struct onnx_site inner = *it;
    frame.opset = int_of(it, "opset", 13), body.frame = &frame, inner.body = &body;
    return of_one(&inner);
}

/* A bias is in units of the product of the two scales. */
static struct term of_two(struct onnx_site *it)
{
    struct network *net = it->net;
    bool is_gemm = is_text(it->opcode, "Gemm"),
         has_rows = is_text(it->opcode, "Conv") || int_of(it, "transB", 0);
    struct term operands[3] = {dequantised(it, 0, -2), NO_TERM, optional_in(it, is_gemm ? 6 : 8)};
    operands[1] = dequantised(it, 3, has_rows ? 0 : -1);
    if (operands[2].value)
        operands[2] =
            net_multiply(net, snug_net_cast(net, operands[2], ELEMENT_FLOAT32),
                         snug_net_apply(net, "multiply", net_multiply(net, in(it, 1), in(it, 4)),
                                        real_of(it, "alpha", 1)));
    struct term y = in_floats(it, operands, 2 + (operands[2].value != NULL));
    return is_gemm && !optional_in(it, 7).value ? y : quantised(it, y, is_gemm ? 7 : 6);
}

static struct term concat(struct onnx_site *it)
{
    term_vec parts = {0};
    for (size_t i = 2; i + 1 < it->in.count; i += 3) {
        struct term part = dequantised(it, i, 1);
        NET_PUSH(it->net, parts, part);
    }
    return quantised(it, in_floats(it, parts.at, parts.count), 0);
}

const struct onnx_import snug_onnx_quantised_imports[] = {
    {"QuantizeLinear", quantise, NULL},
    {MICROSOFT "QuantizeLinear", quantise, NULL},
    {"DequantizeLinear", dequantise, NULL},
    {MICROSOFT "DequantizeLinear", dequantise, NULL},
    {"QLinearConv", of_two, "Conv"},
    {"QLinearMatMul", of_two, "MatMul"},
    {MICROSOFT "QGemm", of_two, "Gemm"},
    {MICROSOFT "QLinearAdd", of_two, "Add"},
    {MICROSOFT "QLinearMul", of_two, "Mul"},
    {MICROSOFT "QLinearSigmoid", of_one, "Sigmoid"},
    {MICROSOFT "QLinearLeakyRelu", of_one, "LeakyRelu"},
    {MICROSOFT "QLinearAveragePool", of_one, "AveragePool"},
    {MICROSOFT "QLinearGlobalAveragePool", of_one, "GlobalAveragePool"},
    {MICROSOFT "QLinearSoftmax", softmax, "Softmax"},
    {MICROSOFT "QLinearConcat", concat, "Concat"},
    {0}};
