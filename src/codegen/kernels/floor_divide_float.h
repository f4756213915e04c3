/* Division of floats that rounds down, or its remainder. */
#ifndef SNUG_KERNELS_FLOOR_DIVIDE_FLOAT_H
#define SNUG_KERNELS_FLOOR_DIVIDE_FLOAT_H

#include <math.h>

#include "broadcasting.h"

struct floor_divide_float {
    struct broadcasting shape;
    int32_t gives_remainder;
};

/* It has the divisor's sign. */
HELPER float floored_remainder(float x, float divisor)
{
    float rest = fmodf(x, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

KERNEL void floor_divide_float(const struct floor_divide_float *p, struct rows left,
                               struct rows right, struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const float *a = broadcast_row(&p->shape, 0, left, row);
        const float *b = broadcast_row(&p->shape, 1, right, row);
        float *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            /* In single precision, 1 / 0.1F would round up to 10 before the floor. */
            to[k] = p->gives_remainder ? floored_remainder(a[i], b[j])
                                       : (float)floor((double)a[i] / (double)b[j]);
        }
    }
}

#endif
