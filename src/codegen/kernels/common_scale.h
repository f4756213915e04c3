/* Brings an operand to a finer scale that it shares with the other, to add or compare them. */
#ifndef SNUG_KERNELS_COMMON_SCALE_H
#define SNUG_KERNELS_COMMON_SCALE_H

#include "quantised_range.h"

struct common_scale {
    int32_t zero_point, gain; /* The gain is a power of two. */
    struct scale scale;
};

HELPER int32_t on_common_scale(int32_t x, struct common_scale common)
{
    return apply_scale((x - common.zero_point) * common.gain, common.scale);
}

#endif
