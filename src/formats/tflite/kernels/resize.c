/* Resizing goes pixel by pixel. Which input a pixel reads depends on rounding, so the arithmetic
 * here has the kernels' precision. */
#include "formats/tflite/kernels/kernels.h"

enum {
    NEAREST_ALIGNS_CORNERS = 0,
    BILINEAR_ALIGNS_CORNERS = 2,
    FIXED_ONE = 1 << 10,
    LONGEST_SIDE = 1 << 14
};

struct scaling {
    bool is_nearest, is_fixed_point, aligns_corners, has_half_pixels;
};

static int64_t first_read(struct scaling scaling, int64_t inputs, int64_t outputs, int64_t output)
{
    int64_t ends = scaling.aligns_corners && outputs > 1, from = inputs - ends, to = outputs - ends;
    float scale = (float)from / (float)to, half = scaling.has_half_pixels ? 0.5F : 0;
    float centre = (float)output + half, position = centre * scale;
    if (scaling.is_nearest)
        return (int64_t)((double)position + (scaling.aligns_corners ? 0.5 : 0));
    if (scaling.is_fixed_point) {
        int64_t step = (FIXED_ONE * from + to / 2) / to;
        return (output * step + (scaling.has_half_pixels ? step / 2 - FIXED_ONE / 2 : 0)) /
               FIXED_ONE;
    }
    /* The target may fuse the product with the difference. */
    float fused = (float)((double)centre * scale - half);
    return (int64_t)MIN(position - half, fused);
}

static int64_t gain_of(const struct call *call, struct scaling scaling, int64_t axis)
{
    const struct lite_tensor *input = input_of(call, 0), *output = output_of(call, 0);
    int64_t inputs = input->shape[axis], outputs = output->shape[axis], most = INT64_MIN;
    int64_t input_step = snug_tflite_extent(input, axis + 1, 4),
            output_step = snug_tflite_extent(output, axis + 1, 4);
    for (int64_t i = 0; i < outputs; i++) {
        int64_t read = first_read(scaling, inputs, outputs, i);
        most = MAX(most, i * output_step - MIN(read, inputs - 1) * input_step);
    }
    return most;
}

void snug_tflite_resize(const struct call *call, struct overlap_fact *facts)
{
    const struct lite_tensor *input = input_of(call, 0), *output = output_of(call, 0);
    int64_t size[2];
    if (!is_plain(input) || input->type != output->type || input->rank != 4 || output->rank != 4 ||
        input->shape[0] != output->shape[0] || input->shape[3] != output->shape[3] ||
        input_of(call, 1)->type != TYPE_INT32 || !snug_tflite_constants(call, 1, 2, size))
        return;
    for (size_t axis = 1; axis <= 2; axis++)
        if (size[axis - 1] != output->shape[axis] ||
            MAX(input->shape[axis], output->shape[axis]) > LONGEST_SIDE)
            return;
    bool is_nearest = call->op->code == OP_RESIZE_NEAREST_NEIGHBOR;
    uint32_t options = is_nearest ? NEAREST_ALIGNS_CORNERS : BILINEAR_ALIGNS_CORNERS;
    struct scaling scaling = {is_nearest, input->type != TYPE_FLOAT32, byte_option(call, options),
                              byte_option(call, options + 1)};
    struct loop batches = {input->shape[0], snug_tflite_extent(output, 1, 4),
                           snug_tflite_extent(input, 1, 4)};
    int64_t copied = is_nearest ? input->shape[3] : 0; /* A pixel is one memcpy. */
    int64_t gain = gain_of(call, scaling, 1) + gain_of(call, scaling, 2) + copied;
    facts->distance =
        snug_nest_distance((struct loop_nest){gain, 0, &batches, 1}) * width_of(input);
}
