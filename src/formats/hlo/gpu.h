/* What XLA's GPU backend lets an output reuse, beyond the rules of all backends. */
#ifndef SNUG_FORMATS_HLO_GPU_H
#define SNUG_FORMATS_HLO_GPU_H

#include "formats/hlo/uses.h"

/* Whether the module shows signs of having been compiled for a GPU. */
bool snug_hlo_is_for_gpu(const struct module *module);

/* Whether the fusion reads each element of the operand only to make the element of the output node
 * that has the same address, or before it writes any. */
bool snug_hlo_gpu_fusion_may_reuse(const struct uses *uses, const struct instruction *fusion,
                                   uint32_t output, size_t operand);

#endif
