/* An index of pieces by time alone, for items that move. It lists the pieces in the order of their
 * starts, and at every few sections those that are live there. */
#ifndef SNUG_SOLVE_PACK_NEIGHBOURS_H
#define SNUG_SOLVE_PACK_NEIGHBOURS_H

#include "solve/pack/problem.h"

struct neighbour {
    uint64_t low, high; /* In the arena. Both are 0 while its item has no place. */
    uint32_t end, item;
};

struct neighbour_index {
    struct neighbour *pieces;
    uint32_t *place_of; /* For each of the problem's pieces: its index in `pieces`. */
    uint32_t *starts;   /* For each section: the first piece that starts there or later. */
    /* The pieces that start before section k * stride and are live in it are listed in `crossing`,
     * from first_crossing[k] to first_crossing[k + 1]. */
    uint32_t stride, *crossing;
    size_t *first_crossing;
};

snug_status snug_index_neighbours(struct pool *pool, const struct problem *problem,
                                  struct neighbour_index *index);

/* SNUG_UNSET takes the item out. */
void snug_move_neighbour(struct neighbour_index *index, const struct problem *problem,
                         uint32_t item, uint64_t offset);

/* Lists the placed pieces that are live with this one, and returns how many. `found` needs room
 * for one more than all pieces. */
uint32_t snug_list_neighbours(const struct neighbour_index *index, const struct piece *piece,
                              uint32_t *found);

#endif
