/* Multiplies vectors of int8 by a matrix whose constants lie in the order in which they are used. A
 * block of four channels has
 *
 *     4 biases | 4 weights of each channel in turn, along the vector | 4 multipliers | 4 shifts
 *
 * The biases include the input's zero point. A vector is a head of 1 to 16 elements, and then runs
 * of 16. The head's weights are padded with zeros to a multiple of four, so up to three elements
 * after the head are read and ignored. They must be readable. */
#ifndef SNUG_KERNELS_PACKED_WEIGHTS_H
#define SNUG_KERNELS_PACKED_WEIGHTS_H

#include "narrowing.h"

#define PACKED_LANES 4
#define PACKED_BIASES 16 /* In bytes, as are the next two. */
#define PACKED_SCALES 20
#define PACKED_SLACK 28 /* Helium reads this far past the last block. */

struct packed_weights {
    const int8_t *blocks;
    int32_t depth;
    struct narrowing narrowing;
};

struct factors {
#if defined(WITH_HELIUM)
    int8x16_t head;
    const int8_t *body, *end;
    int32_t head_weights;
#else
    const int8_t *head, *body, *end;
#endif
};

struct four_sums {
    int32_t a, b, c, d;
};

HOT_HELPER int32_t head_of(int32_t depth)
{
    return ((depth - 1) & 15) + 1;
}

HOT_HELPER int32_t round_up_4(int32_t count)
{
    return (count + 3) & ~3;
}

HOT_HELPER int32_t block_bytes(int32_t depth)
{
    return PACKED_BIASES + PACKED_LANES * round_up_4(depth) + PACKED_SCALES;
}

HOT_HELPER struct four_sums biases_at(const int8_t *at)
{
    struct four_sums s = {constant_at(at), constant_at(at + 4), constant_at(at + 8),
                          constant_at(at + 12)};
    return s;
}

#if defined(WITH_HELIUM)
HOT_HELPER struct factors vector_at(const int8_t *x, int32_t depth)
{
    int32_t head = head_of(depth);
    struct factors v = {vldrbq_z_s8(x, vctp8q((uint32_t)head)), x + head, x + depth,
                        PACKED_LANES * round_up_4(head)};
    return v;
}

HOT_HELPER struct four_sums add_sixteen(struct four_sums s, int8x16_t x, const int8_t **weights)
{
    /* Unless the pointer is hidden from it, GCC 12 gives this load an invalid addressing mode. */
    __asm__("" : "+r"(*weights));
    int32x4x4_t w = vld4q_s32((const int32_t *)(const void *)*weights);
    __asm__("" : "+r"(*weights));
    s.a = vmladavaq_s8(s.a, x, vreinterpretq_s8_s32(w.val[0]));
    s.b = vmladavaq_s8(s.b, x, vreinterpretq_s8_s32(w.val[1]));
    s.c = vmladavaq_s8(s.c, x, vreinterpretq_s8_s32(w.val[2]));
    s.d = vmladavaq_s8(s.d, x, vreinterpretq_s8_s32(w.val[3]));
    return s;
}

HOT_HELPER struct four_sums add_products(struct four_sums s, struct factors v,
                                         const int8_t **weights)
{
    s = add_sixteen(s, v.head, weights);
    *weights += v.head_weights;
    for (; v.body != v.end; v.body += 16, *weights += 64)
        s = add_sixteen(s, vldrbq_s8(v.body), weights);
    return s;
}

HOT_HELPER void put_four(const struct narrowing *range, struct four_sums s, const int8_t *scales,
                         int8_t *to)
{
    int32x4_t x = vsetq_lane_s32(s.b, vdupq_n_s32(s.a), 1);
    x = rescale_lanes(vsetq_lane_s32(s.d, vsetq_lane_s32(s.c, x, 2), 3), scales, scales + 16);
    x = vmaxq_s32(vqaddq_n_s32(x, range->zero_point), vdupq_n_s32(range->low));
    vstrbq_s32(to, vminq_s32(x, vdupq_n_s32(range->high)));
}
#else
HOT_HELPER struct factors vector_at(const int8_t *x, int32_t depth)
{
    struct factors v = {x, x + (depth & 15), x + depth};
    return v;
}

