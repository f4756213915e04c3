/* What is live when a node runs depends only on the set of nodes that have run. The best such set
 * is a minimum cut, which both bounds every order and suggests a better one.
 *
 *     x --2--> p --8--> q --1--> end      Neither p nor q depends on n, or n on them.
 *           |        |        |
 *           2        8        1           The bytes live during n, if it runs here.
 *
 * The cheapest cut runs p and q before n. Each dependency is an arc that cannot be cut, so a node
 * never runs without its predecessors, as in Picard, "Maximal closure of a graph and applications
 * to combinatorial problems" (1976). */
#include "base/flow.h"
#include "schedule/order/search.h"
#include "schedule/order/tuning.h"

/* Gives each node a vertex: the source if it must run before the node at `now`, the sink if it
 * cannot, and otherwise one of its own. Returns the number of vertices. */
static uint32_t number_nodes(const struct dag *dag, const struct schedule *schedule, uint32_t now,
                             uint32_t *vertex)
{
    uint32_t count = 2;
    memset(vertex, 0xff, dag->node_count * sizeof *vertex);
    vertex[schedule->nodes[now]] = SINK;
    for (uint32_t i = now + 1; i-- > 0;) {
        struct ids before = dag->nodes[schedule->nodes[i]].predecessors;
        for (size_t p = 0; vertex[schedule->nodes[i]] != SNUG_NONE && p < before.count; p++)
            vertex[before.at[p]] = SOURCE;
    }
    for (uint32_t i = now; i < dag->node_count; i++) {
        struct ids after = dag->nodes[schedule->nodes[i]].successors;
        for (size_t s = 0; vertex[schedule->nodes[i]] == SINK && s < after.count; s++)
            vertex[after.at[s]] = SINK;
    }
    for (uint32_t t = 0; t < dag->node_count; t++)
        if (vertex[t] == SNUG_NONE)
            vertex[t] = count++;
    return count;
}

/* An alias class is cut if its producer has run and some reader has not. It goes through the vertex
 * `spare`, so that it counts once however many readers are left. */
static snug_status add_class(struct flow_network *network, const struct alias_class *alias_class,
                             const uint32_t *vertex, uint32_t spare, uint64_t *always_live)
{
    uint32_t from = alias_class->producer == SNUG_NONE ? SOURCE : vertex[alias_class->producer];
    bool outlasts = alias_class->is_kept, is_read_later = false;
    for (size_t r = 0; r < alias_class->readers.count; r++) {
        outlasts |= vertex[alias_class->readers.at[r]] == SINK;
        is_read_later |= vertex[alias_class->readers.at[r]] != SOURCE;
    }
    *always_live += outlasts && from == SOURCE ? alias_class->bytes : 0;
    if (outlasts || !is_read_later)
        return outlasts && from != SOURCE ? snug_add_arc(network, from, SINK, alias_class->bytes)
                                          : SNUG_OK;
    for (size_t r = 0; r < alias_class->readers.count; r++)
        TRY(snug_add_arc(network, spare, vertex[alias_class->readers.at[r]], UNCUTTABLE));
    return snug_add_arc(network, from, spare, alias_class->bytes);
}

static uint64_t possible_saving(const struct dag *dag, uint32_t id, const uint32_t *vertex)
{
    uint64_t saving = 0;
    for (uint32_t i = dag->nodes[id].first_reading; i < dag->nodes[id].end_reading; i++) {
        const struct alias_class *alias_class = &dag->classes.at[dag->readings.at[i].alias_class];
        bool can_die = !alias_class->is_kept;
        for (size_t r = 0; r < alias_class->readers.count; r++)
            can_die &=
                alias_class->readers.at[r] == id || vertex[alias_class->readers.at[r]] != SINK;
        saving += can_die ? dag->readings.at[i].saving : 0;
    }
    return saving;
}

snug_status snug_cut_at(struct pool *pool, const struct dag *dag, const struct schedule *schedule,
                        uint32_t now, int64_t *ticks, uint64_t *least, uint32_t *order)
{
    struct flow_network network;
    uint32_t *vertex, id = schedule->nodes[now];
    uint64_t always_live = 0, flow = 0;
    NEW(pool, vertex, dag->node_count);
    uint32_t vertices = number_nodes(dag, schedule, now, vertex);
    TRY(snug_network_create(pool, vertices + (uint32_t)dag->classes.count, &network));
    for (uint32_t t = 0; t < dag->node_count; t++)
        for (size_t p = 0; p < dag->nodes[t].predecessors.count; p++)
            TRY(snug_add_arc(&network, vertex[t], vertex[dag->nodes[t].predecessors.at[p]],
                             UNCUTTABLE));
    for (uint32_t s = 0; s < dag->classes.count; s++)
        TRY(add_class(&network, &dag->classes.at[s], vertex, vertices + s, &always_live));
    *ticks -= TICKS_PER_CUT_ELEMENT * (int64_t)(dag->node_count + dag->readings.count);
    snug_status status = snug_min_cut(&network, ticks, &flow);
    *least = height_with(&dag->nodes[id], always_live + flow, possible_saving(dag, id, vertex));
    TRY(status);
    for (uint32_t i = 0; i < dag->node_count; i++)
        if (network.level[vertex[schedule->nodes[i]]])
            *order++ = schedule->nodes[i];
    *order++ = id;
    for (uint32_t i = 0; i < dag->node_count; i++)
        if (i != now && !network.level[vertex[schedule->nodes[i]]])
            *order++ = schedule->nodes[i];
    return SNUG_OK;
}
