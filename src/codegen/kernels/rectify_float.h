/* ReLU and its relatives: a slope below zero, and then a clamp. */
#ifndef SNUG_KERNELS_RECTIFY_FLOAT_H
#define SNUG_KERNELS_RECTIFY_FLOAT_H

#include "rows.h"

struct rectify_float {
    int32_t length;
    float slope, low, high;
};

KERNEL void rectify_float(const struct rectify_float *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    const struct rectify_float own = *p;
    for (int32_t row = first; row < end; row++) {
        const float *from = row_of(input, row);
        float *to = row_of(output, row);
        for (int32_t i = 0; i < own.length; i++) {
            float x = from[i] > 0 ? from[i] : from[i] * own.slope;
            to[i] = x < own.low ? own.low : x > own.high ? own.high : x;
        }
    }
}

#endif
