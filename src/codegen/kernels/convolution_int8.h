/* Plain and grouped convolutions by im2col: each window is copied into one vector, the patch, and
 * padded with the zero point. */
#ifndef SNUG_KERNELS_CONVOLUTION_INT8_H
#define SNUG_KERNELS_CONVOLUTION_INT8_H

#include "packed_weights.h"
#include "sliding_window.h"

struct convolution_int8 {
    struct sliding_window window;
    struct packed_weights filter; /* Each group starts at a multiple of four channels. */
    int32_t groups, zero_point;
    int32_t patches; /* How many are gathered at once. */
};

/* Runs are short, and a small C library copies byte by byte. */
HOT_HELPER void copy_span(int8_t *to, const int8_t *from, int32_t bytes)
{
#if defined(WITH_HELIUM)
    for (; bytes > 16; bytes -= 16, to += 16, from += 16)
        vstrbq_s8(to, vldrbq_s8(from));
    mve_pred16_t rest = vctp8q((uint32_t)bytes);
    vstrbq_p_s8(to, vldrbq_z_s8(from, rest), rest);
#else
    const int8_t *end = from + bytes;
#if defined(WITH_DSP)
    if (bytes >= 4) {
        put_word(to + bytes - 4, word_at(end - 4));
        for (end -= 4; from < end; to += 4, from += 4)
            put_word(to, word_at(from));
        return;
    }
#endif
    do
        *to++ = *from++;
    while (from != end);
#endif
}

/* Any window, of one group of channels. */
ROUTINE void gather_window(const struct convolution_int8 *p, const struct rows *input,
                           const struct tap_span *rows, int32_t column, int32_t group,
                           int8_t *patch)
{
    const struct sliding_window *w = &p->window;
    struct tap_span ys = *rows, xs = tap_span_at(&w->x, column);
    int32_t depth = w->input_channels / p->groups;
    int is_run = p->groups == 1 && w->x.input_step == 1;
    int32_t runs = is_run ? min32(xs.count, 1) : xs.count, bytes = depth * (is_run ? xs.count : 1);
    if (ys.count < w->y.taps || xs.count < w->x.taps)
        memset(patch, p->zero_point, (size_t)p->filter.depth);
    for (int32_t i = 0; i < ys.count; i++) {
        const int8_t *line = (const int8_t *)row_of(*input, ys.input + i * w->y.input_step) +
                             (ptrdiff_t)group * depth;
        ptrdiff_t tap = (ys.tap + i) * w->x.taps + xs.tap;
        for (ptrdiff_t k = 0; k < runs; k++)
            copy_span(patch + (tap + k) * depth,
                      line + (xs.input + k * w->x.input_step) * w->input_channels, bytes);
    }
}

/* Windows that lie between the left and right edges are one run of each row. */
ROUTINE void gather_runs(const struct convolution_int8 *p, const struct rows *input,
                         const struct tap_span *ys, int32_t left, int32_t count, int8_t *patches)
{
    const struct sliding_window *w = &p->window;
    const int32_t bytes = w->x.taps * w->input_channels, room = round_up_4(p->filter.depth);
    const int32_t step = min32(w->x.stride, w->x.inputs) * w->input_channels;
    for (ptrdiff_t i = 0; i < ys->count; i++) {
        const int8_t *from =
            (const int8_t *)row_of(*input, ys->input + (int32_t)i * w->y.input_step) +
            (ptrdiff_t)left * w->input_channels;
        int8_t *to = patches + (ys->tap + i) * bytes;
        for (int32_t rest = count;; from += step, to += room) {
            copy_span(to, from, bytes);
            if (!--rest)
                break;
        }
    }
}

KERNEL void convolution_int8(const struct convolution_int8 *p, struct rows input,
                             struct rows scratch, struct rows output, int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    const int32_t outputs = w->output_channels / p->groups;
    const int32_t inner = p->groups == 1 && w->x.input_step == 1 ? w->x.inputs - w->x.taps : -1;
    struct product_range range = {p->filter.blocks, outputs, 1, round_up_4(p->filter.depth)};
    int8_t *patches = row_of(scratch, first);
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        int8_t *to = row_of(output, row);
        /* Rows of padding stay in the patches from one window to the next. */
        if (ys.count < w->y.taps)
            memset(patches, p->zero_point, (size_t)p->patches * (size_t)range.step);
        for (int32_t column = 0; column < w->x.outputs; column += range.vectors) {
            int32_t left = column * w->x.stride - w->x.padding;
            if (left >= 0 && left <= inner) {
                range.vectors = min32(p->patches, w->x.outputs - column);
                while (left + (range.vectors - 1) * w->x.stride > inner)
                    range.vectors--;
                gather_runs(p, &input, &ys, left, range.vectors, patches);
                multiply_packed(&p->filter, &range, patches, to);
                to += (ptrdiff_t)range.vectors * outputs;
                continue;
            }
            range.vectors = 1;
            for (ptrdiff_t group = 0; group < p->groups; group++, to += outputs) {
                gather_window(p, &input, &ys, column, (int32_t)group, patches);
                range.block = p->filter.blocks + group * (round_up_4(outputs) / PACKED_LANES) *
                                                     block_bytes(p->filter.depth);
                multiply_packed(&p->filter, &range, patches, to);
            }
        }
    }
}

#endif
