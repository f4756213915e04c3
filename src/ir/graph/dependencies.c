/* Gathers every reason for one operator to run before another, and sorts each region by them. */
#include <stdio.h>
#include <string.h>

#include "base/queue.h"
#include "ir/graph/graph.h"

struct gatherer {
    struct pool *pool;
    snug_graph *graph;
    link_vec edges;      /* From an operator to one that must run first. */
    uint32_t *last_user; /* For each state tensor: one more than the operator. */
    uint32_t last_effect, last_random;
    id_vec state_users; /* Since the last effect. */
};

static snug_status wait_for(struct gatherer *gatherer, uint32_t op, uint32_t first)
{
    const struct op *ops = gatherer->graph->ops.at;
    if (first != SNUG_NONE && !ops[first].folded && ops[first].region == ops[op].region)
        PUSH(gatherer->pool, gatherer->edges, (struct link){op, first});
    return SNUG_OK;
}

static snug_status wait_for_readers(struct gatherer *gatherer, uint32_t op, uint32_t destroyed)
{
    if (!is_value(gatherer->graph, destroyed))
        return SNUG_OK;
    struct ids readers = gatherer->graph->tensors.at[destroyed].readers;
    for (size_t i = 0; i < readers.count; i++)
        if (readers.at[i] != op)
            TRY(wait_for(gatherer, op, readers.at[i]));
    return SNUG_OK;
}

static snug_status wait_for_state(struct gatherer *gatherer, uint32_t op, struct ids tensors)
{
    for (size_t i = 0; i < tensors.count; i++) {
        uint32_t tensor = tensors.at[i];
        if (tensor == SNUG_NONE ||
            gatherer->graph->tensors.at[tensor].storage < SNUG_STORAGE_STATE ||
            gatherer->last_user[tensor] == op + 1)
            continue;
        TRY(wait_for(gatherer, op, gatherer->last_user[tensor] - 1));
        TRY(wait_for(gatherer, op, gatherer->last_effect));
        gatherer->last_user[tensor] = op + 1;
        PUSH(gatherer->pool, gatherer->state_users, op);
    }
    return SNUG_OK;
}

/* An effect may touch any state, so no user of state may be moved across it. */
static snug_status wait_for_effects(struct gatherer *gatherer, uint32_t id)
{
    const struct op *op = &gatherer->graph->ops.at[id];
    bool has_effects = op->has_effects;
    for (size_t i = 0; i < op->regions.count; i++)
        has_effects |= gatherer->graph->regions.at[op->regions.at[i]].has_effects;
    if (!has_effects) {
        TRY(wait_for_state(gatherer, id, op->inputs));
        return wait_for_state(gatherer, id, op->outputs);
    }
    TRY(wait_for(gatherer, id, gatherer->last_effect));
    while (gatherer->state_users.count)
        TRY(wait_for(gatherer, id, gatherer->state_users.at[--gatherer->state_users.count]));
    gatherer->last_effect = id;
    return SNUG_OK;
}

static bool uses_random(const snug_graph *graph, const struct op *op)
{
    bool draws = op->is_random;
    for (size_t i = 0; i < op->regions.count; i++)
        draws |= graph->regions.at[op->regions.at[i]].is_random;
    return draws;
}

static snug_status gather(struct gatherer *gatherer, uint32_t id, snug_error *err)
{
    const snug_graph *graph = gatherer->graph;
    const struct op *op = &graph->ops.at[id];
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (is_value(graph, op->inputs.at[i]))
            TRY(wait_for(gatherer, id, graph->tensors.at[op->inputs.at[i]].producer));
        if (snug_updates_in_loop(graph, op, i))
            TRY(wait_for_readers(gatherer, id, op->inputs.at[i]));
    }
    for (size_t i = 0; i < op->after.count; i++) {
        if (op->after.at[i] >= graph->ops.count ||
            graph->ops.at[op->after.at[i]].region != op->region)
            return BAD_INPUT(err,
                             "operator '%s' must run after operator %" PRIu32
                             ", which is not in its region",
                             op->name, op->after.at[i]);
        TRY(wait_for(gatherer, id, op->after.at[i]));
    }
    for (size_t i = 0; i < op->sharing_count; i++)
        if (op->sharing[i].required && op->sharing[i].kind != SNUG_SHARING_VIEW)
            TRY(wait_for_readers(gatherer, id, op->sharing[i].input));
    if (uses_random(graph, op)) {
        TRY(wait_for(gatherer, id, gatherer->last_random));
        gatherer->last_random = id;
    }
    return wait_for_effects(gatherer, id);
}

