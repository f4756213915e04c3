/* Splits a problem into parts that can be packed alone. An item that meets every other of its part
 * may as well lie at the bottom, and without it the rest often falls apart again. */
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

/* Items with no bytes are in no part. Unless `splits`, all others are in one. */
snug_status snug_partition(struct pool *pool, const struct problem *problem, bool splits,
                           struct partition *partition);

#endif
