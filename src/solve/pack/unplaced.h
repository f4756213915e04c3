/* Finds the best-ranked unplaced item that lies within a range of sections. It is a k-d tree
 * (Bentley, 1975) over the points (first, end). */
#ifndef SNUG_SOLVE_PACK_UNPLACED_H
#define SNUG_SOLVE_PACK_UNPLACED_H

#include "solve/pack/problem.h"

struct unplaced {
    struct unplaced_span *spans; /* In the tree's order. */
    struct unplaced_node *nodes;
    size_t leaf_count;
};

/* An item's rank is its index in `order`. Items without pieces are left out. */
snug_status snug_unplaced_create(struct pool *pool, const struct problem *problem,
                                 const uint32_t *order, struct unplaced *unplaced);

/* Removes the best item within [first, end) and returns its rank, or SNUG_NONE if there is none. */
uint32_t snug_unplaced_take(struct unplaced *unplaced, uint32_t first, uint32_t end);

#endif
