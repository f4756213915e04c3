/* Where a resized image's pixels come from. */
#ifndef SNUG_KERNELS_RESIZE_GRID_H
#define SNUG_KERNELS_RESIZE_GRID_H

#include "rows.h"

struct resize_grid {
    /* The source of each output row and column. Of two that are blended, it is the first. */
    const int16_t *rows, *columns;
    int32_t input_height, height, width, channels;
};

HELPER int32_t resize_source_row(const struct resize_grid *grid, int32_t row)
{
    return row / grid->height * grid->input_height + grid->rows[row % grid->height];
}

#endif
