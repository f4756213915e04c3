/* Our own method for problems too large to search whole. Room is scarce only near the fullest
 * sections, so the large and the long items there, the core, are packed exactly, and their
 * neighbours are refitted greedily. If a few then lie too high, ejection chains try to repair that.
 * If they fail, those items and some less crowded ones join the core, and it starts again.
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
