/* What an operator or a tensor costs a runtime: bytes of its own data, and work. */
#ifndef SNUG_TRANSFORM_TILE_PRICES_H
#define SNUG_TRANSFORM_TILE_PRICES_H

#include <stdint.h>

struct overhead {
    uint32_t fixed;
    uint32_t per_channel; /* Of the output's last axis, counted in fours. */
};

static inline int64_t overhead_of(const struct overhead *overhead, int64_t channels)
{
    return overhead->fixed + overhead->per_channel * ((channels + 3) / 4 * 4);
}

/* By the size of the output, whose last axis has the channels. */
struct work_price {
    double call, per_channel, per_pixel, per_element;
};

static inline int64_t work_of(const struct work_price *work, uint64_t elements, int64_t channels)
{
    double pixels = channels > 0 ? (double)elements / (double)channels : 0;
    double sum = work->call + work->per_channel * (double)channels + work->per_pixel * pixels +
                 work->per_element * (double)elements;
    return (int64_t)(sum < 1e16 ? sum : 1e16);
}

/* Of a slice, a pad or a join. A run is what one memcpy moves. */
struct copy_price {
    struct overhead overhead;
    double call, per_run, per_element, per_byte;
};

struct tensor_overhead {
    uint32_t kept; /* For each tensor, constants too. */
    /* While it sets up, the runtime works where the tensors will lie. It needs room for each
     * tensor, and more for each that has a place in the arena. */
    uint32_t setup_per_tensor, setup_per_buffer;
};

#endif
