/* Our own method for problems too large to search whole. Room is scarce only near the fullest
 * sections, so the items that live there are packed exactly, and their neighbours are refitted
 * greedily. If some still lie too high, more sections count as crowded, and it tries again.
 *
 *       crowded section                 |
 *       core                       =====|===           packed exactly
 *       refitted              =======     ======       placed by first fit around the core
 *       fixed             ======              =====    keep their offsets
 *       away         =======                     ====  cannot be affected
 */
#ifndef SNUG_SOLVE_PACK_WINDOWS_H
#define SNUG_SOLVE_PACK_WINDOWS_H

#include "solve/pack/solver.h"

/* Tries for `outcome->aim`, with up to `search_ticks` for each exact packing. `by_load` lists the
 * sections, the fullest first. */
snug_status snug_try_windows(const struct solver *solver, const uint32_t *by_load, uint64_t seed,
                             int64_t search_ticks, const struct worker *worker,
                             struct pack_outcome *outcome);

#endif
