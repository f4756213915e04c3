/* Dumps of a plan, pass by pass. Each does nothing unless its pass is wanted. */
#ifndef SNUG_PIPELINE_DUMP_H
#define SNUG_PIPELINE_DUMP_H

#include "base/dump.h"
#include "schedule/alias/alias.h"

/* The steps under `order`, the reruns under `recompute`, the copies under `tier`, and the offsets
 * under `pack`. */
void snug_dump_plan(const snug_options *options, const snug_graph *graph, const snug_plan *plan);

void snug_dump_shares(const snug_options *options, const snug_plan *plan,
                      const struct shares *shares, size_t required_ties);

/* What the transform made of the graph, if it is a training step. */
void snug_dump_training(const snug_options *options, const snug_graph *graph);

#endif
