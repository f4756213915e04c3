/* An SVDF layer for int8, whose state and time weights are both int8 or both int16. It reads all
 * of an input row before it writes. */
#ifndef SNUG_KERNELS_SVDF_INT8_H
#define SNUG_KERNELS_SVDF_INT8_H

#include "recurrent_dots.h"
#include "rescale.h"
#include "svdf_shape.h"

struct svdf_int8 {
    struct svdf_shape shape;
    const int8_t *features, *time_weights; /* The first is in blocks, with its biases. */
    const int16_t *wide_time_weights;      /* It or `time_weights` is NULL. */
    const int32_t *biases;                 /* They take the zero point into account. */
    struct scale state_scale, scale;
    int32_t state_zero_point, zero_point;
};

HELPER void svdf_update_state(const struct svdf_int8 *p, const int8_t *from, void *state)
{
    int32_t depth = p->shape.depth, filters = p->shape.units * p->shape.rank;
    int8_t room[16];
    int32_t sums[PACKED_LANES] = {0};
    from = padded_vector(from, depth, &room);
    svdf_shift_state(&p->shape, state, p->time_weights ? 1 : 2);
    for (ptrdiff_t filter = 0; filter < filters; filter++) {
        ptrdiff_t newest = (filter + 1) * p->shape.memory - 1;
        if (filter % PACKED_LANES == 0)
            four_recurrent_dots(p->features, filter / PACKED_LANES, from, depth, sums);
        int32_t sum =
            rescale(sums[filter % PACKED_LANES], p->state_scale.multiplier, p->state_scale.shift);
        /* TFLite Micro clamps before it adds the zero point, so the result can wrap. */
        if (p->time_weights)
            ((int8_t *)state)[newest] =
                (int8_t)(clamp(sum, INT8_MIN, INT8_MAX) + p->state_zero_point);
        else
            ((int16_t *)state)[newest] =
                (int16_t)(clamp(sum, INT16_MIN, INT16_MAX) + p->state_zero_point);
    }
}

HELPER int32_t svdf_time_dot(const struct svdf_int8 *p, const void *state, int32_t unit)
{
    int32_t span = p->shape.rank * p->shape.memory, start = unit * span;
    if (p->time_weights)
        return recurrent_dot_int8(p->biases[unit], p->time_weights + start,
                                  (const int8_t *)state + start, span);
    return recurrent_dot_int16(p->biases[unit], p->wide_time_weights + start,
                               (const int16_t *)state + start, span);
}

KERNEL void svdf_int8(const struct svdf_int8 *p, struct rows input, struct rows states,
                      struct rows output, int32_t first, int32_t end)
{
    int32_t zero = p->zero_point;
    for (int32_t row = first; row < end; row++) {
        void *state = row_of(states, row);
        int8_t *to = row_of(output, row);
        svdf_update_state(p, row_of(input, row), state);
        for (int32_t unit = 0; unit < p->shape.units; unit++) {
            int32_t sum =
                rescale(svdf_time_dot(p, state, unit), p->scale.multiplier, p->scale.shift);
            to[unit] = (int8_t)(clamp(sum, INT8_MIN - zero, INT8_MAX - zero) + zero);
        }
    }
}

#endif
