#include "solve/strategy/network.h"

#include "base/sort.h"

static snug_status add_variable(struct cost_network *network, uint32_t count)
{
    PUSH(&network->pool, network->variables,
         (struct variable){.count = count, .first = network->label_count});
    network->label_count += count;
    network->widest = MAX(network->widest, count);
    return SNUG_OK;
}

static snug_status compose(struct pool *pool, const struct cost_network *network,
                           struct label_map outer, const uint32_t *inner, struct label_map *map)
{
    uint32_t count = network->variables.at[outer.variable].count,
             *of_label = snug_alloc_small(pool, count * sizeof *of_label);
    NEED(of_label);
    for (uint32_t label = 0; label < count; label++)
        of_label[label] = inner[outer.of_label[label]];
    *map = (struct label_map){outer.variable, of_label};
    return SNUG_OK;
}

/* Adds an old pair's costs to `costs`. If both of its ends now belong to one variable, only the
 * diagonal counts. */
static void add_costs(const struct cost_network *old, const struct pair *pair,
                      const struct cost_network *made, const struct label_map *maps, double *costs)
{
    struct label_map a = maps[pair->a], b = maps[pair->b];
    size_t rows = made->variables.at[a.variable].count,
           columns = made->variables.at[b.variable].count, width = old->variables.at[pair->b].count;
    size_t row_stride = a.variable < b.variable ? columns : 1,
           column_stride = a.variable > b.variable ? rows : a.variable < b.variable;
    for (size_t i = 0; i < rows; i++) {
        size_t first = a.variable == b.variable ? i : 0,
               end = a.variable == b.variable ? i + 1 : columns;
        for (size_t j = first; j < end; j++) {
            size_t entry = a.of_label[i] * width + b.of_label[j];
            costs[i * row_stride + j * column_stride] +=
                pair->given ? (double)pair->given[entry] : pair->costs[entry];
        }
    }
}

static snug_status merge_pairs(struct pool *scratch, const struct cost_network *old,
                               const struct label_map *maps, struct cost_network *made)
{
    uint64_t *keys;
    uint32_t *order;
    NEW(scratch, keys, old->pairs.count);
    for (size_t i = 0; i < old->pairs.count; i++) {
        uint32_t a = maps[old->pairs.at[i].a].variable, b = maps[old->pairs.at[i].b].variable;
        keys[i] = (uint64_t)MIN(a, b) << 32 | MAX(a, b);
    }
    TRY(snug_sorted_ids(scratch, old->pairs.count, keys, &order));
    for (size_t i = 0; i < old->pairs.count; i++) {
        struct pair pair = {(uint32_t)(keys[order[i]] >> 32), (uint32_t)keys[order[i]], NULL, NULL};
        bool is_own = !pair.a || pair.a == pair.b;
        if (!is_own && (!i || keys[order[i - 1]] != keys[order[i]])) {
            size_t entries =
                (size_t)made->variables.at[pair.a].count * made->variables.at[pair.b].count;
            NEW(&made->pool, pair.costs, entries);
            PUSH(&made->pool, made->pairs, pair);
            made->entry_count += entries;
        }
        add_costs(old, &old->pairs.at[order[i]], made, maps,
                  is_own ? made->costs + made->variables.at[pair.b].first
                         : made->pairs.at[made->pairs.count - 1].costs);
    }
    return SNUG_OK;
}

static snug_status list_arcs(struct cost_network *network)
{
    struct variable *variables = network->variables.at;
    struct arc *arcs;
    NEW(&network->pool, arcs, 2 * network->pairs.count);
    for (size_t p = 0; p < network->pairs.count; p++)
        variables[network->pairs.at[p].a].arc_count++,
            variables[network->pairs.at[p].b].arc_count++;
    for (size_t v = 0; v < network->variables.count; v++) {
        variables[v].arcs = arcs;
        arcs += variables[v].arc_count;
        variables[v].arc_count = 0;
    }
    for (uint32_t p = 0; p < network->pairs.count; p++) {
        const struct pair *pair = &network->pairs.at[p];
        struct variable *a = &variables[pair->a], *b = &variables[pair->b];
        a->arcs[a->arc_count++] = (struct arc){pair->b, p, b->count, 1, pair->costs};
        b->arcs[b->arc_count++] = (struct arc){pair->a, p, 1, b->count, pair->costs};
    }
    return SNUG_OK;
}

static snug_status list_usages(struct cost_network *network)
{
    size_t node_count = network->choices->nodes.count;
    struct label_usage *usages;
    NEW(&network->pool, usages, node_count);
    for (size_t n = 0; n < node_count; n++)
        network->variables.at[network->nodes[n].variable].usage_count++;
    FOR_EACH (struct variable, variable, network->variables) {
        variable->usages = usages;
        usages += variable->usage_count;
        variable->usage_count = 0;
    }
    for (uint32_t n = 0; n < node_count; n++) {
        struct variable *variable = &network->variables.at[network->nodes[n].variable];
        int64_t *bytes = snug_alloc_small(&network->pool, variable->count * sizeof *bytes), any = 0;
        NEED(bytes);
        for (uint32_t label = 0; label < variable->count; label++)
            any |= bytes[label] =
                extra_of(network->sections, network->choices, n, network->nodes[n].of_label[label]);
        if (any)
            variable->usages[variable->usage_count++] =
                (struct label_usage){network->sections->ranges[n], bytes};
    }
    return SNUG_OK;
}

