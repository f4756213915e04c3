/* Resizes an image by blending four pixels. */
#ifndef SNUG_KERNELS_RESIZE_BILINEAR_FLOAT_H
#define SNUG_KERNELS_RESIZE_BILINEAR_FLOAT_H

#include "resize_grid.h"

struct resize_bilinear_float {
    struct resize_grid grid;
    /* The weight of the next row or column. If it is 0, that one is not read. */
    const float *down, *across;
};

KERNEL void resize_bilinear_float(const struct resize_bilinear_float *p, struct rows input,
                                  struct rows output, int32_t first, int32_t end)
{
    const ptrdiff_t channels = p->grid.channels;
    for (int32_t row = first; row < end; row++) {
        int32_t source = resize_source_row(&p->grid, row);
        float down = p->down[row % p->grid.height];
        const float *upper = row_of(input, source), *lower = row_of(input, source + (down > 0));
        float *to = row_of(output, row);
        for (int32_t x = 0; x < p->grid.width; x++) {
            float across = p->across[x];
            ptrdiff_t left = p->grid.columns[x] * channels, next = across > 0 ? channels : 0;
            for (ptrdiff_t i = left; i < left + channels; i++) {
                float top = upper[i] * (1 - across) + upper[i + next] * across;
                float bottom = lower[i] * (1 - across) + lower[i + next] * across;
                *to++ = top * (1 - down) + bottom * down;
            }
        }
    }
}

#endif
