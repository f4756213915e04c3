/* Softmax from int8 to int8 or int16. */
#ifndef SNUG_KERNELS_SOFTMAX_INT8_H
#define SNUG_KERNELS_SOFTMAX_INT8_H

#include "softmax_sum.h"

struct softmax_int8 {
    int32_t length, depth; /* Of a row, and of each vector in it. */
    int32_t bits;          /* Of an output. */
    struct softmax_exps exps;
};

KERNEL void softmax_int8(const struct softmax_int8 *p, struct rows input, struct rows output,
                         int32_t first, int32_t end)
{
    int32_t half = 1 << (p->bits - 1);
    for (int32_t row = first; row < end; row++) {
        const int8_t *x = row_of(input, row);
        void *y = row_of(output, row);
        for (int32_t at = 0; at < p->length; at += p->depth) {
            int32_t largest = softmax_max(x + at, p->depth);
            uint32_t sum = softmax_sum(p->exps, x + at, p->depth, largest);
            int32_t zeros = leading_zeros(sum), shift = 12 - zeros + 31 - p->bits;
            /* After a longer shift, every probability would round to 0. */
            int32_t inverse =
                shift > 31 ? 0 : reciprocal_of_one_plus((int32_t)((sum << zeros) & INT32_MAX));
            shift = min32(shift, 31);
            for (int32_t i = at; i < at + p->depth; i++) {
                int32_t probability =
                    multiply_fractions(inverse, softmax_exp(p->exps, largest - x[i]));
                probability = min32(shift_and_round(probability, shift) - half, half - 1);
                if (p->bits == 8)
                    ((int8_t *)y)[i] = (int8_t)probability;
                else
                    ((int16_t *)y)[i] = (int16_t)probability;
            }
        }
    }
}

#endif
