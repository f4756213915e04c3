/* A 1x1 convolution fused with the depthwise one after it, a group of channels at a time. Of the
 * wide tensor between them, only a ring buffer of one group's rows exists. It does not outlast a
 * call, so rows that two calls need are computed twice. */
#ifndef SNUG_KERNELS_GROUPED_PAIR_INT8_H
#define SNUG_KERNELS_GROUPED_PAIR_INT8_H

#include "channel_filters.h"
#include "packed_weights.h"

struct grouped_pair_int8 {
    struct packed_weights filter;
    struct channel_filters filters; /* Their rows are not dilated. */
    int32_t group;                  /* A multiple of eight channels. */
};

KERNEL void grouped_pair_int8(const struct grouped_pair_int8 *p, struct rows input,
                              struct rows rings, struct rows output, int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->filters.window;
    struct product_range range = {p->filter.blocks, 0, w->x.inputs, p->filter.depth};
    int32_t offsets[MAX_FILTER_ROWS];
    int8_t *ring = row_of(rings, first);
    struct filter_lines lines = {0, 0, 0, 0, ring, offsets};
    for (; lines.channel < w->output_channels; lines.channel += p->group) {
        lines.channels = range.channels = min32(p->group, w->output_channels - lines.channel);
        range.block = p->filter.blocks +
                      (ptrdiff_t)(lines.channel / PACKED_LANES) * block_bytes(p->filter.depth);
        for (int32_t row = first, made = 0; row < end; row++) {
            struct tap_span ys = tap_rows_at(&w->y, row);
            lines.first_tap = ys.tap * w->x.taps, lines.count = ys.count;
            for (int32_t i = 0, from = ys.input; i < ys.count; i++, from++) {
                offsets[i] = from % w->y.taps * w->x.inputs * p->group;
                if (from >= made)
                    multiply_packed(&p->filter, &range, row_of(input, from), ring + offsets[i]);
            }
            made = max32(made, ys.input + ys.count);
            filter_row(&p->filters, &lines, row_of(output, row));
        }
    }
}

#endif
