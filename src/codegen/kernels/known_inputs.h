/* The inputs of a self-test follow from a seed, so they take no flash. */
#ifndef SNUG_KERNELS_KNOWN_INPUTS_H
#define SNUG_KERNELS_KNOWN_INPUTS_H

#include <math.h>

#include "rows.h"

/* From -32768 to 32767: noise on a slow ramp, since pooling would average plain noise away. */
HELPER int32_t known_level(uint32_t seed, int32_t index, int32_t count)
{
    uint32_t noise = ((uint32_t)index + seed * 7919U) * 2654435761U;
    noise = (noise ^ noise >> 15) * 2246822519U;
    uint32_t ramp = (uint32_t)((int64_t)index * 32768 / count) + seed * 12000U;
    return (int32_t)((noise >> 17) + ramp % 32768U) - 32768;
}

/* `kind` is 'f' for floats, 'q' for quantised numbers, and else stands for flags and indices, which
 * are 0 or 1. */
HELPER void fill_with_known_levels(void *at, char kind, int32_t width, int32_t count, uint32_t seed)
{
    memset(at, 0, (size_t)count * (size_t)width);
    for (int32_t i = 0; i < count; i++) {
        int32_t level = known_level(seed, i, count);
        if (kind == 'f')
            ((float *)at)[i] = (float)level / 32768;
        else if (width == 1)
            ((int8_t *)at)[i] = (int8_t)(kind == 'q' ? level / 256 : level > 0);
        else if (width == 2)
            ((int16_t *)at)[i] = (int16_t)(kind == 'q' ? level : level > 0);
        else
            ((int32_t *)at)[(ptrdiff_t)i * (width / 4)] = level > 0;
    }
}

/* Within a thousandth of the largest, as libraries and processors round otherwise. */
HELPER int floats_agree(const float *got, const float *expected, int32_t count)
{
    float slack = 1e-6F;
    for (int32_t i = 0; i < count; i++) {
        float share = (expected[i] < 0 ? -expected[i] : expected[i]) / 1000;
        slack = share > slack && share < 1e30F ? share : slack;
    }
    for (int32_t i = 0; i < count; i++)
        if (!(got[i] <= expected[i] + slack && got[i] >= expected[i] - slack) &&
            !(isnan(got[i]) && isnan(expected[i])))
            return 0;
    return 1;
}

#endif
