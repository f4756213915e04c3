/* Convolutions, dense layers, products and pools. */
#include "codegen/lowering.h"

const struct verb snug_layer_verbs[] = {{0}};
