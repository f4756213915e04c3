#ifndef SNUG_KERNELS_ROUND_FLOAT_H
#define SNUG_KERNELS_ROUND_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(round_float, rintf(x))

#endif
