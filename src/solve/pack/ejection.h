/* Repairs a packing by ejection chains (Glover, "Ejection Chains, Reference Structures and
 * Alternating Path Methods for Traveling Salesman Problems", 1996). An item that ends above the
 * aim takes the offset at which it displaces the least weight, and those that it displaces do the
 * same. An item grows heavier each time that it finds no hole, so a chain does not go round in
 * circles.
 *
 *         xxxx
 *       -------------- aim       -------------- aim
 *       aaa  bb                  aaaxxxx   bb          b is lighter than a, and fits a hole.
 *       cccccccccc               cccccccccccccc
 */
#ifndef SNUG_SOLVE_PACK_EJECTION_H
#define SNUG_SOLVE_PACK_EJECTION_H

#include "base/race.h"
#include "solve/pack/problem.h"

struct ejector;

/* The ejector changes `offsets`, which must start as a valid packing. The first `settled` items
 * were placed by an exact search, so they weigh more. */
snug_status snug_ejector_create(struct pool *pool, const struct problem *problem, uint32_t settled,
                                uint64_t seed, uint64_t *offsets, struct ejector **ejector);

/* Brings every item below the aim, and subtracts its work from `ticks`. After SNUG_OUT_OF_BUDGET
 * the offsets are invalid, and the ejector cannot be used again. */
snug_status snug_eject(struct ejector *ejector, uint64_t aim, int64_t *ticks,
                       const struct worker *worker);

/* For each item, the highest load of its sections. */
snug_status snug_find_crowding(struct pool *pool, const struct problem *problem,
                               uint64_t **crowding);

#endif
