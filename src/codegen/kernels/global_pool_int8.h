/* The sum, mean or maximum of each channel over a whole image. It takes a row at a time, so the
 * image need never be in memory at once. [first, end) counts the input's rows, which must come in
 * order. The last one writes the output. */
#ifndef SNUG_KERNELS_GLOBAL_POOL_INT8_H
#define SNUG_KERNELS_GLOBAL_POOL_INT8_H

#include "four_channels.h"
#include "rescale.h"

struct global_pool_int8 {
    int32_t rows, columns, channels;
    int32_t is_max;
    int32_t divisor; /* A pool divides. With 0, the sum is rescaled instead. */
    uint32_t bias;
    struct scale scale;
    int32_t zero_point, low, high;
};

KERNEL void global_pool_int8(const struct global_pool_int8 *p, struct rows input,
                             struct rows scratch, struct rows output, int32_t first, int32_t end)
{
    const int32_t channels = p->channels, length = p->columns * channels;
    const int32_t fours = p->is_max ? 0 : channels & ~3;
    uint32_t *sums = scratch.at;
    int8_t *y = output.at;
    for (int32_t c = 0; first == 0 && c < p->channels; c++)
        sums[c] = p->bias;
    for (int32_t row = first; row < end; row++) {
        const int8_t *x = row_of(input, row);
        for (int32_t c = 0; c < fours; c += 4)
            add_four_channels((int32_t *)sums + c, x + c, p->columns, channels);
        for (int32_t c = fours; c < channels; c++) {
            int32_t sum = 0, largest = (int32_t)sums[c];
            if (p->is_max)
                for (ptrdiff_t at = c; at < length; at += channels)
                    largest = max32(largest, x[at]);
            else
                for (ptrdiff_t at = c; at < length; at += channels)
                    sum += x[at];
            sums[c] = (uint32_t)largest + (uint32_t)sum;
        }
    }
    for (int32_t c = 0; end == p->rows && c < p->channels; c++) {
        int32_t sum = (int32_t)sums[c], n = p->divisor;
        int32_t value = n ? mean_of(sum, n) : rescale(sum, p->scale.multiplier, p->scale.shift);
        y[c] =
            (int8_t)(clamp(value, p->low - p->zero_point, p->high - p->zero_point) + p->zero_point);
    }
}

#endif
