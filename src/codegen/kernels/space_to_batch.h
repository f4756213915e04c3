/* Distributes an image's pixels over batches, by their position in a block. */
#ifndef SNUG_KERNELS_SPACE_TO_BATCH_H
#define SNUG_KERNELS_SPACE_TO_BATCH_H

#include "batch_blocks.h"

struct space_to_batch {
    struct batch_blocks blocks;
    uint8_t padding;
};

KERNEL void space_to_batch(const struct space_to_batch *p, struct rows input, struct rows output,
                           int32_t first, int32_t end)
{
    const struct batch_blocks *b = &p->blocks;
    const ptrdiff_t pixel = b->pixel_bytes;
    for (int32_t row = first; row < end; row++) {
        int32_t batch = row / b->blocks_down, position = batch / b->images;
        int32_t y = row % b->blocks_down * b->block_height + position / b->block_width - b->top;
        int32_t x = position % b->block_width - b->left;
        const char *from =
            y >= 0 && y < b->height ? row_of(input, batch % b->images * b->height + y) : NULL;
        char *to = row_of(output, row);
        for (int32_t i = 0; i < b->blocks_across; i++, x += b->block_width, to += pixel) {
            if (from && x >= 0 && x < b->width)
                memmove(to, from + x * pixel, (size_t)pixel);
            else
                memset(to, p->padding, (size_t)pixel);
        }
    }
}

#endif
