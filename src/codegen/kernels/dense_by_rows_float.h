/* A dense layer over a flattened image, which it takes a row at a time. [first, end) counts the
 * input's rows, which must come in order. The output holds the partial sums. */
#ifndef SNUG_KERNELS_DENSE_BY_ROWS_FLOAT_H
#define SNUG_KERNELS_DENSE_BY_ROWS_FLOAT_H

#include "rows.h"

struct dense_by_rows_float {
    int32_t rows, length, units;
    float low, high;
};

KERNEL void dense_by_rows_float(const struct dense_by_rows_float *p, struct rows input,
                                struct rows weights, struct rows biases, struct rows output,
                                int32_t first, int32_t end)
{
    const ptrdiff_t length = p->length;
    const float *bias = biases.at;
    float *sums = output.at;
    for (int32_t row = first; row < end; row++) {
        const float *x = row_of(input, row);
        for (ptrdiff_t unit = 0; unit < p->units; unit++) {
            const float *w = (const float *)weights.at + (unit * p->rows + row) * length;
            float sum = row ? sums[unit] : 0;
            for (ptrdiff_t i = 0; i < length; i++)
                sum += x[i] * w[i];
            sums[unit] = sum;
        }
    }
    for (int32_t unit = 0; end == p->rows && unit < p->units; unit++) {
        float sum = sums[unit] + (bias ? bias[unit] : 0);
        sums[unit] = sum < p->low ? p->low : sum > p->high ? p->high : sum;
    }
}

#endif
