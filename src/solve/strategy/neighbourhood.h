/* Finds the best labels for some variables while the rest stay, by eliminating one after another.
 * Where a table would grow too large, a variable gives up its least likely labels, or all but the
 * present one. */
#ifndef SNUG_SOLVE_STRATEGY_NEIGHBOURHOOD_H
#define SNUG_SOLVE_STRATEGY_NEIGHBOURHOOD_H

#include "base/queue.h"
#include "solve/strategy/network.h"

enum {
    MAX_SCOPE = 16
};

struct offer {
    uint32_t label;
    double cost; /* Its own. */
};

struct cell {
    uint32_t variable;
    uint32_t count; /* Of its offers; the first is the present label. */
    size_t first_offer;
    uint32_t chosen; /* An offer. */
    /* For planning. */
    uint32_t degree, neighbour_count, room;
    size_t first_neighbour;
    uint64_t weight;
    uint32_t position; /* In the order; SNUG_NONE if it has none. */
    /* Once eliminated: its neighbours are its scope, and it has a table over them. */
    size_t first_entry, first_pick;
    uint32_t bucket, next_in_bucket;
};

struct neighbourhood {
    struct pool *pool;
    const struct network *network;
    const uint32_t *labels;
    uint32_t *cell_of; /* For each variable, or SNUG_NONE. */
    VEC(struct cell) cells;
    VEC(struct offer) offers;
    uint64_t max_table;
    bool halves; /* Its labels, rather than keep only one. */
    uint64_t random, ticks;
    id_vec neighbours, order;
    priority_queue queue;
    VEC(double) entries;
    VEC(uint16_t) picks;
    VEC(struct factor {
        size_t at;
        size_t strides[MAX_SCOPE];
    }) factors;
};

static inline uint32_t *neighbours_of(const struct neighbourhood *neighbourhood,
                                      const struct cell *cell)
{
    return FROM(neighbourhood->neighbours.at, cell->first_neighbour);
}

/* The first cell is the last to give up labels. */
snug_status snug_order_neighbourhood(struct neighbourhood *neighbourhood);
snug_status snug_solve_neighbourhood(struct neighbourhood *neighbourhood);

#endif
