/* The packer's entry point. It does not check its result: callers do, with src/check.
 *
 *   buffers -> items, sections and a lower bound -> greedy passes -> rounds of search or windows
 *              problem.c                            portfolio.c      improve.c
 */
#ifndef SNUG_SOLVE_PACK_SOLVE_H
#define SNUG_SOLVE_PACK_SOLVE_H

#include "base/deadline.h"
#include "base/error.h"
#include "snugfit/pack.h"

/* Packs valid buffers as tightly as the options allow; a result above the capacity is SNUG_OK too.
 * `packing` starts from SNUG_PACKING_INIT. */
typedef snug_status snug_solve_fn(const snug_buffers *buffers, const snug_options *options,
                                  struct deadline *deadline, uint64_t *offsets,
                                  snug_packing *packing, snug_error *err);

/* Pinned buffers are left where they are, even if they collide. */
snug_solve_fn snug_solve;

/* For a graph's buffers. Their pins may collide harmlessly, as when an output is pinned on the
 * input that it overwrites. The other buffers are then packed around them. */
snug_solve_fn snug_solve_around_pins;

#endif
