/* Dense layers and 1x1 convolutions, which read each vector where it lies. */
#ifndef SNUG_KERNELS_POINTWISE_INT8_H
#define SNUG_KERNELS_POINTWISE_INT8_H

#include "packed_weights.h"
#include "sliding_window.h"

struct pointwise_int8 {
    struct sliding_axis y;
    int32_t channels, columns, step; /* The last is in bytes, from one vector to the next. */
    struct packed_weights filter;
};

KERNEL void pointwise_int8(const struct pointwise_int8 *p, struct rows input, struct rows output,
                           int32_t first, int32_t end)
{
    const struct product_range range = {p->filter.blocks, p->channels, p->columns, p->step};
    for (int32_t row = first; row < end; row++) {
        int32_t from = p->y.stride == 1 ? row : tap_rows_at(&p->y, row).input;
        multiply_packed(&p->filter, &range, row_of(input, from), row_of(output, row));
    }
}

#endif
