/* Reductions that keep an optimal choice. A label is removed if it cannot fit in memory, if a
 * neighbour has no label left to pair with it (arc consistency: Mackworth, "Consistency in Networks
 * of Relations", 1977), or if another label is never worse (dead-end elimination: Goldstein,
 * Biophysical Journal, 1994). A variable whose label follows from a neighbour's is merged into that
 * neighbour, its leader.
 *
 *            b0  b1  b2      The table holds the costs of a pair, and x is forbidden.
 *       a0    3   x   x      b2 pairs with nothing, so it is removed.
 *       a1    x   5   x      Then b's label decides a's, so the two become one variable.
 */
#include "base/techniques.h"
#include "solve/strategy/network.h"
#include "solve/strategy/tuning.h"

struct reducer {
    struct pool pool;
    struct cost_network *network;
    double forbidden;
    unsigned techniques;
    struct reduction_counts *counts;
    uint64_t dropped; /* Labels, for any reason. */
    bool *is_gone, *is_queued;
    uint32_t *left; /* For each variable: how many labels remain. */
    id_vec queue;
    const struct arc **leaders; /* For each variable: the arc to its leader, or NULL. */
    bool is_infeasible;
};

static bool *gone_of(const struct reducer *reducer, uint32_t variable)
{
    return reducer->is_gone + reducer->network->variables.at[variable].first;
}

static snug_status drop(struct reducer *reducer, uint32_t variable, uint32_t label)
{
    gone_of(reducer, variable)[label] = true;
    reducer->dropped++;
    reducer->is_infeasible |= !--reducer->left[variable];
    if (!reducer->is_queued[variable])
        PUSH(&reducer->pool, reducer->queue, variable);
    reducer->is_queued[variable] = true;
    return SNUG_OK;
}

static snug_status drop_infeasible(struct reducer *reducer)
{
    const struct cost_network *network = reducer->network;
    const struct variable *decided = network->variables.at;
    struct excess excess;
    TRY(snug_excess_create(&reducer->pool, network->sections, &excess));
    for (uint32_t c = 0; c < decided->usage_count; c++)
        snug_excess_add(&excess, decided->usages[c].range, decided->usages[c].bytes[0]);
    reducer->is_infeasible = most_excess(&excess) > 0;
    for (uint32_t v = 1; v < network->variables.count; v++) {
        const struct variable *variable = &network->variables.at[v];
        for (uint32_t label = 0; label < variable->count; label++)
            if (network->costs[variable->first + label] >= reducer->forbidden)
                TRY(drop(reducer, v, label));
        FOR_EACH_OF (const struct label_usage, usage, variable->usages, variable->usage_count) {
            int64_t room = -snug_excess_within(&excess, usage->range);
            for (uint32_t label = 0; label < variable->count; label++)
                if (usage->bytes[label] > room && !gone_of(reducer, v)[label])
                    TRY(drop(reducer, v, label));
        }
    }
    return SNUG_OK;
}

/* The first label of `own`, from `first` on, that can pair with the label `other` at the arc's far
 * end; or SNUG_NONE. */
static uint32_t next_partner(const struct reducer *reducer, uint32_t own, const struct arc *arc,
                             uint32_t other, uint32_t first)
{
    const bool *is_gone = gone_of(reducer, own);
    for (uint32_t label = first; label < reducer->network->variables.at[own].count; label++)
        if (!is_gone[label] && arc_cost(arc, label, other) < reducer->forbidden)
            return label;
    return SNUG_NONE;
}

static snug_status propagate(struct reducer *reducer)
{
    const struct variable *variables = reducer->network->variables.at;
    while (reducer->queue.count && !reducer->is_infeasible) {
        uint32_t v = reducer->queue.at[--reducer->queue.count];
        reducer->is_queued[v] = false;
        FOR_EACH_OF (const struct arc, arc, variables[v].arcs, variables[v].arc_count)
            for (uint32_t label = 0; label < variables[arc->other].count; label++)
                if (!gone_of(reducer, arc->other)[label] &&
                    next_partner(reducer, v, arc, label, 0) == SNUG_NONE)
                    TRY(drop(reducer, arc->other, label));
    }
    return SNUG_OK;
}

static bool dominates(const struct reducer *reducer, const struct variable *variable,
                      uint32_t better, uint32_t worse)
{
    const double *costs = reducer->network->costs + variable->first;
    double loss = costs[better] - costs[worse];
    for (uint32_t c = 0; c < variable->usage_count; c++)
        if (variable->usages[c].bytes[better] > variable->usages[c].bytes[worse])
            return false;
    FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
        const bool *is_gone = gone_of(reducer, arc->other);
        double most = -IMPOSSIBLE;
        for (uint32_t other = 0; other < reducer->network->variables.at[arc->other].count;
             other++) {
            if (is_gone[other] || arc_cost(arc, worse, other) >= reducer->forbidden)
                continue;
            if (arc_cost(arc, better, other) >= reducer->forbidden)
                return false;
            most = MAX(most, arc_cost(arc, better, other) - arc_cost(arc, worse, other));
        }
        loss += most;
        /* Later arcs seldom make up for a loss, so give up early. */
        if (loss > 0 && arc > variable->arcs)
            return false;
    }
    return loss <= 0;
}

static snug_status drop_dominated(struct reducer *reducer)
{
    for (uint32_t v = 1; v < reducer->network->variables.count; v++) {
        const struct variable *variable = &reducer->network->variables.at[v];
        const bool *is_gone = gone_of(reducer, v);
        for (uint32_t worse = variable->count;
             reducer->left[v] <= MAX_DOMINANCE_LABELS && worse-- > 0;)
            for (uint32_t better = 0; better < variable->count && !is_gone[worse]; better++)
                if (better != worse && !is_gone[better] &&
                    dominates(reducer, variable, better, worse))
                    TRY(drop(reducer, v, worse));
    }
    return SNUG_OK;
}

