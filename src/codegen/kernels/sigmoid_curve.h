/* The logistic function and tanh in 16 bits, interpolated in one table of 256 entries.
 * Entry i is tanh(i / 48). Arguments are in units of 1 / (3 * 4096), and results of 2^-15. */
#ifndef SNUG_KERNELS_SIGMOID_CURVE_H
#define SNUG_KERNELS_SIGMOID_CURVE_H

#include "rows.h"

/* Turns a 16-bit number into an argument. */
struct sigmoid_scale {
    int32_t multiplier, shift;
};

HELPER int32_t sigmoid_argument(int32_t x, struct sigmoid_scale scale)
{
    return (x * scale.multiplier + (int32_t)((1U << scale.shift) >> 1)) >> scale.shift;
}

/* The result has `bits` more bits than the table. Past the table's end it is `top`. */
HELPER int32_t interpolate_curve(const int16_t *curve, int32_t x, int32_t bits, int32_t top)
{
    int32_t size = x < 0 ? -x : x, entry = size >> bits;
    int32_t y = entry >= 255 ? top << bits
                             : (curve[entry] << bits) +
                                   (size - (entry << bits)) * (curve[entry + 1] - curve[entry]);
    return x < 0 ? -y - 1 : y; /* The 1 makes halves round away from the middle. */
}

HELPER int32_t logistic_by_curve(const int16_t *curve, int32_t x)
{
    return (interpolate_curve(curve, x, 9, 32766) + (1 << 24) + 512) >> 10;
}

HELPER int32_t tanh_by_curve(const int16_t *curve, int32_t x)
{
    return (interpolate_curve(curve, x, 8, 32767) + 128) >> 8;
}

#endif
