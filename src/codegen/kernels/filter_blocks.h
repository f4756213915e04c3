/* The arithmetic of depthwise filters of int8. A block of eight channels has
 *
 *     8 biases | 8 biases with the input's zero point | 8 multipliers | 8 shifts | 8 weights a tap
 *
 * In the first four parts the even channels come first, as vector products are in that order. The
 * second biases are for windows with no padding. */
#ifndef SNUG_KERNELS_FILTER_BLOCKS_H
#define SNUG_KERNELS_FILTER_BLOCKS_H

#include "narrowing.h"

#define FILTER_LANES 8
#define FILTER_FOLDED_BIASES 32 /* Where each part starts. */
#define FILTER_MULTIPLIERS 64
#define FILTER_SHIFTS 96
#define FILTER_WEIGHTS 104

HOT_HELPER ptrdiff_t filter_lane_index(ptrdiff_t lane)
{
    return lane / 2 + lane % 2 * 4;
}

struct filter_sums {
#if defined(WITH_HELIUM)
    int32x4_t even, odd;
#else
    int32_t a, b, c, d;
#endif
};

/* Each path takes FILTERED_AT_ONCE channels from `lane` on. */
#if defined(WITH_HELIUM)
#define FILTERED_AT_ONCE 8

HOT_HELPER struct filter_sums start_sums(const int8_t *biases, ptrdiff_t lane)
{
    const int32_t *at = (const int32_t *)(const void *)(biases + 2 * lane);
    struct filter_sums s = {vldrwq_s32(at), vldrwq_s32(at + 4)};
    return s;
}

HOT_HELPER struct filter_sums add_lanes(struct filter_sums s, int16x8_t x, const int8_t *weights)
{
    int16x8_t w = vldrbq_s16(weights);
    s.even = vaddq_s32(s.even, vmullbq_int_s16(x, w));
    s.odd = vaddq_s32(s.odd, vmulltq_int_s16(x, w));
    SETTLE_VECTOR(s.even);
    SETTLE_VECTOR(s.odd);
    return s;
}

HOT_HELPER struct filter_sums add_tap(struct filter_sums s, const int8_t *x, const int8_t *weights)
{
    return add_lanes(s, vldrbq_s16(x), weights);
}

HOT_HELPER struct filter_sums add_offset_tap(struct filter_sums s, const int8_t *x, int32_t offset,
                                             const int8_t *weights)
{
    return add_lanes(s, vaddq_n_s16(vldrbq_s16(x), (int16_t)offset), weights);
}

HOT_HELPER int16x8_t narrow_sums(const struct narrowing *range, struct filter_sums s,
                                 const int8_t *block)
{
    int32x4_t even = rescale_lanes(s.even, block + FILTER_MULTIPLIERS, block + FILTER_SHIFTS);
    int32x4_t odd =
        rescale_lanes(s.odd, block + FILTER_MULTIPLIERS + 16, block + FILTER_SHIFTS + 4);
    int16x8_t y = vqmovntq_s32(vqmovnbq_s32(vreinterpretq_s16_s32(even), even), odd);
    y = vmaxq_s16(vqaddq_n_s16(y, (int16_t)range->zero_point), vdupq_n_s16((int16_t)range->low));
    return vminq_s16(y, vdupq_n_s16((int16_t)range->high));
}

HOT_HELPER void put_sums(const struct narrowing *range, struct filter_sums s, const int8_t *block,
                         ptrdiff_t lane, int8_t *to)
{
    (void)lane;
    vstrbq_s16(to, narrow_sums(range, s, block));
}
#else
#define FILTERED_AT_ONCE 4

HOT_HELPER struct filter_sums start_sums(const int8_t *biases, ptrdiff_t lane)
{
    const int8_t *at = biases + 2 * lane;
    struct filter_sums s = {constant_at(at), constant_at(at + 16), constant_at(at + 4),
                            constant_at(at + 20)};
    return s;
}

#if defined(WITH_DSP)
HOT_HELPER struct filter_sums add_halves(struct filter_sums s, int32_t even, int32_t odd,
                                         int32_t weights)
{
    int32_t of_even = __sxtb16(weights), of_odd = odd_bytes(weights);
    s.a = __smlabb(even, of_even, s.a), s.c = __smlatt(even, of_even, s.c);
    s.b = __smlabb(odd, of_odd, s.b), s.d = __smlatt(odd, of_odd, s.d);
    SETTLE(s.d);
    return s;
}

HOT_HELPER struct filter_sums add_tap(struct filter_sums s, const int8_t *x, const int8_t *weights)
{
    int32_t word = word_at(x);
    return add_halves(s, __sxtb16(word), odd_bytes(word), constant_at(weights));
}

HOT_HELPER struct filter_sums add_offset_tap(struct filter_sums s, const int8_t *x, int32_t offset,
                                             const int8_t *weights)
{
    int32_t word = word_at(x), offsets = (int32_t)((uint16_t)offset * 0x10001U);
    return add_halves(s, __sxtab16(offsets, word), plus_odd_bytes(offsets, word),
                      constant_at(weights));
}
#else
HOT_HELPER struct filter_sums add_offset_tap(struct filter_sums s, const int8_t *x, int32_t offset,
                                             const int8_t *w)
{
    s.a = plus_product(s.a, x[0] + offset, w[0]), s.b = plus_product(s.b, x[1] + offset, w[1]);
    s.c = plus_product(s.c, x[2] + offset, w[2]), s.d = plus_product(s.d, x[3] + offset, w[3]);
    return s;
}

HOT_HELPER struct filter_sums add_tap(struct filter_sums s, const int8_t *x, const int8_t *weights)
{
    return add_offset_tap(s, x, 0, weights);
}
#endif

HOT_HELPER void put_sums(const struct narrowing *range, struct filter_sums s, const int8_t *block,
                         ptrdiff_t lane, int8_t *to)
{
    const int8_t *multipliers = block + FILTER_MULTIPLIERS + 2 * lane,
                 *shifts = block + FILTER_SHIFTS + (lane >> 1);
#ifdef WITH_DSP
    uint32_t even = ~(uint32_t)word_at(shifts), odd = ~(uint32_t)word_at(shifts + 4);
    if ((even | odd) & 0x8080) {
        to[0] = narrow_any(range, s.a, constant_at(multipliers), shifts[0]);
        to[1] = narrow_any(range, s.b, constant_at(multipliers + 16), shifts[4]);
        to[2] = narrow_any(range, s.c, constant_at(multipliers + 4), shifts[1]);
        to[3] = narrow_any(range, s.d, constant_at(multipliers + 20), shifts[5]);
        return;
    }
    int32_t rounding = 2 * range->zero_point + 1;
    to[0] = narrow_lane(s.a, constant_at(multipliers), even, rounding);
    to[1] = narrow_lane(s.b, constant_at(multipliers + 16), odd, rounding);
    to[2] = narrow_lane(s.c, constant_at(multipliers + 4), even >> 8, rounding);
    to[3] = narrow_lane(s.d, constant_at(multipliers + 20), odd >> 8, rounding);
#else
    to[0] = narrow_one(range, s.a, multipliers, shifts[0]);
    to[1] = narrow_one(range, s.b, multipliers + 16, shifts[4]);
    to[2] = narrow_one(range, s.c, multipliers + 4, shifts[1]);
    to[3] = narrow_one(range, s.d, multipliers + 20, shifts[5]);
#endif
}
#endif

#endif
