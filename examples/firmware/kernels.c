#include "kernels.h"

#include <stdbool.h>

#include "board.h"
#include "model.h"

enum {
    ADD = 0,
    AVERAGE_POOL_2D = 1,
    CONV_2D = 3,
    DEPTHWISE_CONV_2D = 4,
    FULLY_CONNECTED = 9,
    SOFTMAX = 25
};

enum {
    NO_ACTIVATION = 0,
    RELU = 1,
    RELU6 = 3
};

struct layer {
    long op;
    int32_t code;
    struct tensor in[MAX_INPUTS], out;
    uint32_t activation;
    int8_t *result;
};

struct window {
    int32_t height, width, stride_y, stride_x, pad_y, pad_x;
};

static int32_t value_at(const struct tensor *tensor, int32_t index)
{
    return ((const int8_t *)tensor->data)[index] - tensor->zero_point;
}

static float real_at(const struct tensor *tensor, int32_t index)
{
    return (float)value_at(tensor, index) * tensor->scales[0];
}

static void store(const struct layer *layer, int32_t index, float real)
{
    if (layer->activation != NO_ACTIVATION && real < 0)
        real = 0;
    if (layer->activation == RELU6 && real > 6)
        real = 6;
    float level = real / layer->out.scales[0] + (float)layer->out.zero_point;
    level = level < -128 ? -128 : level > 127 ? 127 : level;
    layer->result[index] = (int8_t)((int32_t)(level + 128.5F) - 128);
}

static void store_product(const struct layer *layer, int32_t index, int32_t sum)
{
    const struct tensor *weights = &layer->in[1];
    const int32_t *biases = layer->in[2].data;
    int32_t channel = index % layer->out.channels;
    float scale = layer->in[0].scales[0] * weights->scales[weights->scale_count > 1 ? channel : 0];
    store(layer, index, (float)(sum + (biases ? biases[channel] : 0)) * scale);
}

static int32_t padding(int32_t in, int32_t out, int32_t size, int32_t stride)
{
    int32_t missing = (out - 1) * stride + size - in;
    return missing > 0 ? missing / 2 : 0;
}

static void slide_to(const struct layer *layer, const struct window *window, int32_t index)
{
    const struct tensor *in = &layer->in[0], *weights = &layer->in[1], *out = &layer->out;
    int32_t channel = index % out->channels, pixel = index / out->channels, sum = 0, seen = 0;
    for (int32_t tap = 0; tap < window->height * window->width; tap++) {
        int32_t y = pixel / out->width * window->stride_y - window->pad_y + tap / window->width;
        int32_t x = pixel % out->width * window->stride_x - window->pad_x + tap % window->width;
        if (y < 0 || y >= in->height || x < 0 || x >= in->width)
            continue;
        int32_t source = (y * in->width + x) * in->channels;
        int32_t filter = (channel * window->height * window->width + tap) * in->channels;
        seen++;
        if (layer->code == AVERAGE_POOL_2D)
            sum += value_at(in, source + channel);
        else if (layer->code == DEPTHWISE_CONV_2D)
            sum += value_at(in, source + channel * in->channels / out->channels) *
                   value_at(weights, tap * out->channels + channel);
        else
            for (int32_t i = 0; i < in->channels; i++)
                sum += value_at(in, source + i) * value_at(weights, filter + i);
    }
    if (layer->code == AVERAGE_POOL_2D)
        store(layer, index, (float)sum / (float)seen * in->scales[0]);
    else
        store_product(layer, index, sum);
}

static int32_t option(const struct layer *layer, int field)
{
    return (int32_t)operator_option(layer->op, field, 4, 1);
}

