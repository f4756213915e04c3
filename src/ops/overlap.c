#include "ops/overlap.h"

#include "base/arith.h"

#define NOTHING_READ INT64_MIN

int64_t snug_loop_gain(struct loop loop)
{
    return MAX(0, (loop.turns - 1) * (loop.output_step - loop.input_step));
}

uint64_t snug_nest_distance(struct loop_nest nest)
{
    int64_t distance = nest.written - nest.first_read;
    for (size_t i = 0; i < nest.depth; i++)
        distance += snug_loop_gain(nest.loops[i]);
    return (uint64_t)MAX(distance, 0);
}

int64_t snug_channel_gain(const struct sliding *sliding, int64_t groups)
{
    int64_t outputs = sliding->output_channels / groups, inputs = sliding->input_channels / groups;
    return outputs - 1 + snug_loop_gain((struct loop){groups, outputs, inputs});
}

/* The first tap that lies in the input. Dilation can make all of them miss it. */
static int64_t first_read(const struct window_axis *window, int64_t output)
{
    int64_t origin = output * window->stride - window->padding;
    int64_t skipped = origin < 0 ? (window->dilation - 1 - origin) / window->dilation : 0;
    int64_t input = origin + skipped * window->dilation;
    return skipped < window->taps && input < window->inputs ? input : NOTHING_READ;
}

static int64_t gain_at(const struct window_axis *window, int64_t output, int64_t output_step,
                       int64_t input_step)
{
    int64_t input = first_read(window, output);
    return input == NOTHING_READ ? input : output * output_step - input * input_step;
}

/* Between the two paddings the gain is linear, so only the ends of that stretch count. */
static int64_t window_gain(const struct window_axis *window, int64_t output_step,
                           int64_t input_step)
{
    int64_t last =
        MIN(window->outputs - 1, (window->inputs - 1 + window->padding) / window->stride);
    int64_t unpadded = (window->padding + window->stride - 1) / window->stride;
    int64_t most = gain_at(window, last, output_step, input_step);
    for (int64_t output = MIN(unpadded, last); output >= 0; output--) {
        int64_t gain = gain_at(window, output, output_step, input_step);
        most = MAX(most, gain);
    }
    return most;
}

uint64_t snug_sliding_distance(const struct sliding *sliding, int64_t channel_gain)
{
    int64_t output_row = sliding->columns.outputs * sliding->output_channels,
            input_row = sliding->columns.inputs * sliding->input_channels;
    int64_t rows = window_gain(&sliding->rows, output_row, input_row),
            columns =
                window_gain(&sliding->columns, sliding->output_channels, sliding->input_channels),
            batches =
                snug_loop_gain((struct loop){sliding->batches, sliding->rows.outputs * output_row,
                                             sliding->rows.inputs * input_row});
    if (rows == NOTHING_READ || columns == NOTHING_READ)
        return 0;
    return (uint64_t)(MAX(batches + rows + columns + channel_gain, 0) * sliding->element_bytes);
}
