/* Brings each group of elements to a mean of 0 and a variance of 1. A row is a group. */
#ifndef SNUG_KERNELS_NORMALISE_FLOAT_H
#define SNUG_KERNELS_NORMALISE_FLOAT_H

#include <math.h>

#include "rows.h"

struct normalise_float {
    int32_t groups, count;
    int32_t group_step, step; /* In elements. */
    float epsilon;
};

/* `moments` may be absent. It receives the means, and then the variances. */
KERNEL void normalise_float(const struct normalise_float *p, struct rows input, struct rows output,
                            struct rows moments, int32_t first, int32_t end)
{
    const ptrdiff_t step = p->step, span = step * p->count;
    for (ptrdiff_t group = first; group < end; group++) {
        const float *x = (const float *)input.at + group * p->group_step;
        float *y = (float *)output.at + group * p->group_step, *saved = moments.at;
        float mean = 0, variance = 0;
        for (ptrdiff_t i = 0; i < span; i += step)
            mean += x[i];
        mean /= (float)p->count;
        for (ptrdiff_t i = 0; i < span; i += step)
            variance += (x[i] - mean) * (x[i] - mean);
        variance /= (float)p->count;
        const float gain = 1 / sqrtf(variance + p->epsilon);
        for (ptrdiff_t i = 0; i < span; i += step)
            y[i] = (x[i] - mean) * gain;
        if (saved)
            saved[group] = mean, saved[p->groups + group] = variance;
    }
}

#endif
