#ifndef SNUG_KERNELS_COS_FLOAT_H
#define SNUG_KERNELS_COS_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(cos_float, cosf(x))

#endif
