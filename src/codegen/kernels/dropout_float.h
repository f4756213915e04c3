/* Dropout. The mask is never stored: the backward pass calls this kernel too, and gets the same
 * random numbers. */
#ifndef SNUG_KERNELS_DROPOUT_FLOAT_H
#define SNUG_KERNELS_DROPOUT_FLOAT_H

#include "progress.h"
#include "random_numbers.h"

struct dropout_float {
    uint32_t seed, count;
    float rate, gain;
};

KERNEL void dropout_float(const struct dropout_float *p, struct rows input, struct rows progress,
                          struct rows output, int32_t first, int32_t end)
{
    const struct training_progress *now = progress.at;
    const uint32_t seed = hash32(hash32(p->seed) + now->steps),
                   before = (uint32_t)now->part * p->count;
    const float *x = input.at;
    float *y = output.at;
    for (int32_t i = first; i < end; i++)
        y[i] = uniform_at(seed, before + (uint32_t)i) < p->rate ? 0 : x[i] * p->gain;
}

#endif