/* In the options, the dilations follow the activation. */
static void slide(const struct layer *layer, int activation_field)
{
    const struct tensor *in = &layer->in[0], *out = &layer->out;
    bool pools = layer->code == AVERAGE_POOL_2D;
    struct window window = {.height = pools ? option(layer, 4) : layer->in[1].height,
                            .width = pools ? option(layer, 3) : layer->in[1].width,
                            .stride_y = option(layer, 2),
                            .stride_x = option(layer, 1)};
    if (option(layer, activation_field + 1) != 1 || option(layer, activation_field + 2) != 1 ||
        out->count != out->height * out->width * out->channels ||
        (layer->code == CONV_2D && layer->in[1].channels != in->channels))
        fail("no kernel takes dilations, batches or groups");
    window.pad_y = padding(in->height, out->height, window.height, window.stride_y);
    window.pad_x = padding(in->width, out->width, window.width, window.stride_x);
    for (int32_t index = 0; index < out->count; index++)
        slide_to(layer, &window, index);
}

static void connect_fully(const struct layer *layer)
{
    int32_t depth = layer->in[1].channels, units = layer->out.channels;
    for (int32_t index = 0; index < layer->out.count; index++) {
        int32_t sum = 0;
        for (int32_t i = 0; i < depth; i++)
            sum += value_at(&layer->in[0], index / units * depth + i) *
                   value_at(&layer->in[1], index % units * depth + i);
        store_product(layer, index, sum);
    }
}

static void add(const struct layer *layer)
{
    if (layer->in[0].count != layer->out.count || layer->in[1].count != layer->out.count)
        fail("no kernel broadcasts");
    for (int32_t i = 0; i < layer->out.count; i++)
        store(layer, i, real_at(&layer->in[0], i) + real_at(&layer->in[1], i));
}

/* For x <= 0: a short series for x / 256, squared eight times. */
static float exponential(float x)
{
    float part = x < -64 ? -0.25F : x / 256, power = 1 + part + part * part / 2;
    for (int i = 0; i < 8; i++)
        power *= power;
    return power;
}

static void softmax(const struct layer *layer)
{
    static const uint32_t FLOAT_ONE = 0x3f800000;
    const struct tensor *in = &layer->in[0];
    float largest = real_at(in, 0), sum = 0;
    if (operator_option(layer->op, 0, 4, 0) != FLOAT_ONE || in->count != in->channels)
        fail("the softmax takes one row, and a beta of 1");
    for (int32_t i = 1; i < in->count; i++)
        largest = real_at(in, i) > largest ? real_at(in, i) : largest;
    for (int32_t i = 0; i < in->count; i++)
        sum += exponential(real_at(in, i) - largest);
    for (int32_t i = 0; i < in->count; i++)
        store(layer, i, exponential(real_at(in, i) - largest) / sum);
}

void run_operator(long op, const int8_t *const inputs[MAX_INPUTS], int8_t *output)
{
    int32_t code = operator_code(op);
    int field = code == CONV_2D             ? 3
                : code == DEPTHWISE_CONV_2D ? 4
                : code == AVERAGE_POOL_2D   ? 5
                                            : 0;
    struct layer layer = {.op = op, .code = code, .out = operator_output(op), .result = output};
    for (uint32_t i = 0; i < MAX_INPUTS; i++) {
        layer.in[i] = operator_input(op, i);
        layer.in[i].data = inputs[i] ? inputs[i] : layer.in[i].data;
    }
    layer.activation =
        code == SOFTMAX ? NO_ACTIVATION : operator_option(op, field, 1, NO_ACTIVATION);
    if (code == CONV_2D || code == DEPTHWISE_CONV_2D || code == AVERAGE_POOL_2D)
        slide(&layer, field);
    else if (code == FULLY_CONNECTED)
        connect_fully(&layer);
    else if (code == ADD)
        add(&layer);
    else if (code == SOFTMAX)
        softmax(&layer);
    else
        fail("an operator has no kernel");
    if (layer.activation != NO_ACTIVATION && layer.activation != RELU && layer.activation != RELU6)
        fail("an activation has no kernel");
}
