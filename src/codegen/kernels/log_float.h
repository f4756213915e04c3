#ifndef SNUG_KERNELS_LOG_FLOAT_H
#define SNUG_KERNELS_LOG_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(log_float, logf(x))

#endif
