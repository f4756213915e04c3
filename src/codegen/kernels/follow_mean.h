/* Moves a running mean towards the latest batch's. */
#ifndef SNUG_KERNELS_FOLLOW_MEAN_H
#define SNUG_KERNELS_FOLLOW_MEAN_H

#include "rows.h"

struct follow_mean {
    float momentum;
};

KERNEL void follow_mean(const struct follow_mean *p, struct rows latest, struct rows running,
                        int32_t first, int32_t end)
{
    const float *x = latest.at;
    float *mean = running.at;
    for (int32_t i = first; i < end; i++)
        mean[i] = p->momentum * mean[i] + (1 - p->momentum) * x[i];
}

#endif
