#ifndef SNUG_KERNELS_FLOOR_FLOAT_H
#define SNUG_KERNELS_FLOOR_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(floor_float, floorf(x))

#endif
