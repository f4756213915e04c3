/* Looks up slices by their indices. The input and the indices are read at random. */
#ifndef SNUG_KERNELS_GATHER_SLICES_H
#define SNUG_KERNELS_GATHER_SLICES_H

#include "clamped_index.h"

/* The input is [batches][groups][sizes...][slice], the indices are [batches][picks][depth], and
 * the output is [batches][groups][picks][slice]. A row is a slice. */
struct gather_slices {
    const int32_t *sizes;
    int32_t groups, picks, depth, index_width, slice_bytes;
    int32_t wraps; /* 1 if a negative index counts from the end. */
};

KERNEL void gather_slices(const struct gather_slices *p, struct rows input, struct rows indices,
                          struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        int32_t slice = row / p->picks, pick = slice / p->groups * p->picks + row % p->picks;
        for (int32_t i = 0; i < p->depth; i++)
            slice =
                slice * p->sizes[i] + wrapped_index(indices.at, p->index_width, pick * p->depth + i,
                                                    p->wraps * p->sizes[i], p->sizes[i] - 1);
        memcpy(row_of(output, row), (const char *)input.at + (ptrdiff_t)slice * p->slice_bytes,
               (size_t)p->slice_bytes);
    }
}

#endif
