/* The logistic function or tanh for int16. */
#ifndef SNUG_KERNELS_SQUASH_INT16_H
#define SNUG_KERNELS_SQUASH_INT16_H

#include "squash_curve.h"

struct squash_int16 {
    int32_t length, is_tanh;
    struct squash_scale scale;
    const int16_t *curve;
};

KERNEL void squash_int16(const struct squash_int16 *p, struct rows input, struct rows output,
                         int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const int16_t *from = row_of(input, row);
        int16_t *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++) {
            int32_t x = squash_argument(from[i], p->scale);
            to[i] =
                (int16_t)(p->is_tanh ? tanh_by_curve(p->curve, x) : logistic_by_curve(p->curve, x));
        }
    }
}

#endif
