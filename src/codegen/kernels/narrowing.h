/* Requantises a layer's 32-bit accumulators to int8. Each channel's bias, multiplier and shift are
 * stored among its weights, so that one pointer reaches them all. Those words are little-endian,
 * and no multiplier is 0. */
#ifndef SNUG_KERNELS_NARROWING_H
#define SNUG_KERNELS_NARROWING_H

#include "rescale.h"
#include "simd.h"

struct narrowing {
    int32_t zero_point, low, high;
    int32_t has_gains; /* Some shift is above 0, which the fast paths cannot do. */
};

HOT_HELPER int32_t constant_at(const int8_t *at)
{
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    typedef int32_t __attribute__((may_alias)) word;
    return *(const word *)(const void *)at;
#else
    const uint8_t *bytes = (const uint8_t *)at;
    return (int32_t)(bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
                     (uint32_t)bytes[3] << 24);
#endif
}

ROUTINE int8_t narrow_any(const struct narrowing *to, int32_t sum, int32_t multiplier,
                          int32_t shift)
{
    int32_t zero = to->zero_point;
    return (int8_t)(clamp(rescale(sum, multiplier, shift), to->low - zero, to->high - zero) + zero);
}

/* For a negative shift, (twice_rescaled() + 1) >> 1 is exactly rescale(). */
HOT_HELPER int32_t twice_rescaled(int32_t x, int32_t multiplier, int32_t shift)
{
#if defined(WITH_DSP)
    /* Doubling the multiplier overflows by 2^32. Adding x corrects that. */
    int32_t product;
    __asm__("smmlar %0, %1, %2, %1" : "=r"(product) : "r"(x), "r"((uint32_t)multiplier << 1));
#elif defined(__ARM_ARCH_ISA_THUMB) && __ARM_ARCH_ISA_THUMB == 1
    /* Thumb-1 has no 64-bit multiply, and the library's is slow. */
    uint32_t low = (uint16_t)x, below = (uint16_t)multiplier, above = (uint32_t)multiplier >> 16;
    int32_t high = x >> 16, middle = high * (int32_t)below + (int32_t)(low * below >> 16);
    uint32_t carried = low * above + (uint16_t)middle + 0x4000;
    int32_t product =
        (int32_t)(2 * (uint32_t)(high * (int32_t)above + (middle >> 16)) + (carried >> 15));
#else
    int32_t product = multiply_fractions(x, multiplier);
#endif
    return (product + (product >> 31)) >> ~shift;
}

HOT_HELPER int8_t narrow_one(const struct narrowing *to, int32_t sum, const int8_t *multiplier,
                             int32_t shift)
{
    if (shift >= 0)
        return narrow_any(to, sum, constant_at(multiplier), shift);
    int32_t twice = twice_rescaled(sum, constant_at(multiplier), shift);
    return (int8_t)clamp(twice - (twice >> 1) + to->zero_point, to->low, to->high);
}

#if defined(WITH_HELIUM)
/* No shift is above 0. */
HOT_HELPER int32x4_t rescale_lanes(int32x4_t x, const int8_t *multipliers, const int8_t *shifts)
{
    int32x4_t down = vldrbq_s32(shifts);
    x = vqrdmulhq_s32(x, vldrwq_s32((const int32_t *)(const void *)multipliers));
    return vrshlq_s32(vaddq_s32(x, vshrq_n_s32(vandq_s32(x, down), 31)), down);
}
#elif defined(WITH_DSP)
/* The same steps, for a shift below 0. The low byte of `extra` is ~shift, and `rounding` is one
 * more than twice the zero point. The result is within int8, and clip_bytes() brings it within the
 * range. */
HOT_HELPER int8_t narrow_lane(int32_t sum, int32_t multiplier, uint32_t extra, int32_t rounding)
{
    __asm__ volatile("smmlar %0, %0, %1, %0\n\t"
                     "add %0, %0, %0, asr #31\n\t"
                     "asr %0, %0, %2\n\t"
                     "qadd %0, %0, %3\n\t"
                     "ssat %0, #8, %0, asr #1"
                     : "+&r"(sum)
                     : "r"((uint32_t)multiplier << 1), "r"(extra), "r"(rounding)
                     : "cc");
    return (int8_t)sum;
}

ROUTINE void clip_bytes(const struct narrowing *range, int8_t *at, int32_t words)
{
    const int32_t low = splat_byte(range->low), high = splat_byte(range->high);
    for (; words > 0; words--, at += 4)
        put_word(at, min_bytes(max_bytes(word_at(at), low), high));
}

HOT_HELPER int is_clipped(const struct narrowing *range)
{
    return range->high - range->low < 255;
}
#endif

#endif
