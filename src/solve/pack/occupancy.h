/* An index over time and address: which bytes are taken when.
 *
 * It is a segment tree over time, whose leaves are runs of sections. Each node keeps merged byte
 * ranges, so a query's time grows with the holes that it passes, not the items that it overlaps. No
 * pair of overlapping items is ever stored.
 *
 *       [           root            ]      The piece is stored as taken `throughout` B and C,
 *       [      L      ][     R      ]      `partly` in A, and at `sometime` in each of
 *       [  A  ][  B   ][  C  ][  D  ]      those and their ancestors.
 *           =================
 */
#ifndef SNUG_SOLVE_PACK_OCCUPANCY_H
#define SNUG_SOLVE_PACK_OCCUPANCY_H

#include "solve/pack/problem.h"

struct occupancy;

snug_status snug_occupancy_create(struct pool *pool, const struct problem *problem,
                                  struct occupancy **occupancy);

snug_status snug_occupancy_add(struct occupancy *occupancy, const struct item *item,
                               uint64_t offset);

/* Starts a walk up through the holes that `item` fits. */
snug_status snug_occupancy_open(struct occupancy *occupancy, const struct item *item);

/* The lowest free, aligned offset from `offset` on, which must rise from call to call. */
uint64_t snug_occupancy_next(struct occupancy *occupancy, uint64_t offset);

/* The work of all walks and additions so far. */
uint64_t snug_occupancy_steps(const struct occupancy *occupancy);

/* How much higher than `offset`, the last result, the item could lie; SNUG_UNSET at the top. */
uint64_t snug_occupancy_headroom(const struct occupancy *occupancy, uint64_t offset);

/* Prefetches the data of the next few of `count` upcoming items. In a large problem it is scattered
 * over memory. */
void snug_occupancy_prefetch(const struct occupancy *occupancy, const uint32_t *upcoming,
                             size_t count);

#endif
