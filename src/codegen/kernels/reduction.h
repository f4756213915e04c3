/* Finds the inputs of one output of a reduction. Each output is finished before the next is begun,
 * so no partial results need memory. */
#ifndef SNUG_KERNELS_REDUCTION_H
#define SNUG_KERNELS_REDUCTION_H

#include "rows.h"

/* A subset of a tensor's axes, innermost first. Neighbours are merged, so 8 axes make at most 4. */
struct reduction_axes {
    int32_t count, sizes[4], steps[4];
};

/* An output combines `taps` elements, `stride` apart, from each of `rows` rows. */
struct reduction {
    int32_t input_length, output_length; /* Of a row. */
    int32_t rows, taps, stride;
    struct reduction_axes kept;   /* Its steps are in elements of the input. */
    struct reduction_axes across; /* The reduced axes outside a row. Its steps are in rows. */
};

struct reduction_start {
    int32_t row, column;
};

HELPER int32_t reduction_offset(const struct reduction_axes *axes, int32_t index)
{
    int32_t offset = 0, axis = 0;
    for (; axis + 1 < axes->count; axis++) {
        offset += index % axes->sizes[axis] * axes->steps[axis];
        index /= axes->sizes[axis];
    }
    return offset + index * axes->steps[axis];
}

/* The first input of element `i` of the output's row. */
HELPER struct reduction_start reduction_start_of(const struct reduction *shape, int32_t row,
                                                 int32_t i)
{
    int32_t offset = reduction_offset(&shape->kept, row * shape->output_length + i);
    struct reduction_start start = {offset / shape->input_length, offset % shape->input_length};
    return start;
}

/* The output's taps in the `k`th of its rows. */
HELPER const void *reduction_taps(const struct reduction *shape, struct rows input,
                                  struct reduction_start start, int32_t k, int32_t width)
{
    const char *row = row_of(input, start.row + reduction_offset(&shape->across, k));
    return row + (ptrdiff_t)start.column * width;
}

#endif
