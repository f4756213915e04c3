/* Orders of items, for the passes and searches that take them one by one. */
#ifndef SNUG_SOLVE_PACK_RANKING_H
#define SNUG_SOLVE_PACK_RANKING_H

#include "solve/pack/problem.h"

enum rank_key {
    BY_NOTHING,
    BY_SIZE,       /* This and the next three put the largest first. */
    BY_SIZE_CLASS, /* Sizes within an eighth are equal. */
    BY_DURATION,
    BY_AREA,
    BY_START, /* Earliest first. */
    BY_HINT,  /* Lowest first. */
    BY_LAST_ADDED
};

/* The most significant key comes first. Items that tie keep their order. */
struct ranking {
    enum rank_key keys[3];
};

const char *snug_rank_key_name(enum rank_key key);

snug_status snug_rank_items(struct pool *pool, const struct problem *problem,
                            struct ranking ranking, uint32_t **order);

#endif
