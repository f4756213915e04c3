/* The geometry of sliding windows, and how far their outputs may overlap their inputs.
 *
 * The kernels store each channel as soon as it is made. Keeping a pixel in scratch would shorten
 * the safe distance by less than that pixel's size, so it would never save bytes. */
#include "codegen/lower/layers.h"

enum {
    MAX_WINDOW_SIZE = 1 << 24 /* So the kernels' positions fit 32 bits. */
};

static snug_status read_axis(struct lowering *it, struct sliding_axis *axis, int32_t dilation,
                             bool is_transposed, int32_t before, int32_t after)
{
    int32_t valid = snug_setting(it, "valid"), stride = axis->stride;
    int64_t reach = ((int64_t)axis->taps - 1) * dilation + 1;
    REQUIRE(it, valid == 0 || valid == 1, "its padding is neither SAME nor VALID");
    REQUIRE(it,
            axis->taps > 0 && stride > 0 && dilation > 0 &&
                MAX(reach, MAX(stride, dilation)) <= MAX_WINDOW_SIZE,
            "its window's size, stride or dilation is out of range");
    axis->input_step = dilation;
    axis->tap_step = is_transposed ? -stride : 1;
    if (snug_setting(it, "explicit")) {
        REQUIRE(it,
                before >= -MAX_WINDOW_SIZE && before <= MAX_WINDOW_SIZE &&
                    (int64_t)(is_transposed ? axis->inputs : axis->outputs) * stride <=
                        MAX_VALUE_BYTES,
                "its padding or its stride is out of range");
        axis->padding = before;
        return SNUG_OK;
    }
    /* A transposed convolution has the padding of the convolution that it reverses. */
    int64_t side = is_transposed ? axis->outputs : axis->inputs + before + after;
    int64_t places = MAX(side + stride - (valid ? reach : 1), 0) / stride;
    REQUIRE(it, is_transposed || places == axis->outputs,
            "its window has %" PRId64 " places along an axis where its output has %" PRId32, places,
            axis->outputs);
    axis->padding = before + (int32_t)(MAX((places - 1) * stride + reach - side, 0) / 2);
    return SNUG_OK;
}

static int32_t dilation_of(const struct lowering *it, const char *name)
{
    return (int32_t)setting_among(it->operation->settings, it->operation->setting_count, name, 1);
}

snug_status snug_read_window(struct lowering *it, const struct value *input, int32_t height,
                             int32_t width, bool is_transposed, struct sliding_window *window)
{
    const struct value *output = output_at(it, 0);
    REQUIRE(it,
            input->rank == 4 && output->rank == 4 && input->elements && output->elements &&
                input->shape[0] == output->shape[0],
            "its input and output must be images of 4 axes, not empty, with one batch size");
    *window = (struct sliding_window){.y = {.inputs = input->shape[1],
                                            .outputs = output->shape[1],
                                            .taps = height,
                                            .stride = snug_setting(it, "stride_h")},
                                      .x = {.inputs = input->shape[2],
                                            .outputs = output->shape[2],
                                            .taps = width,
                                            .stride = snug_setting(it, "stride_w")},
                                      .input_channels = input->shape[3],
                                      .output_channels = output->shape[3]};
    TRY(read_axis(it, &window->y, dilation_of(it, "dilation_h"), is_transposed,
                  snug_setting(it, "before_h"), snug_setting(it, "after_h")));
    TRY(read_axis(it, &window->x, dilation_of(it, "dilation_w"), is_transposed,
                  snug_setting(it, "before_w"), snug_setting(it, "after_w")));
    /* For a sequence the axes are swapped, which moves no byte, so that each time step is a row. */
    if (snug_axes_in_row(input) == 1 && snug_axes_in_row(output) == 1 && height == 1) {
        struct sliding_axis across = window->y;
        window->y = window->x, window->x = across;
    }
    return SNUG_OK;
}

