/* An image cut into blocks, with a batch for each position in a block. */
#ifndef SNUG_KERNELS_BATCH_BLOCKS_H
#define SNUG_KERNELS_BATCH_BLOCKS_H

#include "rows.h"

struct batch_blocks {
    int32_t images, height, width; /* Of the image. */
    int32_t top, left;             /* Its margins, before it is cut. */
    int32_t block_height, block_width;
    int32_t blocks_down, blocks_across, pixel_bytes;
};

#endif
