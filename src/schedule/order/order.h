/* Finds an order of the operators with a low peak of live bytes, counting what they can share. */
#ifndef SNUG_SCHEDULE_ORDER_ORDER_H
#define SNUG_SCHEDULE_ORDER_ORDER_H

#include "base/deadline.h"
#include "ir/graph/graph.h"

struct order_request {
    const snug_graph *graph;
    const snug_options *options; /* Its level of sharing must not be the default. */
    const uint64_t *scratch;     /* The runtime's extra bytes for each operator, or NULL. */
    struct deadline *deadline;
};

/* `best` and `familiar` each have an order for each region. */
struct ordering {
    struct ids *best;
    struct ids *familiar; /* Has the same peak, but keeps the given order where it can. */
    uint64_t peak;
    uint64_t lower_bound; /* On every order's peak; 0 if the graph's sharing allows no proof. */
};

snug_status snug_order(struct pool *pool, const struct order_request *request,
                       struct ordering *ordering);

#endif
