#ifndef SNUG_KERNELS_SQUARE_FLOAT_H
#define SNUG_KERNELS_SQUARE_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(square_float, (x * x))

#endif
