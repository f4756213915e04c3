/* The logistic function or tanh for int16. */
#ifndef SNUG_KERNELS_SIGMOID_INT16_H
#define SNUG_KERNELS_SIGMOID_INT16_H

#include "sigmoid_curve.h"

struct sigmoid_int16 {
    int32_t length, is_tanh;
    struct sigmoid_scale scale;
    const int16_t *curve;
};

KERNEL void sigmoid_int16(const struct sigmoid_int16 *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const int16_t *from = row_of(input, row);
        int16_t *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++) {
            int32_t x = sigmoid_argument(from[i], p->scale);
            to[i] =
                (int16_t)(p->is_tanh ? tanh_by_curve(p->curve, x) : logistic_by_curve(p->curve, x));
        }
    }
}

#endif
