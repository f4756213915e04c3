/* Layers that keep state between runs. */
#include "codegen/lowering.h"

const struct verb snug_recurrent_verbs[] = {{0}};