#if defined(WITH_DSP)
HOT_HELPER int32_t add_word(int32_t sum, int32_t even, int32_t odd, int32_t weights)
{
    return __smlad(odd, odd_bytes(weights), __smlad(even, __sxtb16(weights), sum));
}

HOT_HELPER struct four_sums add_four(struct four_sums s, const int8_t *x, const int8_t *w)
{
    int32_t word = word_at(x), even = __sxtb16(word), odd = odd_bytes(word);
    int32_t first = constant_at(w), second = constant_at(w + 4);
    s.a = add_word(s.a, even, odd, first), s.b = add_word(s.b, even, odd, second);
    SETTLE(s.a);
    SETTLE(s.b);
    first = constant_at(w + 8), second = constant_at(w + 12);
    s.c = add_word(s.c, even, odd, first), s.d = add_word(s.d, even, odd, second);
    SETTLE(s.c);
    SETTLE(s.d);
    return s;
}

HOT_HELPER void put_four(const struct narrowing *range, struct four_sums s, const int8_t *scales,
                         int8_t *to)
{
    if (~(uint32_t)constant_at(scales + 16) & 0x80808080U) {
        to[0] = narrow_any(range, s.a, constant_at(scales), scales[16]);
        to[1] = narrow_any(range, s.b, constant_at(scales + 4), scales[17]);
        to[2] = narrow_any(range, s.c, constant_at(scales + 8), scales[18]);
        to[3] = narrow_any(range, s.d, constant_at(scales + 12), scales[19]);
        return;
    }
    int32_t rounding = 2 * range->zero_point + 1;
    uint32_t shifts = ~(uint32_t)constant_at(scales + 16);
    to[0] = narrow_lane(s.a, constant_at(scales), shifts, rounding);
    to[1] = narrow_lane(s.b, constant_at(scales + 4), shifts >> 8, rounding);
    to[2] = narrow_lane(s.c, constant_at(scales + 8), shifts >> 16, rounding);
    to[3] = narrow_lane(s.d, constant_at(scales + 12), shifts >> 24, rounding);
}
#else
HOT_HELPER struct four_sums add_one(struct four_sums s, int32_t x, const int8_t *w)
{
    s.a = plus_product(s.a, x, w[0]), s.b = plus_product(s.b, x, w[4]);
    s.c = plus_product(s.c, x, w[8]), s.d = plus_product(s.d, x, w[12]);
    return s;
}

HOT_HELPER struct four_sums add_four(struct four_sums s, const int8_t *x, const int8_t *w)
{
    return add_one(add_one(add_one(add_one(s, x[0], w), x[1], w + 1), x[2], w + 2), x[3], w + 3);
}

HOT_HELPER void put_four(const struct narrowing *range, struct four_sums s, const int8_t *scales,
                         int8_t *to)
{
    to[0] = narrow_one(range, s.a, scales, scales[16]);
    to[1] = narrow_one(range, s.b, scales + 4, scales[17]);
    to[2] = narrow_one(range, s.c, scales + 8, scales[18]);
    to[3] = narrow_one(range, s.d, scales + 12, scales[19]);
}
#endif

HOT_HELPER struct four_sums add_products(struct four_sums s, struct factors v,
                                         const int8_t **weights)
{
    const int8_t *w = *weights, *x = v.head;
    for (; x < v.body; x += 4, w += 16)
        s = add_four(s, x, w);
    for (x = v.body; x != v.end; x += 16, w += 64) {
        s = add_four(add_four(s, x, w), x + 4, w + 16);
        s = add_four(add_four(s, x + 8, w + 32), x + 12, w + 48);
    }
    *weights = w;
    return s;
}
#endif