struct axis_tally snug_tally_axis(const struct sliding_axis *axis)
{
    struct axis_tally tally = {0};
    for (int32_t output = 0; output < axis->outputs; output++) {
        int32_t count = tap_span_at(axis, output).count;
        tally.taps += count;
        tally.unpadded += count == axis->taps;
    }
    return tally;
}

double snug_taps_read(const struct sliding_window *window)
{
    return snug_tally_axis(&window->y).taps * snug_tally_axis(&window->x).taps;
}

snug_status snug_set_axis(struct lowering *it, const char *path, struct sliding_axis *field,
                          const struct sliding_axis *axis)
{
    SET_IN(it, path, field->inputs, axis->inputs);
    SET_IN(it, path, field->outputs, axis->outputs);
    SET_IN(it, path, field->taps, axis->taps);
    SET_IN(it, path, field->stride, axis->stride);
    SET_IN(it, path, field->padding, axis->padding);
    SET_IN(it, path, field->input_step, axis->input_step);
    SET_IN(it, path, field->tap_step, axis->tap_step);
    return SNUG_OK;
}

snug_status snug_set_window(struct lowering *it, const char *path, struct sliding_window *field,
                            const struct sliding_window *window)
{
    const char *own = snug_format(it->pool, "%swindow.", path);
    const char *y = snug_format(it->pool, "%swindow.y.", path);
    const char *x = snug_format(it->pool, "%swindow.x.", path);
    NEED(own && y && x);
    TRY(snug_set_axis(it, y, &field->y, &window->y));
    TRY(snug_set_axis(it, x, &field->x, &window->x));
    SET_IN(it, own, field->input_channels, window->input_channels);
    SET_IN(it, own, field->output_channels, window->output_channels);
    return SNUG_OK;
}

static struct row_span rows_in_window(const void *axis, int32_t row)
{
    struct tap_span span = tap_rows_at(axis, row);
    int32_t step = ((const struct sliding_axis *)axis)->input_step;
    return (struct row_span){span.input,
                             span.input + (span.count ? (span.count - 1) * step + 1 : 0)};
}

snug_status snug_pass_image(struct lowering *it, const struct value *input,
                            const struct sliding_window *window)
{
    return snug_pass_through(it, input, window->x.inputs * window->input_channels * input->width,
                             rows_in_window, &window->y);
}

/* One axis's part of the safe distance: how far the output gets ahead of the first input read. */
static int64_t axis_distance(const struct sliding_axis *axis, int64_t output_step,
                             int64_t input_step)
{
    int64_t distance = INT32_MIN;
    for (int32_t output = 0; output < axis->outputs; output++) {
        struct tap_span span = tap_span_at(axis, output);
        if (span.count)
            distance = MAX(distance, output * output_step - span.input * input_step);
    }
    return distance;
}

/* As in ops/overlap.h, the safe distance is the sum of each loop's part. */
snug_status snug_allow_window_overlap(struct lowering *it, size_t input,
                                      const struct sliding_window *window, int32_t channel_distance)
{
    const struct value *output = output_at(it, 0);
    int64_t output_row = (int64_t)window->x.outputs * window->output_channels,
            input_row = (int64_t)window->x.inputs * window->input_channels,
            output_image = output_row * window->y.outputs,
            input_image = input_row * window->y.inputs;
    int64_t distance = (output->elements / output_image - 1) * MAX(output_image - input_image, 0) +
                       axis_distance(&window->y, output_row, input_row) +
                       axis_distance(&window->x, window->output_channels, window->input_channels);
    return snug_allow_trail(it, input, (distance + channel_distance) * output->width);
}

/* A group's inputs are last read once all but its last `lanes` or fewer outputs are stored. */
snug_status snug_allow_layer_overlap(struct lowering *it, const struct weighted_layer *layer,
                                     int32_t lanes)
{
    int32_t inputs = layer->filter.group_inputs, outputs = layer->filter.group_outputs;
    int32_t groups = layer->window.output_channels / outputs;
    return snug_allow_window_overlap(it, layer->input_index, &layer->window,
                                     (groups - 1) * MAX(outputs - inputs, 0) +
                                         (outputs - 1) / lanes * lanes);
}
