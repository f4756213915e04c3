/* What TFLite Micro keeps in the arena beside the tensors, for what tiling adds. The figures are
 * those of a 64-bit host, which are at least those of a 32-bit target. */
#ifndef SNUG_FORMATS_TFLITE_TILING_OVERHEAD_H
#define SNUG_FORMATS_TFLITE_TILING_OVERHEAD_H

#include "formats/tflite/tflite.h"
#include "transform/tile/overhead.h"

/* Of one more operator, without its tensors. `type` is that of its first input. Zero if it
 * is none that can be tiled. */
struct overhead snug_tflite_op_overhead(uint32_t code, uint32_t type, uint32_t weight_scales);

/* What some operators keep beside that, which depends on their operands. */
uint32_t snug_tflite_overhead_by_operands(const struct lite *lite, const struct lite_op *op);

extern const struct tensor_overhead snug_tflite_tensor_overhead;

#endif
