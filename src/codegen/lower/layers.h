/* What the lowerings of convolutions, dense layers, products and pools have in common. */
#ifndef SNUG_CODEGEN_LOWER_LAYERS_H
#define SNUG_CODEGEN_LOWER_LAYERS_H

#include "codegen/kernels/channel_scales.h"
#include "codegen/kernels/filter_layout.h"
#include "codegen/lowering.h"

/* Reads the strides, dilations and padding, and checks both images against them. */
snug_status snug_read_window(struct lowering *it, const struct value *input, int32_t height,
                             int32_t width, bool is_transposed, struct sliding_window *window);
/* For the latest call's field `window`, in the part of its parameters that the path names. */
snug_status snug_set_window(struct lowering *it, const char *path, struct sliding_window *field,
                            const struct sliding_window *window);
snug_status snug_set_axis(struct lowering *it, const char *path, struct sliding_axis *field,
                          const struct sliding_axis *axis);

/* Over all outputs along an axis: how many taps fall on an input, and how many windows have no
 * padding. */
struct axis_tally {
    double taps, unpadded;
};

struct axis_tally snug_tally_axis(const struct sliding_axis *axis);
/* For one channel of one image. */
double snug_taps_read(const struct sliding_window *window);

/* Lets the output partly overlap the input. `channel_distance` is the safe distance within one
 * pixel: how far the channels stored can get ahead of the first that is still to be read. */
snug_status snug_allow_window_overlap(struct lowering *it, size_t input,
                                      const struct sliding_window *window,
                                      int32_t channel_distance);

snug_status snug_pass_image(struct lowering *it, const struct value *input,
                            const struct sliding_window *window);

/* The weights have one scale, or one for each channel. Wide sums have 64 bits. */
snug_status snug_find_channel_scales(struct lowering *it, const struct value *input, bool is_wide,
                                     struct channel_scales *scales);
/* The same, for the latest call's field `scales`. */
snug_status snug_set_channel_scales(struct lowering *it, struct channel_scales *field,
                                    const struct value *input, bool is_wide);

enum layer_kind {
    LAYER_PLAIN,
    LAYER_DEPTHWISE,
    LAYER_TRANSPOSED,
    LAYER_DENSE
};

struct weighted_layer {
    enum layer_kind kind;
    size_t input_index;
    const struct value *input, *weights, *bias, *output;
    struct sliding_window window;
    struct filter_layout filter;
    int32_t rows;
    int32_t summed_rows; /* Of the input, if a dense layer adds them up one by one; else 0. */
};

/* Finds the operands, and checks their types and shapes. */
snug_status snug_describe_layer(struct lowering *it, enum layer_kind kind,
                                struct weighted_layer *layer);
/* For the latest call's field `filter`. */
snug_status snug_set_filter(struct lowering *it, struct filter_layout *field,
                            const struct filter_layout *filter);

/* For a kernel that stores `lanes` channels at a time. */
snug_status snug_allow_layer_overlap(struct lowering *it, const struct weighted_layer *layer,
                                     int32_t lanes);

/* Makes the call, passes its operands and states its safe distance. */
snug_status snug_lower_int8_layer(struct lowering *it, const struct weighted_layer *layer);
/* Whether packed weights can read such vectors in place, without passing their end. */
bool snug_suits_packing(int32_t depth);

/* Offers to fuse each int8 depthwise convolution with the 1x1 convolution before it. */
snug_status snug_lower_pairs(struct program *program, snug_error *err);

lower_fn snug_lower_average_pool, snug_lower_l2_pool, snug_lower_max_pool, snug_lower_matmul;
/* For a dense layer of int8 whose shapes have been checked. */
lower_fn snug_lower_dense_as_matmul;

#endif
