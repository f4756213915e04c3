/* Small uses of the library that between them call every public function that can fail. */
#ifndef TESTS_SUPPORT_STORIES_H
#define TESTS_SUPPORT_STORIES_H

#include "support/trial.h"

/* The last has no name. */
extern const struct story STORIES[];

stage_fn pack_buffers, build_graph, plan_graph, build_mesh, shard_graph, train_graph, record_heap,
    run_heap_algorithms, manage_tensors, build_small_choices, choose_strategies;

#endif