/* Adds the products of one block's weights to four sums. */
ROUTINE void add_block(const int8_t *weights, const int8_t *x, int32_t depth, int32_t *sums)
{
    struct four_sums s = {sums[0], sums[1], sums[2], sums[3]};
    s = add_products(s, vector_at(x, depth), &weights);
    sums[0] = s.a, sums[1] = s.b, sums[2] = s.c, sums[3] = s.d;
}

/* Up to four channels, with any shifts. */
ROUTINE void multiply_block(const struct packed_weights *p, const int8_t *block, const int8_t *x,
                            int8_t *to, ptrdiff_t count)
{
    const int8_t *scales = block + block_bytes(p->depth) - PACKED_SCALES;
    int32_t sums[PACKED_LANES];
    for (ptrdiff_t i = 0; i < PACKED_LANES; i++)
        sums[i] = constant_at(block + 4 * i);
    add_block(block + PACKED_BIASES, x, p->depth, sums);
    for (ptrdiff_t i = 0; i < count; i++)
        to[i] = narrow_any(&p->narrowing, sums[i], constant_at(scales + 4 * i), scales[16 + i]);
}

/* Some channels of some vectors. */
struct product_range {
    const int8_t *block; /* Of the first channel. */
    int32_t channels;
    int32_t vectors, step; /* In bytes, from one vector to the next. */
};

/* Whole blocks only. */
ROUTINE void multiply_blocks(const struct packed_weights *p, const struct product_range *range,
                             const int8_t *x, int8_t *to)
{
#ifdef WITH_HELIUM
    const struct narrowing own = p->narrowing, *narrowing = &own;
#else
    const struct narrowing *narrowing = &p->narrowing;
#endif
    const int32_t depth = p->depth;
    for (int32_t vectors = range->vectors;; x += range->step) {
        const struct factors v = vector_at(x, depth);
        const int8_t *w = range->block, *end = to + range->channels;
        do {
            struct four_sums s = biases_at(w);
            w += PACKED_BIASES;
            s = add_products(s, v, &w);
            put_four(narrowing, s, w, to);
            w += PACKED_SCALES;
        } while ((to += PACKED_LANES) != end);
        if (!--vectors)
            break;
    }
}

ROUTINE void multiply_unevenly(const struct packed_weights *p, const struct product_range *range,
                               const int8_t *x, int8_t *to)
{
    struct product_range whole = {range->block, range->channels & -PACKED_LANES, 1, 0};
#ifdef WITH_HELIUM
    whole.channels = p->narrowing.has_gains ? 0 : whole.channels;
#endif
    for (ptrdiff_t vector = 0; vector < range->vectors; vector++, to += range->channels) {
        if (whole.channels)
            multiply_blocks(p, &whole, x + vector * range->step, to);
#ifdef WITH_DSP
        if (is_clipped(&p->narrowing))
            clip_bytes(&p->narrowing, to, whole.channels / 4);
#endif
        for (int32_t channel = whole.channels; channel < range->channels; channel += PACKED_LANES)
            multiply_block(
                p, range->block + (ptrdiff_t)(channel / PACKED_LANES) * block_bytes(p->depth),
                x + vector * range->step, to + channel,
                min32(range->channels - channel, PACKED_LANES));
    }
}

/* The results lie side by side. */
HOT_HELPER void multiply_packed(const struct packed_weights *p, const struct product_range *range,
                                const int8_t *x, int8_t *to)
{
    if ((range->channels & 3) | p->narrowing.has_gains) {
        multiply_unevenly(p, range, x, to);
        return;
    }
    multiply_blocks(p, range, x, to);
#ifdef WITH_DSP
    if (is_clipped(&p->narrowing))
        clip_bytes(&p->narrowing, to, range->channels / 4 * range->vectors);
#endif
}

#endif
