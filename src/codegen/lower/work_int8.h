/* Counts how often the int8 kernels take each of their paths, for the estimate of instructions.
 * The names are those of instructions.h. */
#ifndef SNUG_CODEGEN_LOWER_WORK_INT8_H
#define SNUG_CODEGEN_LOWER_WORK_INT8_H

#include "codegen/kernels/convolution_int8.h"
#include "codegen/lower/packing.h"

/* The products of packed weights alone, and all of multiply_packed(). */
snug_status snug_count_blocks(struct lowering *it, double vectors, int32_t depth, int32_t channels);
snug_status snug_count_packed(struct lowering *it, double vectors,
                              const struct packed_weights *filter, int32_t channels);
/* The copying of windows into patches. */
snug_status snug_count_gathering(struct lowering *it, const struct weighted_layer *layer,
                                 const struct convolution_int8 *p);
/* filter_row(), called for `group` channels at a time. */
snug_status snug_count_filters(struct lowering *it, const struct channel_filters *filters,
                               int32_t images, int32_t group);

#endif
