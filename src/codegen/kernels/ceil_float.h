#ifndef SNUG_KERNELS_CEIL_FLOAT_H
#define SNUG_KERNELS_CEIL_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(ceil_float, ceilf(x))

#endif
