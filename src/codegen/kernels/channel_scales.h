/* Requantises a layer's accumulators, with one scale or one for each channel. */
#ifndef SNUG_KERNELS_CHANNEL_SCALES_H
#define SNUG_KERNELS_CHANNEL_SCALES_H

#include "rescale.h"

struct channel_scales {
    const int32_t *multipliers;
    const int8_t *shifts;
    int32_t step; /* 0 if one scale serves all channels. */
    int32_t zero_point, low, high;
};

/* Sums are unsigned so that they may wrap. */
HELPER int32_t scale_channel(const struct channel_scales *scales, int32_t channel, uint32_t sum)
{
    int32_t at = channel * scales->step, zero = scales->zero_point;
    int32_t scaled = rescale((int32_t)sum, scales->multipliers[at], scales->shifts[at]);
    return clamp(scaled, scales->low - zero, scales->high - zero) + zero;
}

/* For sums of up to 48 bits, TFLite cuts the multiplier to 16 and rounds only once. The shift is
 * below 8, and the zero point is 0. */
HELPER int32_t scale_wide_channel(const struct channel_scales *scales, int32_t channel,
                                  uint64_t sum)
{
    int32_t at = channel * scales->step, shift = 15 - scales->shifts[at];
    int32_t multiplier = min32(((scales->multipliers[at] >> 15) + 1) >> 1, INT16_MAX);
    uint64_t product = sum * (uint64_t)multiplier + ((uint64_t)1 << (shift - 1));
    return clamp((int32_t)((int64_t)product >> shift), scales->low, scales->high);
}

#endif
