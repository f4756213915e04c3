/* What the lowerings of LSTM and SVDF share. */
#ifndef SNUG_CODEGEN_LOWER_RECURRENT_H
#define SNUG_CODEGEN_LOWER_RECURRENT_H

#include "codegen/lowering.h"

enum {
    MAX_DOT_LENGTH = 1 << 16 /* So that a sum of int8 products fits in 32 bits. */
};

/* Refuses an input that is not a constant matrix of this type and shape. Integers must have one
 * scale and no zero point. */
snug_status snug_require_recurrent_weights(struct lowering *it, size_t input, enum element type,
                                           int32_t rows, int32_t columns);
snug_status snug_require_recurrent_biases(struct lowering *it, size_t input, enum element type,
                                          int32_t count);
snug_status snug_require_recurrent_state(struct lowering *it, size_t input, enum element type,
                                         int32_t rows, int32_t columns);

lower_fn snug_lower_lstm, snug_lower_svdf;

#endif
