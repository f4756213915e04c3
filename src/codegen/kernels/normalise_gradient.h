/* The gradient of a normalisation's input, from its output and its variances. */
#ifndef SNUG_KERNELS_NORMALISE_GRADIENT_H
#define SNUG_KERNELS_NORMALISE_GRADIENT_H

#include "normalise_float.h"

struct normalise_gradient {
    struct normalise_float forward;
};

KERNEL void normalise_gradient(const struct normalise_gradient *p, struct rows gradient,
                               struct rows normalised, struct rows moments, struct rows output,
                               int32_t first, int32_t end)
{
    const struct normalise_float *f = &p->forward;
    const ptrdiff_t step = f->step, span = step * f->count;
    for (ptrdiff_t group = first; group < end; group++) {
        const float *g = (const float *)gradient.at + group * f->group_step;
        const float *y = (const float *)normalised.at + group * f->group_step;
        const float gain = 1 / sqrtf(((const float *)moments.at)[f->groups + group] + f->epsilon);
        float *to = (float *)output.at + group * f->group_step, mean = 0, along = 0;
        for (ptrdiff_t i = 0; i < span; i += step)
            mean += g[i], along += g[i] * y[i];
        mean /= (float)f->count, along /= (float)f->count;
        for (ptrdiff_t i = 0; i < span; i += step)
            to[i] = (g[i] - mean - y[i] * along) * gain;
    }
}

#endif
