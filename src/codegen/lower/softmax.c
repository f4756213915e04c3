/* Operators that normalise their last axis. */
#include "codegen/lowering.h"

const struct verb snug_softmax_verbs[] = {{0}};
