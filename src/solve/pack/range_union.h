/* The union of a changing set of byte ranges, as a segment tree. The time to list it grows with
 * the number of disjoint runs, not of ranges. */
#ifndef SNUG_SOLVE_PACK_RANGE_UNION_H
#define SNUG_SOLVE_PACK_RANGE_UNION_H

#include "base/pool.h"

struct byte_run {
    uint64_t low, high;
};

struct union_node {
    int32_t ranges; /* How many cover all of this node but not all of its parent. */
    bool has_any, has_all;
};

struct range_union {
    VEC(uint64_t) edges;
    VEC(struct union_node) nodes; /* A tree over the intervals between the edges. */
    VEC(struct byte_run) runs;
};

/* Starts with an empty union. `edges` must already hold both ends of every future range, in any
 * order. */
snug_status snug_union_open(struct pool *pool, struct range_union *set);

/* `change` is 1 to add the range, and -1 to remove it. */
void snug_union_change(struct range_union *set, struct byte_run range, int change);

/* Fills `runs`, from the lowest up. No two of them touch. */
snug_status snug_union_list(struct pool *pool, struct range_union *set);

#endif
