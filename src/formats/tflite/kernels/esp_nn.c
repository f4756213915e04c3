/* Where ESP-NN, as esp-tflite-micro calls it, differs from the reference kernels. */
#include "formats/tflite/kernels/kernels.h"

enum {
    VECTOR = 16,
    TWO_VECTORS = 2 * VECTOR,
    HALF_VECTOR = 8,
    S3_SLACK = 64, /* Bytes that a convolution adds, to align its parts. */
    P4_SLACK = 32,
    S3_MAX_PADDED = 40 * 1024, /* A depthwise layer with a larger copy works in strips. */
    S3_MAX_WIDENED = 48 * 1024,
    P4_CACHE = 32 * 1024
};

/* A layer's sizes. The library holds each in 16 bits. */
struct sizes {
    struct window_axis x, y;
    int64_t in, out; /* Channels. */
    int64_t pixels, taps;
    bool is_padded, is_pointwise;
};

bool snug_esp_nn_runs(const struct call *call)
{
    if (!(call->variant & ANY_ESP_NN) || input_of(call, 0)->type != TYPE_INT8 ||
        output_of(call, 0)->type != TYPE_INT8)
        return false;
    switch (call->op->code) {
    case OP_ADD:
    case OP_AVERAGE_POOL_2D:
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
    case OP_MAX_POOL_2D:
    case OP_MUL:
    case OP_SOFTMAX:
        return true;
    default:
        return false;
    }
}

static int64_t padded_to(int64_t count, int64_t unit)
{
    return (count + unit - 1) / unit * unit;
}

/* How far the library assumes that the last window extends past the input. */
static int64_t overhang(const struct window_axis *axis)
{
    return axis->outputs * axis->stride + axis->taps - 1 - axis->inputs;
}

static int64_t with_padding(const struct window_axis *axis)
{
    return axis->inputs + 2 * axis->padding;
}

/* The filter with its channels in half vectors, eight widened pixels, and the input if its channels
 * need padding too. */
static int64_t pointwise_bytes(const struct sizes *s)
{
    int64_t channels = padded_to(s->in, HALF_VECTOR);
    return channels * (s->out + (s->pixels < 8 ? 0 : 16) + (channels == s->in ? 0 : s->pixels));
}

static int64_t s3_convolution(const struct sizes *s)
{
    int64_t row = s->x.taps * s->in, window = s->taps * s->in;
    if (s->is_pointwise)
        return pointwise_bytes(s);
    if (row < VECTOR && window >= VECTOR) /* One window at a time is gathered. */
        return WORD * s->out + TWO_VECTORS + (s->out + 1) * padded_to(window, VECTOR);
    int64_t right = MAX(overhang(&s->x), 0), below = MAX(overhang(&s->y), 0);
    int64_t copied_pixels = (s->is_padded ? with_padding(&s->x) * with_padding(&s->y) : 0) +
                            (right || below ? (s->x.inputs + right) * (s->y.inputs + below) : 0);
    int64_t per_filter = s->taps * padded_to(s->in, VECTOR) + s->y.taps * padded_to(row, VECTOR);
    return copied_pixels * s->in + (per_filter + WORD) * s->out;
}

/* A window shorter than a vector: the input is copied, in strips if it exceeds the cache. */
static int64_t p4_short_window(const struct sizes *s)
{
    int64_t filters = s->taps * VECTOR * s->out, row = with_padding(&s->x) * VECTOR;
    int64_t whole = with_padding(&s->x) * with_padding(&s->y) * s->in;
    if (!s->is_padded)
        return filters + s->pixels * VECTOR;
    if (whole + WORD * s->out <= P4_CACHE)
        return filters + whole;
    int64_t spare = P4_CACHE - WORD * s->out - filters - s->y.taps * row;
    int64_t more_rows = MIN(MAX(spare, 0) / (s->y.stride * row), s->y.outputs - 1);
    return filters + (more_rows * s->y.stride + s->y.taps + 2 * s->y.padding) * row;
}

static int64_t p4_convolution(const struct sizes *s)
{
    int64_t sums = WORD * s->out;
    if (s->is_pointwise)
        return s->in < VECTOR ? sums + VECTOR * (s->out + 2) : pointwise_bytes(s);
    if (!s->is_padded && s->x.taps * s->in >= VECTOR)
        return sums + s->taps * padded_to(s->in, VECTOR) * s->out;
    return sums + (s->taps * s->in >= VECTOR ? s->taps * s->in : p4_short_window(s));
}

