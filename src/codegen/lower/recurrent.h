/* What the lowerings of LSTM and SVDF share. */
#ifndef SNUG_CODEGEN_LOWER_RECURRENT_H
#define SNUG_CODEGEN_LOWER_RECURRENT_H

#include "codegen/lowering.h"

/* Refuses an input that is not a constant matrix of this type and shape. Integers must have one
 * scale and no zero point. */
snug_status snug_require_recurrent_weights(struct lowering *it, size_t input, enum element type,
                                           int32_t rows, int32_t columns);
snug_status snug_require_recurrent_biases(struct lowering *it, size_t input, enum element type,
                                          int32_t count);
snug_status snug_require_recurrent_state(struct lowering *it, size_t input, enum element type,
                                         int32_t rows, int32_t columns);

/* Splits int8 or int16 weights evenly into `count` dot products, and gives each a bias that also
 * takes away the zero point of what it is multiplied with. `biases` may be NULL. Returns NULL if
 * there is no memory. */
const int32_t *snug_recurrent_biases(struct pool *pool, const struct value *weights,
                                     const int32_t *biases, int32_t count, int32_t zero_point);

lower_fn snug_lower_lstm, snug_lower_svdf;

#endif
