/* The logarithm of a softmax of floats. */
#ifndef SNUG_KERNELS_LOG_SOFTMAX_FLOAT_H
#define SNUG_KERNELS_LOG_SOFTMAX_FLOAT_H

#include <math.h>

#include "rows.h"

struct log_softmax_float {
    int32_t length, depth; /* Of a row, and of each vector in it. */
};

KERNEL void log_softmax_float(const struct log_softmax_float *p, struct rows input,
                              struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        for (int32_t at = 0; at < p->length; at += p->depth) {
            const float *x = (const float *)row_of(input, row) + at;
            float *y = (float *)row_of(output, row) + at;
            float largest = x[0], sum = 0;
            for (int32_t i = 1; i < p->depth; i++)
                largest = x[i] > largest ? x[i] : largest;
            for (int32_t i = 0; i < p->depth; i++)
                sum += expf(x[i] - largest);
            float logarithm = logf(sum);
            for (int32_t i = 0; i < p->depth; i++)
                y[i] = x[i] - largest - logarithm;
        }
    }
}

#endif
