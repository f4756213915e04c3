/* Where the weights of a convolution lie. A depthwise one has a group for each input channel. */
#ifndef SNUG_KERNELS_FILTER_LAYOUT_H
#define SNUG_KERNELS_FILTER_LAYOUT_H

#include "sliding_window.h"

struct filter_layout {
    int32_t group_inputs, group_outputs; /* Channels. */
    int32_t channel_step, tap_step;      /* Between weights. */
};

#endif
