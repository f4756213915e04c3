/* As total_int8.h. The output holds the totals meanwhile. */
#ifndef SNUG_KERNELS_TOTAL_FLOAT_H
#define SNUG_KERNELS_TOTAL_FLOAT_H

#include "rows.h"

struct total_float {
    int32_t rows, columns, channels, is_max;
    float start, divisor, low, high;
};

KERNEL void total_float(const struct total_float *p, struct rows input, struct rows output,
                        int32_t first, int32_t end)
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
