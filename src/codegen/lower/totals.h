/* Global pools, which accumulate. */
#ifndef SNUG_CODEGEN_LOWER_TOTALS_H
#define SNUG_CODEGEN_LOWER_TOTALS_H

#include "codegen/kernels/total_float.h"
#include "codegen/kernels/total_int8.h"
#include "codegen/lower/operands.h"

/* For an operator that makes one number of each channel. */
bool snug_is_worth_totalling(const struct value *input, const struct value *output);
/* Unless it takes the largest, the caller then sets the divisor, or the bias, the scale and the
 * zero point. */
snug_status snug_total_int8(struct lowering *it, bool is_max, int32_t low, int32_t high,
                            struct total_int8 **parameters);
snug_status snug_total_float(struct lowering *it, bool is_max, float divisor, float low,
                             float high);

#endif
