/* The public calls that build a problem and check a choice. */
#include "solve/strategy/choices.h"

#include "base/options.h"
#include "base/sort.h"

static snug_status create(const snug_allocator *allocator, snug_choices **choices)
{
    struct pool pool = snug_pool(allocator);
    NEW(&pool, *choices, 1);
    (*choices)->pool = pool;
    return SNUG_OK;
}

static snug_status copy_numbers(snug_choices *choices, const uint64_t *numbers, size_t count,
                                const uint64_t **copy, snug_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] > INT64_MAX)
            return BAD_INPUT(err, "a cost or a usage is 2^63 or more");
    NEED(*copy = snug_copy(&choices->pool, numbers, count * sizeof *numbers));
    return SNUG_OK;
}

static snug_status add_node(snug_choices *choices, const snug_node_spec *given, uint32_t *id,
                            snug_error *err)
{
    snug_node_spec spec = SNUG_NODE_SPEC_INIT;
    TRY(snug_take_struct(&spec, given, "snug_node_spec", err));
    if (!choices || choices->nodes.count >= MAX_COUNT)
        return BAD_INPUT(err, "the problem is NULL, or has 2^26 nodes");
    if (!spec.strategy_count || spec.strategy_count > MAX_STRATEGIES || !spec.costs)
        return BAD_INPUT(err, "a node needs 1 to %d strategies, each with a cost", MAX_STRATEGIES);
    struct choice_node node = {
        .count = (uint32_t)spec.strategy_count, .lower = spec.lower, .upper = spec.upper};
    TRY(copy_numbers(choices, spec.costs, node.count, &node.costs, err));
    if (spec.usages && spec.lower < spec.upper)
        TRY(copy_numbers(choices, spec.usages, node.count, &node.usages, err));
    PUSH(&choices->pool, choices->nodes, node);
    if (id)
        *id = (uint32_t)choices->nodes.count - 1;
    return SNUG_OK;
}

static snug_status add_edge(snug_choices *choices, struct choice_edge edge, snug_error *err)
{
    uint64_t combinations = 1;
    if (!choices || !edge.nodes || !edge.costs || choices->edges.count >= MAX_COUNT)
        return BAD_INPUT(err,
                         "the problem, the nodes or the costs are NULL, or there are 2^26 edges");
    if (!edge.node_count || edge.node_count > MAX_RANK)
        return BAD_INPUT(err, "an edge needs 1 to %d nodes", MAX_RANK);
    for (size_t i = 0; i < edge.node_count; i++) {
        if (edge.nodes[i] >= choices->nodes.count)
            return BAD_INPUT(err, "node %" PRIu32 " does not exist: there are %zu", edge.nodes[i],
                             choices->nodes.count);
        combinations = saturating_mul(combinations, choices->nodes.at[edge.nodes[i]].count);
    }
    if (combinations != edge.cost_count)
        return BAD_INPUT(err, "there are %zu costs for %" PRIu64 " combinations of strategies",
                         edge.cost_count, combinations);
    if (edge.node_count > 2 && combinations > MAX_STRATEGIES)
        return BAD_INPUT(err, "an edge of more than two nodes can have at most %d costs",
                         MAX_STRATEGIES);
    TRY(copy_numbers(choices, edge.costs, edge.cost_count, &edge.costs, err));
    NEED(edge.nodes = snug_copy(&choices->pool, edge.nodes, edge.node_count * sizeof *edge.nodes));
    PUSH(&choices->pool, choices->edges, edge);
    return SNUG_OK;
}

snug_status snug_sort_events(struct pool *pool, const snug_choices *choices, id_vec *events)
{
    uint64_t *times;
    NEW(pool, times, 2 * choices->nodes.count);
    for (uint32_t is_start = 0; is_start < 2; is_start++) {
        for (uint32_t n = 0; n < choices->nodes.count; n++) {
            const struct choice_node *node = &choices->nodes.at[n];
            times[2 * n + is_start] = ordered_key(is_start ? node->lower : node->upper);
            if (node->usages)
                PUSH(pool, *events, 2 * n + is_start);
        }
    }
    TRY(snug_sort_ids(pool, events->at, events->count, times));
    snug_release(pool, times);
    return SNUG_OK;
}

