/* Copies a tensor and overwrites a slice of it, at a position known only at run time. */
#ifndef SNUG_KERNELS_UPDATE_SLICE_H
#define SNUG_KERNELS_UPDATE_SLICE_H

#include "clamped_index.h"

/* A row is the last axis. */
struct update_slice {
    const int32_t *shape, *patch_shape;
    int32_t rank, width, index_width;
};

KERNEL void update_slice(const struct update_slice *p, struct rows input, struct rows patch,
                         struct rows indices, struct rows output, int32_t first, int32_t end)
{
    const int32_t last = p->rank - 1;
    const size_t width = (size_t)p->width;
    int32_t starts[8] = {0};
    for (int32_t axis = 0; axis <= last; axis++)
        starts[axis] =
            clamped_index(indices.at, p->index_width, axis, p->shape[axis] - p->patch_shape[axis]);
    for (int32_t row = first; row < end; row++) {
        const char *from = row_of(input, row);
        char *to = row_of(output, row);
        int32_t axis = last - 1, source = 0, step = 1;
        if (to != from)
            memmove(to, from, (size_t)p->shape[last] * width);
        for (int32_t rest = row; axis >= 0; rest /= p->shape[axis--]) {
            int32_t index = rest % p->shape[axis] - starts[axis];
            if (index < 0 || index >= p->patch_shape[axis])
                break;
            source += index * step;
            step *= p->patch_shape[axis];
        }
        if (axis < 0)
            memcpy(to + (size_t)starts[last] * width, row_of(patch, source),
                   (size_t)p->patch_shape[last] * width);
    }
}

#endif
