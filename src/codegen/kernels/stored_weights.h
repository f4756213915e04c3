/* Weights that live in the state: their initial values, and access in the model's element order. */
#ifndef SNUG_KERNELS_STORED_WEIGHTS_H
#define SNUG_KERNELS_STORED_WEIGHTS_H

#include "random_numbers.h"

struct stored_floats {
    const char *name;
    size_t offset;
    int32_t count;
    const float *initial; /* If NULL, each is drawn from `centre` plus or minus `range`. */
    float centre, range;
    int32_t loop_count, loops[8][2]; /* Count and step of each, innermost first. */
};

HELPER float *stored_at(const struct stored_floats *weight, const void *state, int32_t index)
{
    float *at = (float *)(void *)((char *)state + weight->offset);
    for (int32_t i = 0; i < weight->loop_count; index /= weight->loops[i++][0])
        at += (ptrdiff_t)(index % weight->loops[i][0]) * weight->loops[i][1];
    return at;
}

HELPER void reset_stored(const struct stored_floats *weight, void *state, uint32_t number)
{
    for (int32_t i = 0; i < weight->count; i++)
        *stored_at(weight, state, i) =
            weight->initial ? weight->initial[i]
                            : weight->centre +
                                  weight->range * (2 * uniform_at(hash32(number), (uint32_t)i) - 1);
}

#endif
