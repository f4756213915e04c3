/* Updates a running statistic of batch normalisation from the latest batch's. */
#ifndef SNUG_KERNELS_RUNNING_MEAN_H
#define SNUG_KERNELS_RUNNING_MEAN_H

#include "rows.h"

struct running_mean {
    float momentum;
};

KERNEL void running_mean(const struct running_mean *p, struct rows latest, struct rows running,
                         int32_t first, int32_t end)
{
    const float *x = latest.at;
    float *mean = running.at;
    for (int32_t i = first; i < end; i++)
        mean[i] = p->momentum * mean[i] + (1 - p->momentum) * x[i];
}

#endif
