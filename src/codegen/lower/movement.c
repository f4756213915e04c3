/* Operators that only move elements. */
#include "codegen/lowering.h"

const struct verb snug_movement_verbs[] = {{0}};
