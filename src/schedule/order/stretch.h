/* A stretch, or range of positions, of a schedule as a small problem of its own. A set of its nodes
 * is a short bit set. */
#ifndef SNUG_SCHEDULE_ORDER_STRETCH_H
#define SNUG_SCHEDULE_ORDER_STRETCH_H

#include "analysis/dag.h"
#include "schedule/order/order.h"

/* A node's read of an alias class whose last reader is in the stretch. */
struct local_reading {
    uint64_t bytes, saving;
    struct ids readers;
};

struct local_node {
    struct ids predecessors, successors;
    struct local_reading *readings;
    uint32_t reading_count, glued;
    const struct dag_node *node;
    int64_t increment; /* See snug_increment_of. */
    uint64_t hash;     /* Random. A set's hash is the XOR of its members'. */
};

/* Nodes are numbered by their positions from the stretch's start. */
struct stretch {
    struct local_node *nodes;
    uint32_t count;
    size_t words; /* The length of one bit set. */
    uint64_t ceiling;
    uint32_t *pending; /* A stack of the nodes that snug_advance has yet to look at. */
    size_t pending_room;
    int64_t ticks;
};

/* Which nodes have run, and what follows from that. */
struct progress {
    uint64_t *sets; /* Two bit sets: the nodes that have run, then those that are ready. */
    uint64_t live, hash;
    int64_t increment;
    uint32_t done;
};

snug_status snug_stretch_of(struct pool *pool, const struct dag *dag,
                            const struct schedule *schedule, uint32_t first, uint32_t end,
                            uint64_t seed, struct stretch *stretch, struct progress *start);

/* Runs a ready node, the nodes glued to it, and then all that add no live bytes, since running
 * those early never hurts. Returns false if that passes the ceiling. If `log` is not NULL, each
 * node is written there at its position. */
bool snug_advance(struct stretch *stretch, struct progress *progress, uint32_t node, uint32_t *log);

#endif
