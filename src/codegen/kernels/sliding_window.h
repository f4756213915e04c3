/* Which taps (filter positions) fall on which inputs, for one pixel of the output. */
#ifndef SNUG_KERNELS_SLIDING_WINDOW_H
#define SNUG_KERNELS_SLIDING_WINDOW_H

#include "rows.h"

/* From one tap that is read to the next, the input and the tap move on by their steps. In a
 * transposed convolution the taps go backwards, a stride at a time, so `tap_step` is negative. */
struct sliding_axis {
    int32_t inputs, outputs, taps, stride, padding, input_step, tap_step;
};

struct sliding_window {
    struct sliding_axis y, x;
    int32_t input_channels, output_channels;
};

/* The first input and tap, and how many there are. Padding is left out. */
struct tap_span {
    int32_t input, tap, count;
};

HELPER struct tap_span tap_span_at(const struct sliding_axis *axis, int32_t output)
{
    struct tap_span span;
    if (axis->tap_step > 0) {
        int32_t origin = output * axis->stride - axis->padding, step = axis->input_step;
        span.tap = origin < 0 ? (step - 1 - origin) / step : 0;
        span.input = origin + span.tap * step;
        span.count = min32(axis->taps - span.tap, (axis->inputs - span.input + step - 1) / step);
    } else {
        int32_t place = output + axis->padding;
        span.input = max32(place - axis->taps + axis->stride, 0) / axis->stride;
        span.tap = place - span.input * axis->stride;
        span.count = min32(place / axis->stride + 1, axis->inputs) - span.input;
    }
    if (span.count <= 0)
        span.input = span.tap = span.count = 0;
    return span;
}

/* The same, but quicker where the window has no padding. */
HOT_HELPER struct tap_span fast_span_at(const struct sliding_axis *axis, int32_t output)
{
    struct tap_span span = {0, 0, axis->taps};
    if (axis->tap_step < 0)
        return tap_span_at(axis, output);
    span.input = output * axis->stride - axis->padding;
    return span.input >= 0 && span.input + (axis->taps - 1) * axis->input_step < axis->inputs
               ? span
               : tap_span_at(axis, output);
}

/* Rows are numbered through all batches. */
HELPER struct tap_span tap_rows_at(const struct sliding_axis *axis, int32_t row)
{
    struct tap_span span = tap_span_at(axis, row % axis->outputs);
    span.input += row / axis->outputs * axis->inputs;
    return span;
}

#endif
