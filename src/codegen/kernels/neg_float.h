#ifndef SNUG_KERNELS_NEG_FLOAT_H
#define SNUG_KERNELS_NEG_FLOAT_H

#include "float_function.h"

FLOAT_FUNCTION_KERNEL(neg_float, -x)

#endif
