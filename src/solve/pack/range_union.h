/* The union of byte ranges that come and go. Listing it costs by its runs, not by the ranges. */
#ifndef SNUG_SOLVE_PACK_RANGE_UNION_H
#define SNUG_SOLVE_PACK_RANGE_UNION_H

#include "base/pool.h"

struct byte_run {
    uint64_t low, high;
};

struct union_node {
    int32_t ranges; /* That cover all of it, and not all of its parent. */
    bool has_any, has_all;
};

struct range_union {
    VEC(uint64_t) edges;
    VEC(struct union_node) nodes; /* A tree over the stretches between the edges. */
    VEC(struct byte_run) runs;
};

/* Empties it. Call once `edges` holds both ends of every range to come, in any order. */
snug_status snug_union_open(struct pool *pool, struct range_union *set);

/* `change` is 1 for a range that comes, and -1 for one that goes. */
void snug_union_change(struct range_union *set, struct byte_run range, int change);

/* Fills `runs`, from the lowest up. No two of them touch. */
snug_status snug_union_list(struct pool *pool, struct range_union *set);

#endif
