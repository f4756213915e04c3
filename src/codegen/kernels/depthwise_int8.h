/* Depthwise convolutions of int8, with a depth multiplier of 1. */
#ifndef SNUG_KERNELS_DEPTHWISE_INT8_H
#define SNUG_KERNELS_DEPTHWISE_INT8_H

#include "channel_filters.h"

struct depthwise_int8 {
    struct channel_filters filters;
};

/* Only a filter of more than MAX_FILTER_ROWS rows has scratch. */
KERNEL void depthwise_int8(const struct depthwise_int8 *p, struct rows input, struct rows scratch,
                           struct rows output, int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->filters.window;
    int32_t offsets[MAX_FILTER_ROWS];
    struct filter_lines lines = {
        0, w->output_channels, 0,
        0, input.at,           w->y.taps > MAX_FILTER_ROWS ? row_of(scratch, first) : offsets};
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        lines.first_tap = ys.tap * w->x.taps, lines.count = ys.count;
        for (int32_t i = 0; i < ys.count; i++)
            lines.offsets[i] = offset_of(input, ys.input + i * w->y.input_step);
        filter_row(&p->filters, &lines, row_of(output, row));
    }
}

#endif
