/* Interleaves batches into an image. */
#ifndef SNUG_KERNELS_BATCH_TO_SPACE_H
#define SNUG_KERNELS_BATCH_TO_SPACE_H

#include "batch_blocks.h"

struct batch_to_space {
    struct batch_blocks blocks;
};

KERNEL void batch_to_space(const struct batch_to_space *p, struct rows input, struct rows output,
                           int32_t first, int32_t end)
{
    const struct batch_blocks *b = &p->blocks;
    const ptrdiff_t pixel = b->pixel_bytes;
    for (int32_t row = first; row < end; row++) {
        int32_t image = row / b->height, y = row % b->height + b->top;
        char *to = row_of(output, row);
        for (int32_t x = b->left; x < b->left + b->width; x++, to += pixel) {
            int32_t position = y % b->block_height * b->block_width + x % b->block_width;
            const char *from = row_of(input, (position * b->images + image) * b->blocks_down +
                                                 y / b->block_height);
            memmove(to, from + x / b->block_width * pixel, (size_t)pixel);
        }
    }
}

#endif
