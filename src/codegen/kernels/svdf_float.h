/* An SVDF layer for floats. It reads all of an input row before it writes. */
#ifndef SNUG_KERNELS_SVDF_FLOAT_H
#define SNUG_KERNELS_SVDF_FLOAT_H

#include "recurrent_dots.h"
#include "svdf_shape.h"

struct svdf_float {
    struct svdf_shape shape;
    const float *feature_weights, *time_weights;
    const float *biases; /* Or NULL. */
    float low, high;
};

KERNEL void svdf_float(const struct svdf_float *p, struct rows input, struct rows states,
                       struct rows output, int32_t first, int32_t end)
{
    int32_t depth = p->shape.depth, memory = p->shape.memory, span = p->shape.rank * memory;
    int32_t filters = p->shape.units * p->shape.rank;
    for (int32_t row = first; row < end; row++) {
        const float *from = row_of(input, row);
        float *state = row_of(states, row), *to = row_of(output, row);
        svdf_shift_state(&p->shape, state, sizeof *state);
        for (ptrdiff_t filter = 0; filter < filters; filter++)
            state[(filter + 1) * memory - 1] =
                recurrent_dot_float(p->feature_weights + filter * depth, from, depth);
        for (ptrdiff_t unit = 0; unit < p->shape.units; unit++) {
            float sum =
                (p->biases ? p->biases[unit] : 0) +
                recurrent_dot_float(p->time_weights + unit * span, state + unit * span, span);
            to[unit] = sum < p->low ? p->low : sum > p->high ? p->high : sum;
        }
    }
}

#endif
