/* A problem spelt out for the search: who meets whom, and who lives in each section. Searches on
 * several threads share one. Its items are sorted by their first sections, and none is empty. */
#ifndef SNUG_SOLVE_PACK_SEARCH_BOARD_H
#define SNUG_SOLVE_PACK_SEARCH_BOARD_H

#include "solve/pack/problem.h"

/* Lists are runs of one array: those of i are [first[i], first[i + 1]). */
struct board {
    const struct problem *problem;
    uint32_t *neighbours, *first_neighbour; /* For each item. */
    /* How far above the item its neighbour starts when it rests on the item, and the reverse. NULL
     * if all items are boxes. */
    int64_t *lifts, *drops;
    int64_t *heights;                 /* For each item, of its highest piece. */
    uint32_t *tenants, *first_tenant; /* For each section. */
    int64_t *tenant_lows;             /* Where in the tenant its piece starts; NULL for boxes. */
    uint32_t *first_item;             /* For each section: the first to start there or later. */
    /* Of two items that meet, one is above the other, and that order has no cycle. */
    bool is_layered;
};

/* An upper estimate of the entries that the lists would hold. */
snug_status snug_board_size(struct pool *pool, const struct problem *problem, uint64_t *entries);

snug_status snug_board_create(struct pool *pool, const struct problem *problem,
                              struct board *board);

static inline int64_t lift_of(const struct board *board, uint32_t item, uint32_t entry)
{
    return board->lifts ? board->lifts[entry] : board->heights[item];
}

static inline int64_t drop_of(const struct board *board, uint32_t entry)
{
    return board->drops ? board->drops[entry] : board->heights[board->neighbours[entry]];
}

#endif
