/* Our own method for problems too large to search whole. Room is scarce only near the fullest
 * sections, so the large and the long items there are packed exactly, and their neighbours are
 * refitted greedily. Ejection mends a few that then lie too high. If that fails, they join the
 * core, which also takes in less crowded items, and it tries again.
 *
 *       fullest section                 |
 *       core                       =====|===           packed exactly
 *       refitted              =======   = ======       placed by first fit around the core
 *       fixed             ======              =====    keep their offsets
 *       away         =======                     ====  cannot be affected
 */
#ifndef SNUG_SOLVE_PACK_WINDOWS_H
#define SNUG_SOLVE_PACK_WINDOWS_H

#include "solve/pack/solver.h"

/* Tries for `outcome->aim`, with up to `search_ticks` for each exact packing. `crowding` is from
 * snug_find_crowding. */
snug_status snug_try_windows(const struct solver *solver, const uint64_t *crowding, uint64_t seed,
                             int64_t search_ticks, const struct worker *worker,
                             struct pack_outcome *outcome);

#endif
