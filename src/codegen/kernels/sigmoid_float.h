/* The logistic function or tanh for floats. */
#ifndef SNUG_KERNELS_SIGMOID_FLOAT_H
#define SNUG_KERNELS_SIGMOID_FLOAT_H

#include "real_logistic.h"

struct sigmoid_float {
    int32_t length, is_tanh;
};

KERNEL void sigmoid_float(const struct sigmoid_float *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const float *from = row_of(input, row);
        float *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++)
            to[i] = p->is_tanh ? tanhf(from[i]) : real_logistic(from[i]);
    }
}

#endif
