/* The sum, mean or maximum of each channel over a whole image. [first, end) counts the input's
 * rows, which must come in order. The output holds the partial results. */
#ifndef SNUG_KERNELS_GLOBAL_POOL_FLOAT_H
#define SNUG_KERNELS_GLOBAL_POOL_FLOAT_H

#include "rows.h"

struct global_pool_float {
    int32_t rows, columns, channels, is_max;
    float start, divisor, low, high;
};

KERNEL void global_pool_float(const struct global_pool_float *p, struct rows input,
                              struct rows output, int32_t first, int32_t end)
{
    const int32_t channels = p->channels, length = p->columns * channels;
    float *totals = output.at;
    for (int32_t row = first; row < end; row++) {
        const float *x = row_of(input, row);
        for (int32_t c = 0; c < channels; c++) {
            float total = row ? totals[c] : p->start;
            for (ptrdiff_t at = c; at < length; at += channels)
                total = !p->is_max ? total + x[at] : x[at] > total ? x[at] : total;
            totals[c] = total;
        }
    }
    for (int32_t c = 0; end == p->rows && c < channels; c++) {
        float result = totals[c] / p->divisor;
        totals[c] = result < p->low ? p->low : result > p->high ? p->high : result;
    }
}

#endif
