/* Resizes an image by repeating or dropping pixels. */
#ifndef SNUG_KERNELS_RESIZE_NEAREST_H
#define SNUG_KERNELS_RESIZE_NEAREST_H

#include "resize_grid.h"

struct resize_nearest {
    struct resize_grid grid;
    int32_t pixel_bytes;
};

KERNEL void resize_nearest(const struct resize_nearest *p, struct rows input, struct rows output,
                           int32_t first, int32_t end)
{
    const ptrdiff_t pixel = p->pixel_bytes;
    for (int32_t row = first; row < end; row++) {
        const char *from = row_of(input, resize_source_row(&p->grid, row));
        char *to = row_of(output, row);
        for (int32_t x = 0; x < p->grid.width; x++, to += pixel)
            memmove(to, from + p->grid.columns[x] * pixel, (size_t)pixel);
    }
}

#endif
