/* What the lowerings of convolutions, dense layers, products and pools have in common. */
#ifndef SNUG_CODEGEN_LOWER_LAYERS_H
#define SNUG_CODEGEN_LOWER_LAYERS_H

#include "codegen/kernels/channel_scales.h"
#include "codegen/kernels/sliding_window.h"
#include "codegen/lowering.h"

/* Reads the strides, dilations and padding, and checks both images against them. */
snug_status snug_read_window(struct lowering *it, const struct value *input, int32_t height,
                             int32_t width, bool is_transposed, struct sliding_window *window);
/* For the latest call's field `window`. */
snug_status snug_set_window(struct lowering *it, struct sliding_window *field,
                            const struct sliding_window *window);
/* Lets the output trail the input. `channel_gain` is the most, within one pixel, by which the
 * channels stored exceed the first channel that is still to be read. */
snug_status snug_trail_window(struct lowering *it, size_t input,
                              const struct sliding_window *window, int32_t channel_gain);

snug_status snug_pass_image(struct lowering *it, const struct value *input,
                            const struct sliding_window *window);

/* For the latest call's field `scales`. The weights have one scale, or one for each channel. Wide
 * sums have 64 bits. */
snug_status snug_set_channel_scales(struct lowering *it, struct channel_scales *field,
                                    const struct value *input, const struct value *weights,
                                    bool is_wide);

lower_fn snug_lower_average_pool, snug_lower_l2_pool, snug_lower_max_pool, snug_lower_matmul;
/* For a dense layer of int8 whose shapes have been checked. */
lower_fn snug_lower_dense_as_matmul;

#endif
