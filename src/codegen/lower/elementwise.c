/* Operators that work element by element. */
#include "codegen/lowering.h"

const struct verb snug_elementwise_verbs[] = {{0}};
