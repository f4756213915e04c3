/* Finds the best labels for some variables while all others keep theirs, by bucket elimination
 * (Dechter, "Bucket Elimination: A Unifying Framework for Reasoning", 1999). Eliminating a variable
 * replaces it with a table that holds its least cost for each combination of its neighbours'
 * labels:
 *
 *       a --- b                       b
 *       |     |     eliminate a     / |      t(b, c) = min over a of
 *       c --- d     ---------->    c--d                cost(a) + cost(a, b) + cost(a, c)
 *
 * The last variable then picks its best label, and the others follow in reverse order. Where a
 * table would grow too large, a variable drops the less likely half of its labels, or all but the
 * current one. */
#ifndef SNUG_SOLVE_STRATEGY_NEIGHBOURHOOD_H
#define SNUG_SOLVE_STRATEGY_NEIGHBOURHOOD_H

#include "base/queue.h"
#include "solve/strategy/network.h"

enum {
    MAX_SCOPE = 16 /* The most variables that one table can range over. */
};

/* A label that a variable may take in this neighbourhood. */
struct label_candidate {
    uint32_t label;
    double cost; /* With the multipliers applied, but without pairs. */
};

/* A variable of the neighbourhood. */
struct neighbourhood_member {
    uint32_t variable;
    uint32_t count; /* The number of candidates. The first is the current label. */
    size_t first_candidate;
    uint32_t chosen; /* The index of the best candidate. */
    /* These serve to find the order of elimination. */
    uint32_t degree, neighbour_count, room;
    size_t first_neighbour;
    uint64_t table_size;
    uint32_t position; /* Its place in that order, or SNUG_NONE. */
    /* Once it is eliminated, it has a table over its remaining neighbours, its scope. */
    size_t first_entry, first_pick;
    uint32_t bucket, next_in_bucket;
};

struct neighbourhood {
    struct pool *pool;
    const struct cost_network *network;
    const uint32_t *labels;
    uint32_t *member_of; /* For each variable, or SNUG_NONE. */
    VEC(struct neighbourhood_member) members;
    VEC(struct label_candidate) candidates;
    uint64_t max_table;
    bool halves; /* Narrowing keeps half of the labels, not just one. */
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
                                      const struct neighbourhood_member *member)
{
    return FROM(neighbourhood->neighbours.at, member->first_neighbour);
}

/* Picks the order of elimination. The first member is the last to lose labels. */
snug_status snug_order_neighbourhood(struct neighbourhood *neighbourhood);
snug_status snug_solve_neighbourhood(struct neighbourhood *neighbourhood);

#endif
