/* The dimensions that an opcode's operands and attributes imply for its result, as in XLA's shape
 * inference. */
#ifndef SNUG_FORMATS_HLO_DIMENSIONS_H
#define SNUG_FORMATS_HLO_DIMENSIONS_H

#include "formats/hlo/module.h"

/* Whether each array of the result has the type and dimensions that follow from the operands. If
 * not, `err` says only how they differ. An opcode that has no rule passes. */
snug_status snug_hlo_verify_result(const struct module *module,
                                   const struct instruction *instruction, snug_error *err);

#endif
