/* Operators that reduce axes. */
#include "codegen/lowering.h"

const struct verb snug_reduction_verbs[] = {{0}};
