/* Pools and reductions over a whole image, which take it a row at a time. */
#ifndef SNUG_CODEGEN_LOWER_GLOBAL_POOLS_H
#define SNUG_CODEGEN_LOWER_GLOBAL_POOLS_H

#include "codegen/kernels/global_pool_float.h"
#include "codegen/kernels/global_pool_int8.h"
#include "codegen/lower/operands.h"

/* Whether there is one output for each channel, and enough rows and pixels for this to pay. */
bool snug_suits_global_pool(const struct value *input, const struct value *output);
/* Unless `is_max`, the caller then sets the divisor, or the bias, the scale and the
 * zero point. */
snug_status snug_global_pool_int8(struct lowering *it, bool is_max, int32_t low, int32_t high,
                                  struct global_pool_int8 **parameters);
snug_status snug_global_pool_float(struct lowering *it, bool is_max, float divisor, float low,
                                   float high);

#endif
