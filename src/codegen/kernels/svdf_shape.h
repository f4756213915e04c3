/* What the SVDF kernels share. A row is one member of the batch. Its state holds each filter's
 * latest `memory` results, oldest first, and `rank` filters add up to one unit. */
#ifndef SNUG_KERNELS_SVDF_SHAPE_H
#define SNUG_KERNELS_SVDF_SHAPE_H

#include "rows.h"

struct svdf_shape {
    int32_t depth, units, rank, memory;
};

/* Each filter's oldest result lands in the place for the newest of the filter before. */
HELPER void svdf_forget_oldest(const struct svdf_shape *shape, void *state, size_t width)
{
    int32_t count = shape->units * shape->rank * shape->memory;
    memmove(state, (char *)state + width, (size_t)(count - 1) * width);
}

#endif
