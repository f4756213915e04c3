/* Minimum cuts, by Dinic's maximum flow. */
#ifndef SNUG_BASE_FLOW_H
#define SNUG_BASE_FLOW_H

#include "base/pool.h"

#define UNCUTTABLE (UINT64_MAX / 2)

enum {
    SOURCE,
    SINK
};

struct flow_arc {
    uint64_t room;
    uint32_t to, next; /* Arcs 2k and 2k + 1 are each other's reverse. */
};

struct flow_network {
    struct pool *pool;
    uint32_t node_count;
    uint32_t *first_arc;
    uint32_t *level; /* After the cut: not 0 on the source's side, which is as small as can be. */
    VEC(struct flow_arc) arcs;
};

snug_status snug_network_create(struct pool *pool, uint32_t node_count,
                                struct flow_network *network);
snug_status snug_add_arc(struct flow_network *network, uint32_t from, uint32_t to, uint64_t room);

/* Some cut must be below 2^62. If `ticks` run out, SNUG_OUT_OF_BUDGET, and `flow` is a lower bound.
 */
snug_status snug_min_cut(struct flow_network *network, int64_t *ticks, uint64_t *flow);

#endif