static bool is_decided_by(const struct reducer *reducer, uint32_t own, const struct arc *arc)
{
    const struct variable *variables = reducer->network->variables.at;
    /* Merging widens this variable's tables to the leader's number of labels. */
    if (reducer->left[arc->other] < reducer->left[own] ||
        (reducer->left[arc->other] > MAX_MERGE_GROWTH * reducer->left[own] &&
         variables[own].arc_count > FEW_ARCS))
        return false;
    for (uint32_t label = 0; label < variables[arc->other].count; label++)
        if (!gone_of(reducer, arc->other)[label] &&
            next_partner(reducer, own, arc, label, next_partner(reducer, own, arc, label, 0) + 1) !=
                SNUG_NONE)
            return false;
    return true;
}

static snug_status find_leaders(struct reducer *reducer)
{
    const struct cost_network *network = reducer->network;
    uint32_t *above; /* A union-find forest, which keeps leaders from forming a cycle. */
    NEW(&reducer->pool, above, network->variables.count);
    for (uint32_t v = 1; v < network->variables.count; v++) {
        const struct variable *variable = &network->variables.at[v];
        FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
            if (reducer->left[v] <= 1 || above[v])
                break;
            uint32_t root = arc->other;
            for (; above[root]; root = above[root])
                above[root] = above[above[root]] ? above[above[root]] : above[root];
            if (root != v && is_decided_by(reducer, v, arc)) {
                reducer->leaders[v] = arc;
                above[v] = root;
                reducer->counts->merged++;
            }
        }
    }
    return SNUG_OK;
}

/* If the variable has a leader, the leader's map must be made first. */
static snug_status make_map(struct reducer *reducer, uint32_t v, struct label_map *maps,
                            id_vec *counts)
{
    const struct arc *arc = reducer->leaders[v];
    if (!arc && reducer->left[v] > 1)
        PUSH(&reducer->pool, *counts, reducer->left[v]);
    uint32_t variable = arc                    ? maps[arc->other].variable
                        : reducer->left[v] > 1 ? (uint32_t)counts->count - 1
                                               : 0;
    uint32_t *of_label = snug_alloc_small(&reducer->pool, counts->at[variable] * sizeof *of_label);
    NEED(of_label);
    for (uint32_t label = 0, old = 0; label < counts->at[variable]; label++) {
        while (!arc && gone_of(reducer, v)[old])
            old++;
        of_label[label] =
            arc ? next_partner(reducer, v, arc, maps[arc->other].of_label[label], 0) : old++;
    }
    maps[v] = (struct label_map){variable, of_label};
    return SNUG_OK;
}

static snug_status rebuild(struct reducer *reducer)
{
    struct label_map *maps;
    id_vec counts = {0}, path = {0};
    PUSH(&reducer->pool, counts, 1);
    NEW(&reducer->pool, maps, reducer->network->variables.count);
    for (uint32_t v = 0; v < reducer->network->variables.count; v++) {
        for (uint32_t at = v; !maps[at].of_label; at = reducer->leaders[at]->other) {
            PUSH(&reducer->pool, path, at);
            if (!reducer->leaders[at])
                break;
        }
        while (path.count)
            TRY(make_map(reducer, path.at[--path.count], maps, &counts));
    }
    return snug_rebuild_network(reducer->network, maps, counts.at, counts.count);
}

static snug_status reduce(struct reducer *reducer)
{
    const struct cost_network *network = reducer->network;
    NEW(&reducer->pool, reducer->is_gone, network->label_count);
    NEW(&reducer->pool, reducer->is_queued, network->variables.count);
    NEW(&reducer->pool, reducer->left, network->variables.count);
    NEW(&reducer->pool, reducer->leaders, network->variables.count);
    for (uint32_t v = 0; v < network->variables.count; v++) {
        reducer->left[v] = network->variables.at[v].count;
        reducer->is_queued[v] = true;
        PUSH(&reducer->pool, reducer->queue, v);
    }
    TRY(drop_infeasible(reducer));
    TRY(propagate(reducer));
    uint64_t before = reducer->dropped;
    if (!reducer->is_infeasible && reducer->techniques & DOMINANCE)
        TRY(drop_dominated(reducer));
    uint64_t dominated = reducer->dropped - before;
    TRY(propagate(reducer));
    reducer->counts->dominated += dominated;
    reducer->counts->infeasible += reducer->dropped - dominated;
    if (reducer->is_infeasible)
        return SNUG_OK;
    TRY(find_leaders(reducer));
    return rebuild(reducer);
}

snug_status snug_reduce_network(struct cost_network *network, double forbidden, unsigned techniques,
                                struct reduction_counts *counts, bool *is_infeasible)
{
    *is_infeasible = false;
    for (size_t pass = 0, before = SIZE_MAX;
         pass < MAX_REDUCTION_PASSES &&
         network->label_count < before - before / LEAST_SHRINK_DIVISOR && !*is_infeasible;
         pass++) {
        struct reducer reducer = {.pool = snug_pool(&network->pool.allocator),
                                  .network = network,
                                  .forbidden = forbidden,
                                  .techniques = techniques,
                                  .counts = counts};
        before = network->label_count;
        snug_status status = reduce(&reducer);
        snug_pool_free(&reducer.pool);
        TRY(status);
        *is_infeasible = reducer.is_infeasible;
    }
    return SNUG_OK;
}
