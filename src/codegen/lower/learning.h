/* What a network needs to know of the kernels of a backward pass. */
#ifndef SNUG_CODEGEN_LOWER_LEARNING_H
#define SNUG_CODEGEN_LOWER_LEARNING_H

#include "codegen/kernels/slope_float.h"

enum {
    FIRST_SLOPE_OF_INPUT = SLOPE_ABS
};

/* Of the function with that opcode; negative if there is none. */
int32_t snug_slope_of(const char *opcode);

#endif
