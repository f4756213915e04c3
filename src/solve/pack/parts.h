/* Splits a problem into parts that can be packed separately. An item that overlaps all others of
 * its part in time may as well lie at the bottom. Once it is peeled off, the rest often splits
 * again:
 *
 *       bbbbb      ddddddd      a overlaps every other item, so it goes to offset 0.
 *         ccccc  eeee           {b, c} and {d, e} are then two parts, each with
 *       aaaaaaaaaaaaaaaaaa      a's size as its base.
 */
#ifndef SNUG_SOLVE_PACK_PARTS_H
#define SNUG_SOLVE_PACK_PARTS_H

#include "solve/pack/problem.h"

struct part {
    uint32_t first, end; /* In `items`, where they are sorted by their first sections. */
    uint64_t base;       /* The height of the items peeled off below it. */
};

struct partition {
    uint32_t *items;
    id_vec peeled;
    uint64_t *offsets; /* For each item; final for those that are in no part. */
    VEC(struct part) parts;
};

/* Items with no bytes are in no part. If `splits` is false, all others form a single part. */
snug_status snug_partition(struct pool *pool, const struct problem *problem, bool splits,
                           struct partition *partition);

#endif
