/* Divides int8 tensors, with broadcasting. */
#ifndef SNUG_KERNELS_DIVIDE_INT8_H
#define SNUG_KERNELS_DIVIDE_INT8_H

#include "broadcasting.h"
#include "quantised_range.h"

struct divide_int8 {
    struct broadcasting shape;
    int32_t left_zero, right_zero;
    const int32_t *reciprocals; /* Of 128 / 128 to 255 / 128, with 31 bits after the point. */
    struct scale scale;
    struct quantised_range range;
};

/* Both are within -255 to 255. Division by zero saturates. */
HELPER int32_t quotient_int8(const struct divide_int8 *p, int32_t x, int32_t divisor)
{
    int32_t shift = p->scale.shift - 7;
    if (divisor < 0)
        x = -x, divisor = -divisor;
    if (!x || !divisor)
        return x * 256;
    for (; divisor < 128; divisor *= 2)
        shift++;
    for (x *= 1 << 23, shift -= 23; x >= -(1 << 30) && x < 1 << 30; x *= 2)
        shift--;
    x = multiply_fractions(x, p->reciprocals[divisor - 128]);
    if (shift > 0)
        return x < 0 ? -256 : 256;
    return shift < -31 ? 0 : rescale(x, p->scale.multiplier, shift);
}

KERNEL void divide_int8(const struct divide_int8 *p, struct rows left, struct rows right,
                        struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const int8_t *a = broadcast_row(&p->shape, 0, left, row);
        const int8_t *b = broadcast_row(&p->shape, 1, right, row);
        int8_t *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k) {
            int32_t x = quotient_int8(p, a[i] - p->left_zero, b[j] - p->right_zero);
            to[k] = (int8_t)into_quantised_range(x, p->range);
        }
    }
}

#endif
