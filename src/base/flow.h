/* Minimum cuts, by the maximum flow algorithm of Dinic (1970). */
#ifndef SNUG_BASE_FLOW_H
#define SNUG_BASE_FLOW_H

#include "base/pool.h"

/* The capacity of an arc that no minimum cut may cross. */
#define UNCUTTABLE (UINT64_MAX / 2)

enum {
    SOURCE,
    SINK
};

struct flow_arc {
    uint64_t room;     /* The residual capacity. */
    uint32_t to, next; /* Arcs 2k and 2k + 1 are each other's reverse. */
};

struct flow_network {
    struct pool *pool;
    uint32_t node_count;
    uint32_t *first_arc;
    uint32_t *level; /* After a cut: nonzero on the source's side, the smallest one possible. */
    VEC(struct flow_arc) arcs;
};

snug_status snug_network_create(struct pool *pool, uint32_t node_count,
                                struct flow_network *network);
snug_status snug_add_arc(struct flow_network *network, uint32_t from, uint32_t to, uint64_t room);

/* The network must have a cut below 2^62. If `ticks` run out, this returns SNUG_OUT_OF_BUDGET and
 * `flow` is a lower bound. */
snug_status snug_min_cut(struct flow_network *network, int64_t *ticks, uint64_t *flow);

#endif
