/* Snugfit: a static memory planner for tensor programs.
 *
 *   pack.h      offsets for bare buffer lifetimes
 *   graph.h     describe a program of operators and tensors
 *   plan.h      plan a graph, read the plan, check one
 *   target.h    fast and slow memories
 *   devices.h   split a graph over several devices
 *   train.h     a training step for a forward graph
 *   manager.h   tensors for a framework that has its own layers
 *   heap.h      offsets for a stream of allocs and frees
 *   model.h     models, plans and reports in files
 *   tile.h      rewrite a model so that the operators near its peak run in tiles
 *   compile.h   turn a model into C
 *   choice.h    a sharding strategy for each node, within a limit on memory
 *   instance.h  such problems in files
 *
 * The library keeps no global state and never prints or exits. Calls may run in parallel as long
 * as none changes an object that another is using. */
#ifndef SNUGFIT_SNUGFIT_H
#define SNUGFIT_SNUGFIT_H

#include "choice.h"
#include "compile.h"
#include "devices.h"
#include "graph.h"
#include "heap.h"
#include "instance.h"
#include "manager.h"
#include "model.h"
#include "pack.h"
#include "plan.h"
#include "target.h"
#include "tile.h"
#include "train.h"

#endif
