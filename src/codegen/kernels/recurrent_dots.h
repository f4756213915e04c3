/* Dot products for LSTM and SVDF. */
#ifndef SNUG_KERNELS_RECURRENT_DOTS_H
#define SNUG_KERNELS_RECURRENT_DOTS_H

#include "packed_weights.h"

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

HELPER int32_t recurrent_dot_int16(int32_t start, const int16_t *weights, const int16_t *x,
                                   int32_t count)
{
    int32_t sum = start;
#if defined(WITH_HELIUM)
    const int32_t done = count & -8;
    for (int32_t i = 0; i < done; i += 8)
        sum = vmladavaq_s16(sum, vldrhq_s16(weights + i), vldrhq_s16(x + i));
#elif defined(WITH_DSP)
    const int32_t done = count & -4;
    for (int32_t i = 0; i < done; i += 4)
        sum = __smlad(word_at(weights + i + 2), word_at(x + i + 2),
                      __smlad(word_at(weights + i), word_at(x + i), sum));
#else
    const int32_t done = 0;
#endif
    for (int32_t i = done; i < count; i++)
        sum = plus_product(sum, weights[i], x[i]);
    return sum;
}

/* Four rows of a matrix at once. The blocks are those of packed weights, without their scales. */
HELPER void four_recurrent_dots(const int8_t *blocks, ptrdiff_t block, const int8_t *x,
                                int32_t depth, int32_t *sums)
{
    const int8_t *at = blocks + block * (block_bytes(depth) - PACKED_SCALES);
    struct four_sums s = biases_at(at);
    sums[0] = s.a, sums[1] = s.b, sums[2] = s.c, sums[3] = s.d;
    add_block(at + PACKED_BIASES, x, depth, sums);
}

/* add_block() may read past a short vector, so that is copied into `room`. */
HELPER const int8_t *padded_vector(const int8_t *x, int32_t depth, int8_t (*room)[16])
{
    if (depth % 4 == 0 || depth > 16)
        return x;
    memset(*room, 0, sizeof *room);
    return memcpy(*room, x, (size_t)depth);
}

HELPER float recurrent_dot_float(const float *weights, const float *x, int32_t count)
{
    float sum = 0;
    for (int32_t i = 0; i < count; i++)
        sum += weights[i] * x[i];
    return sum;
}

#endif
