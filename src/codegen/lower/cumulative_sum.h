/* Sums along one axis that keep every partial result. */
#ifndef SNUG_CODEGEN_LOWER_CUMULATIVE_SUM_H
#define SNUG_CODEGEN_LOWER_CUMULATIVE_SUM_H

#include "codegen/lower/operands.h"

snug_status snug_lower_cumulative_sum(struct lowering *it);

#endif
