/* A complete search for shapes that can wind round each other, which no stacking reaches. Slow, and
 * used only where the layered search has found nothing. */
#ifndef SNUG_SOLVE_PACK_SEARCH_INTERLOCK_H
#define SNUG_SOLVE_PACK_SEARCH_INTERLOCK_H

#include "base/race.h"
#include "solve/pack/problem.h"

/* SNUG_OK, SNUG_NO_FIT as a proof, or SNUG_OUT_OF_BUDGET. Takes its work off `ticks`. */
snug_status snug_interlock(struct pool *pool, const struct problem *problem, uint64_t base,
                           uint64_t capacity, int64_t *ticks, const struct worker *worker,
                           uint64_t *offsets);

#endif