static uint32_t stuck_predecessor(const snug_graph *graph, const uint32_t *unmet, uint32_t op)
{
    const uint32_t *predecessor = graph->ops.at[op].predecessors.at;
    while (!unmet[*predecessor])
        predecessor++;
    return *predecessor;
}

static snug_status report_cycle(struct pool *scratch, snug_graph *graph, const uint32_t *unmet,
                                uint32_t op, snug_error *err)
{
    enum {
        SHOWN = 6
    };
    char chain[SHOWN * 140] = "";
    bool *seen;
    NEW(scratch, seen, graph->ops.count);
    for (; !seen[op]; op = stuck_predecessor(graph, unmet, op))
        seen[op] = true;
    uint32_t next = stuck_predecessor(graph, unmet, op);
    for (int i = 0; i < SHOWN && next != op; i++, next = stuck_predecessor(graph, unmet, next))
        snprintf(chain + strlen(chain), sizeof chain - strlen(chain), "'%.100s', which waits for ",
                 graph->ops.at[next].name);
    graph->blame.op = op;
    return BAD_INPUT(err, "the operators form a cycle: '%.100s' waits for %s%s'%.100s'",
                     graph->ops.at[op].name, chain, next == op ? "" : "others, and they for ",
                     graph->ops.at[op].name);
}

static snug_status sort_region(struct pool *scratch, snug_graph *graph, struct region *region,
                               const struct ids *successors, uint32_t *unmet, snug_error *err)
{
    priority_queue ready = {0};
    uint32_t *order;
    NEW(&graph->pool, order, region->end_op - region->first_op);
    region->order = (struct ids){order, 0};
    for (uint32_t op = region->first_op; op < region->end_op; op++)
        if (!unmet[op] && !graph->ops.at[op].folded)
            TRY(snug_queue_push(scratch, &ready, 0, op));
    while (ready.count) {
        uint32_t op = order[region->order.count++] = snug_queue_pop(&ready).id;
        for (size_t i = 0; i < successors[op].count; i++)
            if (--unmet[successors[op].at[i]] == 0)
                TRY(snug_queue_push(scratch, &ready, 0, successors[op].at[i]));
    }
    snug_release(scratch, ready.at);
    for (uint32_t op = region->first_op; op < region->end_op; op++)
        if (unmet[op])
            return report_cycle(scratch, graph, unmet, op, err);
    return SNUG_OK;
}

snug_status snug_order_by_dependencies(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    struct gatherer gatherer = {
        .pool = scratch, .graph = graph, .last_effect = SNUG_NONE, .last_random = SNUG_NONE};
    struct ids *predecessors, *successors;
    uint32_t *unmet;
    NEW(scratch, gatherer.last_user, graph->tensors.count);
    NEW(scratch, unmet, graph->ops.count);
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        graph->blame = (struct blame){SNUG_NONE, id};
        if (!graph->ops.at[id].folded)
            TRY(gather(&gatherer, id, err));
    }
    TRY(snug_group_links(&graph->pool, scratch, &gatherer.edges, graph->ops.count, &predecessors));
    for (size_t i = 0; i < gatherer.edges.count; i++)
        gatherer.edges.at[i] = (struct link){gatherer.edges.at[i].id, gatherer.edges.at[i].key};
    TRY(snug_group_links(scratch, scratch, &gatherer.edges, graph->ops.count, &successors));
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        graph->ops.at[id].predecessors = predecessors[id];
        unmet[id] = (uint32_t)predecessors[id].count;
    }
    for (size_t r = 0; r < graph->regions.count; r++)
        TRY(sort_region(scratch, graph, &graph->regions.at[r], successors, unmet, err));
    return SNUG_OK;
}
