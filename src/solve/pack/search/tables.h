/* The search's lookup tables: each item's neighbours, which overlap it in time, and each section's
 * occupants. Searches on several threads share them. The problem's items must be sorted by their
 * first sections, and none may be empty. */
#ifndef SNUG_SOLVE_PACK_SEARCH_TABLES_H
#define SNUG_SOLVE_PACK_SEARCH_TABLES_H

#include "solve/pack/problem.h"

/* Lists are runs of one array: those of i are [first[i], first[i + 1]). */
struct search_tables {
    const struct problem *problem;
    uint32_t *neighbours, *first_neighbour; /* For each item. */
    /* For each neighbour: its least distance above the item if it lies on top (lift), and the
     * item's above it otherwise (drop). Both are NULL if all items are boxes. */
    int64_t *lifts, *drops;
    int64_t *heights;                     /* For each item: the top of its highest piece. */
    uint32_t *occupants, *first_occupant; /* For each section. */
    int64_t *occupant_lows;               /* The low end of each one's piece, or NULL for all 0. */
    uint32_t *first_item; /* For each section: the first item starting there or later. */
    /* True if in every packing, each item is wholly above or below each neighbour, and that order
     * has no cycle. Only then is the bottom-up search complete. */
    bool is_layered;
};

/* An upper estimate of the entries that the lists would hold. */
snug_status snug_tables_size(struct pool *pool, const struct problem *problem, uint64_t *entries);

snug_status snug_tables_create(struct pool *pool, const struct problem *problem,
                               struct search_tables *tables);

static inline int64_t lift_of(const struct search_tables *tables, uint32_t item, uint32_t entry)
{
    return tables->lifts ? tables->lifts[entry] : tables->heights[item];
}

static inline int64_t drop_of(const struct search_tables *tables, uint32_t entry)
{
    return tables->drops ? tables->drops[entry] : tables->heights[tables->neighbours[entry]];
}

#endif
