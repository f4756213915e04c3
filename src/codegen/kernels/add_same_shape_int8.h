/* Adds two int8 tensors of one shape. The first has the larger scale, so TFLite's rescaling of it
 * is only a shift. Both shifts in the parameters are negative. */
#ifndef SNUG_KERNELS_ADD_SAME_SHAPE_INT8_H
#define SNUG_KERNELS_ADD_SAME_SHAPE_INT8_H

#include "narrowing.h"

struct add_same_shape_int8 {
    int32_t length;
    int32_t gain;                        /* Of the second input: a power of two. */
    int32_t first_offset, second_offset; /* Minus each zero point, times its gain. */
    struct scale second, sum;
    struct narrowing narrowing;
};

#define FIRST_GAIN (1 << 19)

ROUTINE void add_same_shape_row(const struct add_same_shape_int8 *p, const int8_t *a,
                                const int8_t *b, int8_t *to)
{
    const struct add_same_shape_int8 own = *p;
    const int8_t *end = to + own.length;
#if defined(WITH_HELIUM)
    for (; end - to >= 4; a += 4, b += 4, to += 4) {
        int32x4_t y = vaddq_n_s32(vmulq_n_s32(vldrbq_s32(b), own.gain), own.second_offset);
        y = vqrdmulhq_n_s32(y, own.second.multiplier);
        y = vrshlq_n_s32(vaddq_s32(y, vshrq_n_s32(y, 31)), own.second.shift);
        y = vmlaq_n_s32(vaddq_n_s32(y, own.first_offset), vldrbq_s32(a), FIRST_GAIN);
        y = vqrdmulhq_n_s32(y, own.sum.multiplier);
        y = vrshlq_n_s32(vaddq_s32(y, vshrq_n_s32(y, 31)), own.sum.shift);
        y = vmaxq_s32(vaddq_n_s32(y, own.narrowing.zero_point), vdupq_n_s32(own.narrowing.low));
        vstrbq_s32(to, vminq_s32(y, vdupq_n_s32(own.narrowing.high)));
    }
#endif
    for (; to != end; a++, b++, to++) {
        int32_t twice = twice_rescaled(*b * own.gain + own.second_offset, own.second.multiplier,
                                       own.second.shift);
        int32_t sum = *a * FIRST_GAIN + ((twice + 2 * own.first_offset + 1) >> 1);
        twice = twice_rescaled(sum, own.sum.multiplier, own.sum.shift);
        int32_t value = (twice + 2 * own.narrowing.zero_point + 1) >> 1;
#if defined(WITH_DSP)
        /* GCC's __ssat() fails under -Wconversion. */
        __asm__("ssat %0, #8, %0" : "+r"(value) : : "cc");
        *to = (int8_t)value;
#else
        *to = (int8_t)clamp(value, own.narrowing.low, own.narrowing.high);
#endif
    }
#if defined(WITH_DSP)
    if (is_clipped(&p->narrowing)) {
        to -= p->length;
        clip_bytes(&p->narrowing, to, p->length / 4);
        for (to += p->length & ~3; to != end; to++)
            *to = (int8_t)clamp(*to, p->narrowing.low, p->narrowing.high);
    }
#endif
}

KERNEL void add_same_shape_int8(const struct add_same_shape_int8 *p, struct rows larger,
                                struct rows smaller, struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++)
        add_same_shape_row(p, row_of(larger, row), row_of(smaller, row), row_of(output, row));
}

#endif