snug_status snug_evaluate_choice(struct pool *pool, const snug_choices *choices,
                                 const uint32_t *strategies, snug_choice *result)
{
    id_vec events = {0};
    uint64_t load = 0;
    *result = (snug_choice)SNUG_CHOICE_INIT;
    if (!choices->nodes.count) /* Then `strategies` may be NULL. */
        return SNUG_OK;
    for (size_t n = 0; n < choices->nodes.count; n++)
        result->cost = total_plus(result->cost, choices->nodes.at[n].costs[strategies[n]]);
    FOR_EACH (const struct choice_edge, edge, choices->edges)
        result->cost = total_plus(result->cost, edge->costs[entry_of(choices, edge, strategies)]);
    TRY(snug_sort_events(pool, choices, &events));
    for (size_t i = 0; i < events.count && load != UINT64_MAX; i++) {
        const struct choice_node *node = &choices->nodes.at[events.at[i] / 2];
        uint64_t usage = node->usages[strategies[events.at[i] / 2]];
        load = events.at[i] % 2 ? saturating_add(load, usage) : load - usage;
        if (load > result->peak)
            result->peak = load, result->peak_time = node->lower;
    }
    snug_release(pool, events.at);
    return SNUG_OK;
}

static snug_status check(struct pool *pool, const snug_choices *choices,
                         const snug_options *options, const uint32_t *strategies,
                         snug_choice *callers, snug_error *err)
{
    snug_choice result;
    if (!choices || (!strategies && choices->nodes.count))
        return BAD_INPUT(err, "the problem or the strategies are NULL");
    for (size_t n = 0; n < choices->nodes.count; n++)
        if (strategies[n] >= choices->nodes.at[n].count)
            return FAIL(err, SNUG_FAULT,
                        "node %zu has %" PRIu32 " strategies, so none is number %" PRIu32, n,
                        choices->nodes.at[n].count, strategies[n]);
    TRY(snug_evaluate_choice(pool, choices, strategies, &result));
    snug_give_struct(callers, &result);
    if (result.peak > snug_usable_capacity(options))
        return FAIL(err, SNUG_FAULT,
                    "at time %" PRId64 " the usage is %" PRIu64
                    ", which is over the limit of %" PRIu64,
                    result.peak_time, result.peak, snug_usable_capacity(options));
    return SNUG_OK;
}

snug_status snug_choices_create(const snug_allocator *allocator, snug_choices **choices,
                                snug_error *err)
{
    REFUSE_NULL(choices, err);
    snug_error own = {0};
    return snug_conclude(create(allocator, choices), &own, err);
}

snug_status snug_choices_add_node(snug_choices *choices, const snug_node_spec *node, uint32_t *id,
                                  snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_node(choices, node, id, &own), &own, err);
}

snug_status snug_choices_add_edge(snug_choices *choices, const uint32_t *nodes, size_t node_count,
                                  const uint64_t *costs, size_t cost_count, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(
        add_edge(choices, (struct choice_edge){nodes, costs, node_count, cost_count}, &own), &own,
        err);
}

snug_status snug_check_choice(const snug_choices *choices, const snug_options *options,
                              const uint32_t *strategies, snug_choice *result, snug_error *err)
{
    snug_error own = {0};
    snug_options taken;
    TRY(snug_conclude(snug_take_options(&taken, options, &own), &own, err));
    struct pool pool = snug_pool(taken.allocator);
    snug_status status = check(&pool, choices, &taken, strategies, result, &own);
    snug_pool_free(&pool);
    return snug_conclude(status, &own, err);
}

void snug_choices_destroy(snug_choices *choices)
{
    if (choices) {
        struct pool pool = choices->pool; /* The problem lies in its own pool. */
        snug_pool_free(&pool);
    }
}
