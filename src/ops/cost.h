/* Flops, as XLA counts them: a bias and a fused activation are free, and so are taps in padding. */
#ifndef SNUG_OPS_COST_H
#define SNUG_OPS_COST_H

#include "ir/graph/graph.h"

/* Sets the operator's flops if its kind and attributes determine them. Else they are unchanged. */
void snug_count_flops(const snug_graph *graph, struct op *op);

/* Along one axis, counts the pairs of an output and a tap that do not fall in the padding. */
double snug_count_taps(const snug_window *window, int64_t inputs, int64_t outputs);

#endif
