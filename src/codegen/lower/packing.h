/* Rearranges the constants of an int8 layer into the order in which its kernel reads them. */
#ifndef SNUG_CODEGEN_LOWER_PACKING_H
#define SNUG_CODEGEN_LOWER_PACKING_H

#include "codegen/kernels/channel_filters.h"
#include "codegen/kernels/packed_weights.h"
#include "codegen/lower/layers.h"

/* The weights may be int8 or int4. */
int8_t snug_weight_at(const struct value *weights, int64_t index);

static inline int32_t int32_bias_at(const struct weighted_layer *layer, int32_t channel)
{
    return layer->bias->data ? ((const int32_t *)layer->bias->data)[channel] : 0;
}

static inline int32_t taps_of(const struct weighted_layer *layer)
{
    return layer->window.y.taps * layer->window.x.taps;
}

/* For the latest call's field `filter`, in the order of dense_by_rows_int8.h if the layer sums
 * rows. Each group of channels starts a block. */
snug_status snug_pack_weights(struct lowering *it, const struct weighted_layer *layer,
                              struct packed_weights *field);
/* For its field `filters`. */
snug_status snug_pack_filters(struct lowering *it, const struct weighted_layer *layer,
                              struct channel_filters *field);

/* For four_recurrent_dots. Row r of matrix m is row r * count + m of the result. `biases` has a
 * list for each matrix, which may be NULL, and the zero point is folded into them. */
snug_status snug_pack_rows(struct lowering *it, const struct value *const *matrices,
                           const int32_t *const *biases, size_t count, int32_t zero_point,
                           const int8_t **blocks, size_t *bytes);

#endif
