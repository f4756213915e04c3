/* What a runtime keeps in its arena for each operator and tensor, in bytes. */
#ifndef SNUG_TRANSFORM_TILE_OVERHEAD_H
#define SNUG_TRANSFORM_TILE_OVERHEAD_H

#include <stdint.h>

struct overhead {
    uint32_t fixed;
    uint32_t per_channel; /* Of the output's last axis, counted in fours. */
};

static inline int64_t overhead_of(const struct overhead *overhead, int64_t channels)
{
    return overhead->fixed + overhead->per_channel * ((channels + 3) / 4 * 4);
}

struct tensor_overhead {
    uint32_t kept; /* For each tensor, constants too. */
    /* While it sets up, the runtime works where the tensors will lie. It needs this much room, and
     * more for each tensor, and more again for each that has a place in the arena. */
    uint32_t setup, setup_per_tensor, setup_per_buffer;
};

#endif
