/* A complete search for shapes that can wind around each other, which the bottom-up search cannot
 * place. It is slow, and runs only where that search has found nothing.
 *
 *       aaaaaa
 *       aabbbb      b lies both above and below parts of a.
 *       aaaaaa
 */
#ifndef SNUG_SOLVE_PACK_SEARCH_INTERLOCK_H
#define SNUG_SOLVE_PACK_SEARCH_INTERLOCK_H

#include "base/race.h"
#include "solve/pack/problem.h"

/* Returns SNUG_OK, SNUG_NO_FIT if it proves that nothing fits, or SNUG_OUT_OF_BUDGET. Subtracts its
 * work from `ticks`. */
snug_status snug_interlock(struct pool *pool, const struct problem *problem, uint64_t base,
                           uint64_t capacity, int64_t *ticks, const struct worker *worker,
                           uint64_t *offsets);

#endif
