/* Dot products for the layers that keep state. */
#ifndef SNUG_KERNELS_RECURRENT_DOTS_H
#define SNUG_KERNELS_RECURRENT_DOTS_H

#include "simd.h"

/* The start may be any number, so the total wraps. The products alone must fit. */
HELPER int32_t recurrent_dot_int8(int32_t start, const int8_t *weights, const int8_t *x,
                                  int32_t count)
{
    int32_t sum = 0;
#if defined(WITH_HELIUM)
    const int32_t done = count, whole = count & -16;
    for (int32_t i = 0; i < whole; i += 16)
        sum = vmladavaq_s8(sum, vldrbq_s8(weights + i), vldrbq_s8(x + i));
    if (whole < count) {
        const mve_pred16_t rest = vctp8q((uint32_t)(count - whole));
        sum = vmladavaq_s8(sum, vldrbq_z_s8(weights + whole, rest), vldrbq_z_s8(x + whole, rest));
    }
#elif defined(WITH_DSP)
    const int32_t done = count & -8;
    for (int32_t i = 0; i < done; i += 8) {
        int32_t a = word_at(weights + i), b = word_at(x + i);
        sum = __smlad(odd_bytes(a), odd_bytes(b), __smlad(__sxtb16(a), __sxtb16(b), sum));
        a = word_at(weights + i + 4), b = word_at(x + i + 4);
        sum = __smlad(odd_bytes(a), odd_bytes(b), __smlad(__sxtb16(a), __sxtb16(b), sum));
    }
#else
    const int32_t done = count & -4;
    for (int32_t i = 0; i < done; i += 4)
        sum += weights[i] * x[i] + weights[i + 1] * x[i + 1] + weights[i + 2] * x[i + 2] +
               weights[i + 3] * x[i + 3];
#endif
    for (int32_t i = done; i < count; i++)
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
