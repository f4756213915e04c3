/* The logarithm of a softmax of int8. The output has a scale of 1/16, and 127 stands for 0. */
#ifndef SNUG_KERNELS_LOG_SOFTMAX_INT8_H
#define SNUG_KERNELS_LOG_SOFTMAX_INT8_H

#include "softmax_sum.h"

struct log_softmax_int8 {
    int32_t length, depth;       /* Of a row, and of each vector in it. */
    struct scale scale, inverse; /* From the input's units to Q5.26, and back. */
    struct softmax_exps exps;
};

/* From Q12.19, at least 1, to Q5.26. The argument is split into a power of the root of 2 and a
 * rest r near c = 2^(-1/4), for which a rational function stands in for ln(r / c). */
HELPER int32_t log_softmax_logarithm(int32_t x)
{
    const int32_t ln_2 = 1488522236, root_half = 1518500250, c = 1805811301;
    int32_t zeros = leading_zeros((uint32_t)x);
    int32_t room = leading_zeros((uint32_t)multiply_fractions(x, root_half)) - 1;
    int32_t lowered = multiply_fractions(saturating_shift_left(x, zeros - 1), root_half);
    int32_t r = min32(saturating_shift_left(lowered, 1), saturating_shift_left(x, room));
    int32_t quarters = max32(4 * (12 - zeros) + 1, 4 * (12 - room) - 1);

    int32_t mean = (int32_t)(((int64_t)r + c + 1) >> 1);
    int32_t q = 2 * (r - c), square = multiply_fractions(q, q);
    /* The coefficients are 11 / 240c, 2c - 1/c, 1 / 20c and 1 / 4c. */
    int32_t above =
        multiply_fractions(q, r) + multiply_fractions(multiply_fractions(q, square), 117049297);
    int32_t below =
        multiply_fractions(mean, 1057819769 + q + multiply_fractions(square, 127690142)) +
        multiply_fractions(q, 638450708);
    int32_t rest = multiply_fractions(shift_and_round(above, 6), reciprocal_of_one_plus(below));
    return 2 * (multiply_fractions(quarters * (1 << 23), ln_2) + rest);
}

KERNEL void log_softmax_int8(const struct log_softmax_int8 *p, struct rows input,
                             struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        for (int32_t at = 0; at < p->length; at += p->depth) {
            const int8_t *x = (const int8_t *)row_of(input, row) + at;
            int8_t *y = (int8_t *)row_of(output, row) + at;
            int32_t largest = softmax_max(x, p->depth);
            uint32_t sum = softmax_sum(p->exps, x, p->depth, largest);
            uint32_t logarithm =
                (uint32_t)log_softmax_logarithm(sum > INT32_MAX ? INT32_MAX : (int32_t)sum);
            /* From this difference down, the result would not fit Q5.26. */
            int32_t cutoff =
                max32(-p->exps.count, rescale((int32_t)(logarithm + 0x80000000U),
                                              p->inverse.multiplier, p->inverse.shift));
            for (int32_t i = 0; i < p->depth; i++) {
                int32_t difference = x[i] - largest, result = INT8_MIN;
                if (difference > cutoff) {
                    uint32_t exponent =
                        (uint32_t)rescale(difference, p->scale.multiplier, p->scale.shift);
                    result = shift_and_round((int32_t)(exponent - logarithm), 22) + INT8_MAX;
                }
                y[i] = (int8_t)clamp(result, INT8_MIN, INT8_MAX);
            }
        }
    }
}

#endif
