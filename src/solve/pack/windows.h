/* For problems too large to search whole. Only near the fullest moments is room scarce, so the
 * items that live then are packed exactly, and the others are fitted round them greedily. Where
 * they find no room, more moments count as full. */
#ifndef SNUG_SOLVE_PACK_WINDOWS_H
#define SNUG_SOLVE_PACK_WINDOWS_H

#include "solve/pack/solver.h"

/* Tries for `outcome->aim`, with up to `search_ticks` for each exact packing. `by_load` lists the
 * sections, the fullest first. */
snug_status snug_try_windows(const struct solver *solver, const uint32_t *by_load, uint64_t seed,
                             int64_t search_ticks, const struct worker *worker,
                             struct pack_outcome *outcome);

#endif
