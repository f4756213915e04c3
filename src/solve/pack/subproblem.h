/* Some of a problem's items as a problem of their own, with time cut afresh. */
#ifndef SNUG_SOLVE_PACK_SUBPROBLEM_H
#define SNUG_SOLVE_PACK_SUBPROBLEM_H

#include "solve/pack/problem.h"

/* Item i of the result is ids[i]. Its offsets mean the same as the whole problem's. */
snug_status snug_subproblem(struct pool *pool, const struct problem *whole, const uint32_t *ids,
                            uint32_t count, struct problem *part);

#endif
