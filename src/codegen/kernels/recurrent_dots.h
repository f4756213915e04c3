/* Dot products for the layers that keep state. */
#ifndef SNUG_KERNELS_RECURRENT_DOTS_H
#define SNUG_KERNELS_RECURRENT_DOTS_H

#include "rows.h"

/* The start may be any number, so the total wraps. The products alone must fit. */
HELPER int32_t recurrent_dot_int8(int32_t start, const int8_t *weights, const int8_t *x,
                                  int32_t count)
{
    int32_t sum = 0;
    for (int32_t i = 0; i < count; i++)
        sum += weights[i] * x[i];
    return (int32_t)((uint32_t)start + (uint32_t)sum);
}

HELPER float recurrent_dot_float(const float *weights, const float *x, int32_t count)
{
    float sum = 0;
    for (int32_t i = 0; i < count; i++)
        sum += weights[i] * x[i];
    return sum;
}

#endif