/* Stays in 8 bits, so it copies only an input that needs a border or more channels. */
static int64_t s3_depthwise_3x3(const struct sizes *s)
{
    int64_t channels = padded_to(s->in, VECTOR);
    if (channels != s->in) {
        int64_t width = with_padding(&s->x) + MAX(overhang(&s->x), 0),
                height = with_padding(&s->y) + MAX(overhang(&s->y), 0);
        return channels * (s->taps + width * height + s->x.outputs * s->y.outputs) + S3_SLACK;
    }
    int64_t width = s->is_padded ? with_padding(&s->x) : s->x.inputs + overhang(&s->x),
            height = s->is_padded ? with_padding(&s->y) : s->y.inputs + overhang(&s->y);
    int64_t rows = width == s->x.inputs && height == s->y.inputs ? 0
                   : width * height * channels > S3_MAX_PADDED   ? s->y.taps
                                                                 : height;
    return channels * (s->taps + width * rows) + VECTOR;
}

/* The other routines widen the filter and the input to 16 bits. */
static int64_t s3_depthwise(const struct sizes *s)
{
    int64_t widened = 2 * (s->taps * s->out + s->pixels * s->in);
    int64_t channels = padded_to(s->in, HALF_VECTOR);
    bool is_3x3 = s->x.taps == 3 && s->y.taps == 3;
    if (s->in != s->out || s->in <= 3)
        return TWO_VECTORS + (s->out / s->in % 4 ? 0 : widened);
    if (channels != s->in) /* Then the output, bias, shifts and multipliers are copied too. */
        return padded_to(channels * (2 * (s->taps + s->pixels) + s->x.outputs * s->y.outputs),
                         VECTOR) +
               channels * 3 * WORD + VECTOR;
    if (is_3x3 && channels > HALF_VECTOR)
        return s3_depthwise_3x3(s);
    if (!is_3x3 && widened > S3_MAX_WIDENED)
        widened = 2 * channels * (s->taps + s->x.inputs * s->y.taps);
    return widened + TWO_VECTORS;
}

static uint64_t layer_bytes(const struct call *call)
{
    struct layer layer;
    if (call->variant == ESP_NN_GENERIC || !snug_tflite_layer(call, &layer))
        return 0;
    struct sizes s = {.x = layer.sliding.columns,
                      .y = layer.sliding.rows,
                      .in = layer.sliding.input_channels,
                      .out = layer.sliding.output_channels};
    /* Past its 16 bits the library cannot run the layer, and the products could overflow. */
    if (MAX(MAX(s.x.inputs, s.y.inputs), MAX(s.x.stride, s.y.stride)) > UINT16_MAX ||
        MAX(s.in, s.out) > UINT16_MAX || !input_of(call, 1)->bytes ||
        input_of(call, 1)->bytes > INT32_MAX)
        return 0;
    s.pixels = s.x.inputs * s.y.inputs;
    s.taps = s.x.taps * s.y.taps;
    s.is_padded = s.x.padding || s.y.padding;
    s.is_pointwise = s.taps == 1 && s.x.stride == 1 && s.y.stride == 1;
    if (call->op->code == OP_DEPTHWISE_CONV_2D)
        return call->variant == ESP_NN_S3 ? (uint64_t)s3_depthwise(&s) : 0;
    return (uint64_t)(call->variant == ESP_NN_S3 ? s3_convolution(&s) + S3_SLACK
                                                 : p4_convolution(&s) + P4_SLACK);
}

void snug_esp_nn_scratch(const struct call *call, struct requests *requests)
{
    const struct lite_tensor *input = input_of(call, 0);
    int64_t last = (int64_t)input->rank - 1;
    if (call->op->code == OP_CONV_2D || call->op->code == OP_DEPTHWISE_CONV_2D)
        requests->bytes[1] = layer_bytes(call); /* After that for unpacked weights. */
    if (call->op->code == OP_SOFTMAX) {
        /* It sizes its row of exponentials by axis 1, and fills it along the last axis. */
        requests->bytes[0] = times(WORD, 1, dimension_of(input, MIN(last, 1)));
        requests->written = times(WORD, 1, dimension_of(input, last));
    }
}
