/* Resizes an image by blending four pixels, in fixed point. */
#ifndef SNUG_KERNELS_RESIZE_BILINEAR_INT8_H
#define SNUG_KERNELS_RESIZE_BILINEAR_INT8_H

#include "resize_grid.h"

struct resize_bilinear_int8 {
    struct resize_grid grid;
    /* The weight of the next row or column, in 1024ths. If it is 0, that one is not read. */
    const int16_t *down, *across;
};

KERNEL void resize_bilinear_int8(const struct resize_bilinear_int8 *p, struct rows input,
                                 struct rows output, int32_t first, int32_t end)
{
    const ptrdiff_t channels = p->grid.channels;
    for (int32_t row = first; row < end; row++) {
        int32_t source = resize_source_row(&p->grid, row), down = p->down[row % p->grid.height];
        const int8_t *upper = row_of(input, source), *lower = row_of(input, source + (down != 0));
        int8_t *to = row_of(output, row);
        for (int32_t x = 0; x < p->grid.width; x++) {
            int32_t across = p->across[x];
            ptrdiff_t left = p->grid.columns[x] * channels, next = across ? channels : 0;
            for (ptrdiff_t i = left; i < left + channels; i++) {
                int32_t top = upper[i] * (1024 - across) + upper[i + next] * across;
                int32_t bottom = lower[i] * (1024 - across) + lower[i + next] * across;
                int32_t sum = top * (1024 - down) + bottom * down;
                *to++ = (int8_t)((sum + (sum > 0 ? 1 << 19 : -(1 << 19))) / (1 << 20));
            }
        }
    }
}

#endif
