/* The inputs of a self-test follow from a seed, so they take no flash. */
#ifndef SNUG_KERNELS_KNOWN_INPUTS_H
#define SNUG_KERNELS_KNOWN_INPUTS_H

#include <math.h>

#include "rows.h"

/* From -32768 to 32767: noise on a slow ramp, since pooling would average plain noise away. */
HELPER int32_t known_value(uint32_t seed, int32_t index, int32_t count)
{
    uint32_t noise = ((uint32_t)index + seed * 7919U) * 2654435761U;
    noise = (noise ^ noise >> 15) * 2246822519U;
    uint32_t ramp = (uint32_t)((int64_t)index * 32768 / count) + seed * 12000U;
    return (int32_t)((noise >> 17) + ramp % 32768U) - 32768;
}

struct known_tensor {
    char kind; /* 'f' for floats, 'q' for quantised numbers; else flags or indices, which are 0
                  or 1. */
    int32_t width, count;
    uint32_t seed;
};

/* Generates part of a tensor. It has the signature of a function that feeds rows. */
HELPER int read_known_levels(void *tensor, size_t offset, size_t bytes, void *at)
{
    const struct known_tensor *it = tensor;
    int32_t width = it->width, first = (int32_t)offset / width;
    char kind = it->kind;
    memset(at, 0, bytes);
    for (int32_t i = 0; i < (int32_t)bytes / width; i++) {
        int32_t value = known_value(it->seed, first + i, it->count);
        if (kind == 'f')
            ((float *)at)[i] = (float)value / 32768;
        else if (width == 1)
            ((int8_t *)at)[i] = (int8_t)(kind == 'q' ? value / 256 : value > 0);
        else if (width == 2)
            ((int16_t *)at)[i] = (int16_t)(kind == 'q' ? value : value > 0);
        else
            ((int32_t *)at)[(ptrdiff_t)i * (width / 4)] = value > 0;
    }
    return 0;
}

/* Within a thousandth of the largest, since libraries and processors round differently. */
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
