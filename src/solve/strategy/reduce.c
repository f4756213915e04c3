/* Exact reductions. A label goes if it cannot fit, if a neighbour has no label left to pair it
 * with, or if another is never worse. A variable goes if its label follows from a neighbour's. */
#include "solve/strategy/network.h"

enum {
    MAX_PASSES = 8,
    MAX_RIVALS = 256 /* Beyond that, comparing every two labels costs more than it saves. */
};

struct reducer {
    struct pool pool;
    struct network *network;
    double forbidden;
    bool *is_gone, *is_queued;
    uint32_t *left; /* For each variable: its labels. */
    id_vec queue;
    const struct arc *
        *leaders; /* For each variable: the arc to the one that decides it, or NULL. */
    bool is_void;
};

static bool *gone_of(const struct reducer *reducer, uint32_t variable)
{
    return reducer->is_gone + reducer->network->variables.at[variable].first;
}

static snug_status drop(struct reducer *reducer, uint32_t variable, uint32_t label)
{
    gone_of(reducer, variable)[label] = true;
    reducer->is_void |= !--reducer->left[variable];
    if (!reducer->is_queued[variable])
        PUSH(&reducer->pool, reducer->queue, variable);
    reducer->is_queued[variable] = true;
    return SNUG_OK;
}

static snug_status drop_hopeless(struct reducer *reducer)
{
    const struct network *network = reducer->network;
    const struct variable *decided = network->variables.at;
    struct excess excess;
    TRY(snug_excess_create(&reducer->pool, network->sections, &excess));
    for (uint32_t c = 0; c < decided->claim_count; c++)
        snug_excess_add(&excess, decided->claims[c].stretch, decided->claims[c].bytes[0]);
    reducer->is_void = most_excess(&excess) > 0;
    for (uint32_t v = 1; v < network->variables.count; v++) {
        const struct variable *variable = &network->variables.at[v];
        for (uint32_t label = 0; label < variable->count; label++)
            if (network->costs[variable->first + label] >= reducer->forbidden)
                TRY(drop(reducer, v, label));
        FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count) {
            int64_t room = -snug_excess_within(&excess, claim->stretch);
            for (uint32_t label = 0; label < variable->count; label++)
                if (claim->bytes[label] > room && !gone_of(reducer, v)[label])
                    TRY(drop(reducer, v, label));
        }
    }
    return SNUG_OK;
}

/* The labels of `own`, from `first` on, that a label of the arc's other end can pair with. */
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
    while (reducer->queue.count && !reducer->is_void) {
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
    for (uint32_t c = 0; c < variable->claim_count; c++)
        if (variable->claims[c].bytes[better] > variable->claims[c].bytes[worse])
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
        if (loss > 0 && arc > variable->arcs) /* It would seldom be made good. */
            return false;
    }
    return loss <= 0;
}

static snug_status drop_dominated(struct reducer *reducer)
{
    for (uint32_t v = 1; v < reducer->network->variables.count; v++) {
        const struct variable *variable = &reducer->network->variables.at[v];
        const bool *is_gone = gone_of(reducer, v);
        for (uint32_t worse = variable->count; reducer->left[v] <= MAX_RIVALS && worse-- > 0;)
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
    /* Its pairs would grow to the other's width. */
    if (reducer->left[arc->other] < reducer->left[own] ||
        (reducer->left[arc->other] > 2 * reducer->left[own] && variables[own].arc_count > 3))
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
    const struct network *network = reducer->network;
    uint32_t *above; /* Leads to each variable's root, by shortcuts. */
    NEW(&reducer->pool, above, network->variables.count);
    for (uint32_t v = 1; v < network->variables.count; v++) {
        const struct variable *variable = &network->variables.at[v];
        FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
            if (reducer->left[v] <= 1 || above[v])
                break;
            uint32_t root = arc->other;
            for (; above[root]; root = above[root])
                above[root] = above[above[root]] ? above[above[root]] : above[root];
            if (root != v && is_decided_by(reducer, v, arc))
                reducer->leaders[v] = arc, above[v] = root;
        }
    }
    return SNUG_OK;
}

/* Its leader, if it has one, has its image. */
static snug_status make_image(struct reducer *reducer, uint32_t v, struct image *images,
                              id_vec *counts)
{
    const struct arc *arc = reducer->leaders[v];
    if (!arc && reducer->left[v] > 1)
        PUSH(&reducer->pool, *counts, reducer->left[v]);
    uint32_t variable = arc                    ? images[arc->other].variable
                        : reducer->left[v] > 1 ? (uint32_t)counts->count - 1
                                               : 0;
    uint32_t *of_label = snug_alloc_small(&reducer->pool, counts->at[variable] * sizeof *of_label);
    NEED(of_label);
    for (uint32_t label = 0, old = 0; label < counts->at[variable]; label++) {
        while (!arc && gone_of(reducer, v)[old])
            old++;
        of_label[label] =
            arc ? next_partner(reducer, v, arc, images[arc->other].of_label[label], 0) : old++;
    }
    images[v] = (struct image){variable, of_label};
    return SNUG_OK;
}

static snug_status rebuild(struct reducer *reducer)
{
    struct image *images;
    id_vec counts = {0}, path = {0};
    PUSH(&reducer->pool, counts, 1);
    NEW(&reducer->pool, images, reducer->network->variables.count);
    for (uint32_t v = 0; v < reducer->network->variables.count; v++) {
        for (uint32_t at = v; !images[at].of_label; at = reducer->leaders[at]->other) {
            PUSH(&reducer->pool, path, at);
            if (!reducer->leaders[at])
                break;
        }
        while (path.count)
            TRY(make_image(reducer, path.at[--path.count], images, &counts));
    }
    return snug_rebuild_network(reducer->network, images, counts.at, counts.count);
}

static snug_status reduce(struct reducer *reducer)
{
    const struct network *network = reducer->network;
    NEW(&reducer->pool, reducer->is_gone, network->label_count);
    NEW(&reducer->pool, reducer->is_queued, network->variables.count);
    NEW(&reducer->pool, reducer->left, network->variables.count);
    NEW(&reducer->pool, reducer->leaders, network->variables.count);
    for (uint32_t v = 0; v < network->variables.count; v++) {
        reducer->left[v] = network->variables.at[v].count;
        reducer->is_queued[v] = true;
        PUSH(&reducer->pool, reducer->queue, v);
    }
    TRY(drop_hopeless(reducer));
    TRY(propagate(reducer));
    if (!reducer->is_void)
        TRY(drop_dominated(reducer));
    TRY(propagate(reducer));
    if (reducer->is_void)
        return SNUG_OK;
    TRY(find_leaders(reducer));
    return rebuild(reducer);
}

snug_status snug_reduce_network(struct network *network, double forbidden, bool *is_void)
{
    *is_void = false;
    for (size_t pass = 0, before = SIZE_MAX;
         pass < MAX_PASSES && network->label_count < before - before / 64 && !*is_void; pass++) {
        struct reducer reducer = {.pool = snug_pool(&network->pool.allocator),
                                  .network = network,
                                  .forbidden = forbidden};
        before = network->label_count;
        snug_status status = reduce(&reducer);
        snug_pool_free(&reducer.pool);
        TRY(status);
        *is_void = reducer.is_void;
    }
    return SNUG_OK;
}
