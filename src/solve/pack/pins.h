#ifndef SNUG_SOLVE_PACK_PINS_H
#define SNUG_SOLVE_PACK_PINS_H

#include "solve/pack/problem.h"

/* Whether two pinned items hold the same bytes at once, so that no packing exists. */
snug_status snug_pins_collide(const snug_allocator *allocator, const struct problem *problem,
                              bool *collide);

/* Adds ties between all pinned buffers, which then occupy the union of their bytes. It leaves the
 * buffers alone if the distances would be too large. */
snug_status snug_tie_pins(struct pool *pool, snug_buffers *buffers);

#endif
