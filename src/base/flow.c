#include "base/flow.h"

#include "base/arith.h"

snug_status snug_network_create(struct pool *pool, uint32_t node_count,
                                struct flow_network *network)
{
    *network = (struct flow_network){.pool = pool, .node_count = node_count};
    NEW(pool, network->first_arc, node_count);
    NEW(pool, network->level, node_count);
    RESERVE(pool, network->arcs, 2);
    memset(network->first_arc, 0xff, node_count * sizeof *network->first_arc);
    return SNUG_OK;
}

snug_status snug_add_arc(struct flow_network *network, uint32_t from, uint32_t to, uint64_t room)
{
    if (from == to || from == SINK || to == SOURCE)
        return SNUG_OK;
    PUSH(network->pool, network->arcs, (struct flow_arc){room, to, network->first_arc[from]});
    PUSH(network->pool, network->arcs, (struct flow_arc){0, from, network->first_arc[to]});
    network->first_arc[from] = (uint32_t)network->arcs.count - 2;
    network->first_arc[to] = (uint32_t)network->arcs.count - 1;
    return SNUG_OK;
}

static bool reaches_sink(struct flow_network *network, uint32_t *queue)
{
    memset(network->level, 0, network->node_count * sizeof *network->level);
    network->level[queue[0] = SOURCE] = 1;
    for (uint32_t next = 0, end = 1; next < end && !network->level[SINK]; next++) {
        for (uint32_t a = network->first_arc[queue[next]]; a != SNUG_NONE;
             a = network->arcs.at[a].next) {
            struct flow_arc arc = network->arcs.at[a];
            if (arc.room && !network->level[arc.to])
                network->level[queue[end++] = arc.to] = network->level[queue[next]] + 1;
        }
    }
    return network->level[SINK];
}

/* Pushes as much flow as the path takes. Returns the number of arcs before the first full one. */
static uint32_t augment(struct flow_arc *arcs, const uint32_t *path, uint32_t length,
                        uint64_t *flow)
{
    uint32_t narrowest = 0;
    for (uint32_t i = 1; i < length; i++)
        if (arcs[path[i]].room < arcs[path[narrowest]].room)
            narrowest = i;
    uint64_t amount = arcs[path[narrowest]].room;
    for (uint32_t i = 0; i < length; i++) {
        arcs[path[i]].room -= amount;
        arcs[path[i] ^ 1].room += amount;
    }
    *flow += amount;
    return narrowest;
}

/* Finds a blocking flow in the level graph. */
static void block_paths(struct flow_network *network, uint32_t *path, uint32_t *next_arc,
                        int64_t *ticks, uint64_t *flow)
{
    struct flow_arc *arcs = network->arcs.at;
    for (uint32_t length = 0; *ticks > 0;) {
        uint32_t at = length ? arcs[path[length - 1]].to : SOURCE, *arc = &next_arc[at];
        if (at == SINK) {
            *ticks -= 4 * (int64_t)length;
            length = augment(arcs, path, length, flow);
            continue;
        }
        while (*arc != SNUG_NONE &&
               !(arcs[*arc].room && network->level[arcs[*arc].to] == network->level[at] + 1))
            *arc = arcs[*arc].next;
        if (*arc != SNUG_NONE) {
            path[length++] = *arc;
        } else if (length--) {
            network->level[at] = 0;
        } else {
            return;
        }
    }
}

snug_status snug_min_cut(struct flow_network *network, int64_t *ticks, uint64_t *flow)
{
    uint32_t *path, *next_arc;
    NEW(network->pool, path, network->node_count);
    NEW(network->pool, next_arc, network->node_count);
    for (*flow = 0; reaches_sink(network, path);) {
        if ((*ticks -= 8 * (int64_t)network->arcs.count + network->node_count) <= 0)
            return SNUG_OUT_OF_BUDGET;
        memcpy(next_arc, network->first_arc, network->node_count * sizeof *next_arc);
        block_paths(network, path, next_arc, ticks, flow);
    }
    return SNUG_OK;
}
