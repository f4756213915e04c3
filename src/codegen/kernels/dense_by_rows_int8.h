/* A dense layer over a flattened image, which it takes a row at a time. [first, end) counts the
 * input's rows, which must come in order. The packed constants are in another order than usual: all
 * biases, then the weights for each row, and then the scales. */
#ifndef SNUG_KERNELS_DENSE_BY_ROWS_INT8_H
#define SNUG_KERNELS_DENSE_BY_ROWS_INT8_H

#include "packed_weights.h"

struct dense_by_rows_int8 {
    int32_t rows, units;
    struct packed_weights filter;
};

KERNEL void dense_by_rows_int8(const struct dense_by_rows_int8 *p, struct rows input,
                               struct rows scratch, struct rows output, int32_t first, int32_t end)
{
    const ptrdiff_t room = round_up_4(p->filter.depth), places = round_up_4(p->units);
    const int8_t *at = p->filter.blocks + places * (4 + first * room);
    int32_t *sums = scratch.at;
    for (ptrdiff_t unit = 0; first == 0 && unit < places; unit++)
        sums[unit] = constant_at(p->filter.blocks + 4 * unit);
    for (int32_t row = first; row < end; row++) {
        const int8_t *x = row_of(input, row);
        for (int32_t unit = 0; unit < places; unit += PACKED_LANES, at += PACKED_LANES * room)
            add_block(at, x, p->filter.depth, sums + unit);
    }
    for (ptrdiff_t unit = 0; end == p->rows && unit < p->units; unit++) {
        const int8_t *scales = at + unit / PACKED_LANES * PACKED_SCALES;
        ((int8_t *)output.at)[unit] =
            narrow_any(&p->filter.narrowing, sums[unit], constant_at(scales + 4 * (unit % 4)),
                       scales[16 + unit % 4]);
    }
}

#endif
