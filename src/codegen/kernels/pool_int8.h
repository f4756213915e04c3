/* Max or average pooling of int8. An average leaves the padding out. */
#ifndef SNUG_KERNELS_POOL_INT8_H
#define SNUG_KERNELS_POOL_INT8_H

#include "four_channels.h"
#include "rescale.h"
#include "sliding_window.h"

struct pool_int8 {
    struct sliding_window window;
    int32_t is_mean, low, high;
};

HELPER int32_t pool_window_int8(const struct pool_int8 *p, struct rows input, struct tap_span ys,
                                struct tap_span xs, int32_t channel)
{
    ptrdiff_t channels = p->window.input_channels, start = xs.input * channels + channel;
    int32_t result = p->is_mean ? 0 : INT8_MIN, count = max32(ys.count * xs.count, 1);
    for (int32_t i = 0; i < ys.count; i++) {
        const int8_t *x = (const int8_t *)row_of(input, ys.input + i) + start;
        for (int32_t k = 0; k < xs.count; k++)
            result = p->is_mean ? result + x[k * channels] : max32(result, x[k * channels]);
    }
    return p->is_mean ? mean_of(result, count) : result;
}

#if defined(WITH_HELIUM)
#define POOLED_AT_ONCE 1 /* Predication handles any number of channels. */
#elif defined(WITH_DSP)
#define POOLED_AT_ONCE 4
#else
#define POOLED_AT_ONCE 2
#endif

/* These two pool several channels at a time, and return how many they did. The caller does the
 * rest. */
HOT_HELPER int32_t pool_maxima(const struct pool_int8 *p, struct rows input, struct tap_span ys,
                               struct tap_span xs, int8_t *to)
{
    const ptrdiff_t channels = p->window.input_channels, start = xs.input * channels,
                    end = start + xs.count * channels;
    int32_t c = 0;
#if defined(WITH_HELIUM)
    for (; c < channels; c += 16) {
        const mve_pred16_t lanes = vctp8q((uint32_t)(channels - c));
        int8x16_t largest = vdupq_n_s8((int8_t)p->low);
        for (int32_t i = 0; i < ys.count; i++) {
            const int8_t *x = (const int8_t *)row_of(input, ys.input + i) + c;
            for (ptrdiff_t at = start; at != end; at += channels)
                largest = vmaxq_s8(largest, vldrbq_z_s8(x + at, lanes));
        }
        vstrbq_p_s8(to + c, vminq_s8(largest, vdupq_n_s8((int8_t)p->high)), lanes);
    }
#elif defined(WITH_DSP)
    for (const int32_t low = splat_byte(p->low), high = splat_byte(p->high); c + 4 <= channels;
         c += 4) {
        int32_t largest = low;
        for (int32_t i = 0; i < ys.count; i++) {
            const int8_t *x = (const int8_t *)row_of(input, ys.input + i) + c;
            for (ptrdiff_t at = start; at != end; at += channels)
                largest = max_bytes(largest, word_at(x + at));
        }
        put_word(to + c, min_bytes(largest, high));
    }
#else
    for (; c + 2 <= channels; c += 2) {
        int32_t a = p->low, b = a;
        for (int32_t i = 0; i < ys.count; i++) {
            const int8_t *x = (const int8_t *)row_of(input, ys.input + i) + c;
            for (ptrdiff_t at = start; at != end; at += channels)
                a = max32(a, x[at]), b = max32(b, x[at + 1]);
        }
        to[c] = (int8_t)min32(a, p->high), to[c + 1] = (int8_t)min32(b, p->high);
    }
#endif
    return (int32_t)channels & -POOLED_AT_ONCE;
}

HOT_HELPER int32_t pool_means(const struct pool_int8 *p, struct rows input, struct tap_span ys,
                              struct tap_span xs, int8_t *to)
{
    const ptrdiff_t channels = p->window.input_channels;
    const int32_t count = max32(ys.count * xs.count, 1), low = p->low, high = p->high;
    int32_t c = 0;
    for (; c + 4 <= channels; c += 4) {
        int32_t sums[4] = {0};
        for (int32_t i = 0; i < ys.count; i++)
            add_four_channels(sums,
                              (const int8_t *)row_of(input, ys.input + i) + xs.input * channels + c,
                              xs.count, channels);
#if defined(WITH_HELIUM)
        /* With so few terms, a product with the reciprocal is exact. */
        if (count > 1 && count <= 1024) {
            int32x4_t sum = vldrwq_s32(sums), sign = vshrq_n_s32(sum, 31);
            int32x4_t mean =
                vqdmulhq_n_s32(vaddq_n_s32(vabsq_s32(sum), count / 2), INT32_MAX / count + 1);
            mean = vmaxq_s32(vsubq_s32(veorq_s32(mean, sign), sign), vdupq_n_s32(low));
            vstrbq_s32(to + c, vminq_s32(mean, vdupq_n_s32(high)));
            continue;
        }
#endif
        to[c] = (int8_t)clamp(mean_of(sums[0], count), low, high);
        to[c + 1] = (int8_t)clamp(mean_of(sums[1], count), low, high);
        to[c + 2] = (int8_t)clamp(mean_of(sums[2], count), low, high);
        to[c + 3] = (int8_t)clamp(mean_of(sums[3], count), low, high);
    }
    return (int32_t)channels & -4;
}

KERNEL void pool_int8(const struct pool_int8 *p, struct rows input, struct rows output,
                      int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        int8_t *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++, to += w->output_channels) {
            struct tap_span xs = fast_span_at(&w->x, column);
            int32_t channel =
                p->is_mean ? pool_means(p, input, ys, xs, to) : pool_maxima(p, input, ys, xs, to);
            for (; channel < w->output_channels; channel++)
                to[channel] =
                    (int8_t)clamp(pool_window_int8(p, input, ys, xs, channel), p->low, p->high);
        }
    }
}

#endif