static snug_status fill(struct cost_network *old, const struct label_map *maps,
                        const uint32_t *counts, size_t count, struct cost_network *made)
{
    for (size_t v = 0; v < count; v++)
        TRY(add_variable(made, counts[v]));
    NEW(&made->pool, made->costs, made->label_count);
    for (size_t v = 0; v < old->variables.count; v++) {
        const struct variable *variable = &made->variables.at[maps[v].variable];
        for (uint32_t label = 0; label < variable->count; label++)
            made->costs[variable->first + label] +=
                old->costs[old->variables.at[v].first + maps[v].of_label[label]];
    }
    TRY(merge_pairs(&old->pool, old, maps, made));
    NEW(&made->pool, made->nodes, old->choices->nodes.count);
    for (size_t n = 0; n < old->choices->nodes.count; n++)
        TRY(compose(&made->pool, made, maps[old->nodes[n].variable], old->nodes[n].of_label,
                    &made->nodes[n]));
    TRY(list_arcs(made));
    return list_usages(made);
}

snug_status snug_rebuild_network(struct cost_network *network, const struct label_map *maps,
                                 const uint32_t *counts, size_t count)
{
    struct cost_network made = {.pool = snug_pool(&network->pool.allocator),
                                .choices = network->choices,
                                .sections = network->sections};
    snug_status status = fill(network, maps, counts, count, &made);
    snug_pool_free(&network->pool);
    *network = made;
    return status;
}

/* An edge of more than two nodes becomes a variable with a label for each of its costs. This adds
 * the pairs that make that label agree with each node's strategy. */
static snug_status link_to_nodes(struct cost_network *network, const struct choice_edge *edge,
                                 uint32_t own)
{
    for (size_t i = edge->node_count, stride = 1; i-- > 0;) {
        size_t count = network->choices->nodes.at[edge->nodes[i]].count;
        struct pair pair = {own, edge->nodes[i] + 1, NULL, NULL};
        NEW(&network->pool, pair.costs, edge->cost_count * count);
        for (size_t entry = 0; entry < edge->cost_count * count; entry++)
            /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every node has a strategy. */
            pair.costs[entry] = entry / count / stride % count == entry % count ? 0 : IMPOSSIBLE;
        PUSH(&network->pool, network->pairs, pair);
        stride *= count;
    }
    return SNUG_OK;
}

static snug_status take_edges(struct cost_network *network)
{
    const snug_choices *choices = network->choices;
    uint32_t own = (uint32_t)choices->nodes.count + 1;
    FOR_EACH (const struct choice_edge, edge, choices->edges) {
        if (edge->node_count <= 2) {
            PUSH(&network->pool, network->pairs,
                 (struct pair){edge->nodes[0] + 1, edge->node_count == 2 ? edge->nodes[1] + 1 : 0,
                               NULL, edge->costs});
            continue;
        }
        for (size_t i = 0; i < edge->cost_count; i++)
            network->costs[network->variables.at[own].first + i] = (double)edge->costs[i];
        TRY(link_to_nodes(network, edge, own++));
    }
    return SNUG_OK;
}

snug_status snug_network_of(const snug_choices *choices, const struct sections *sections,
                            const snug_allocator *allocator, struct cost_network *network)
{
    uint32_t *same, *counts;
    struct label_map *maps;
    *network = (struct cost_network){
        .pool = snug_pool(allocator), .choices = choices, .sections = sections};
    TRY(add_variable(network, 1));
    for (size_t n = 0; n < choices->nodes.count; n++)
        TRY(add_variable(network, choices->nodes.at[n].count));
    for (size_t e = 0; e < choices->edges.count; e++)
        if (choices->edges.at[e].node_count > 2)
            TRY(add_variable(network, (uint32_t)choices->edges.at[e].cost_count));
    NEW(&network->pool, network->costs, network->label_count);
    NEW(&network->pool, network->nodes, choices->nodes.count);
    NEW(&network->pool, same, network->widest);
    NEW(&network->pool, counts, network->variables.count);
    NEW(&network->pool, maps, network->variables.count);
    for (uint32_t label = 0; label < network->widest; label++)
        same[label] = label;
    for (uint32_t v = 0; v < network->variables.count; v++)
        maps[v] = (struct label_map){v, same}, counts[v] = network->variables.at[v].count;
    for (size_t n = 0; n < choices->nodes.count; n++) {
        network->nodes[n] = maps[n + 1];
        for (uint32_t s = 0; s < counts[n + 1]; s++)
            network->costs[network->variables.at[n + 1].first + s] =
                (double)choices->nodes.at[n].costs[s];
    }
    TRY(take_edges(network));
    return snug_rebuild_network(network, maps, counts, network->variables.count);
}

double snug_cost_of_labels(const struct cost_network *network, const uint32_t *labels)
{
    double cost = 0;
    for (size_t v = 0; v < network->variables.count; v++)
        cost += network->costs[network->variables.at[v].first + labels[v]];
    FOR_EACH (const struct pair, pair, network->pairs)
        cost += pair->costs[(size_t)labels[pair->a] * network->variables.at[pair->b].count +
                            labels[pair->b]];
    return cost;
}
