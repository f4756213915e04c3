/* Depth-first branch and bound over the nodes, in their order. An edge's cost is known once its
 * last node is chosen. The bound counts every undecided node and edge at its least cost. */
#include "base/links.h"
#include "solve/strategy/solve.h"
#include "solve/strategy/tuning.h"

struct walk {
    struct strategy_solver *solver;
    struct excess excess;
    struct ids *edges_of;
    uint64_t *least_edge_costs, *least_node_costs;
    snug_total *bounds; /* For each node: the bound before it is chosen. */
    uint32_t *strategies;
    uint64_t ticks;
};

static uint64_t least_of(const uint64_t *costs, size_t count)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = MIN(least, costs[i]);
    return least;
}

static snug_status prepare(struct pool *pool, struct walk *walk)
{
    const snug_choices *choices = walk->solver->choices;
    link_vec links = {0};
    NEW(pool, walk->least_edge_costs, choices->edges.count);
    NEW(pool, walk->least_node_costs, choices->nodes.count);
    NEW(pool, walk->bounds, choices->nodes.count + 1);
    NEW(pool, walk->strategies, choices->nodes.count + 1);
    for (uint32_t e = 0; e < choices->edges.count; e++) {
        const struct choice_edge *edge = &choices->edges.at[e];
        uint32_t last = 0;
        for (size_t i = 0; i < edge->node_count; i++)
            last = MAX(last, edge->nodes[i]);
        PUSH(pool, links, (struct link){last, e});
        walk->least_edge_costs[e] = least_of(edge->costs, edge->cost_count);
        walk->bounds[0] = total_plus(walk->bounds[0], walk->least_edge_costs[e]);
    }
    for (size_t n = 0; n < choices->nodes.count; n++) {
        walk->least_node_costs[n] =
            least_of(choices->nodes.at[n].costs, choices->nodes.at[n].count);
        walk->bounds[0] = total_plus(walk->bounds[0], walk->least_node_costs[n]);
    }
    TRY(snug_group_links(pool, pool, &links, choices->nodes.count, &walk->edges_of));
    return snug_excess_create(pool, &walk->solver->sections, &walk->excess);
}

static void occupy(struct walk *walk, uint32_t node, int64_t sign)
{
    const struct sections *sections = &walk->solver->sections;
    snug_excess_add(&walk->excess, sections->ranges[node],
                    sign * extra_of(sections, walk->solver->choices, node, walk->strategies[node]));
}

static bool try_strategy(struct walk *walk, uint32_t node)
{
    const snug_choices *choices = walk->solver->choices;
    struct ids edges = walk->edges_of[node];
    snug_total bound =
        total_plus(walk->bounds[node], choices->nodes.at[node].costs[walk->strategies[node]] -
                                           walk->least_node_costs[node]);
    for (size_t i = 0; i < edges.count; i++) {
        const struct choice_edge *edge = &choices->edges.at[edges.at[i]];
        bound = total_plus(bound, edge->costs[entry_of(choices, edge, walk->strategies)] -
                                      walk->least_edge_costs[edges.at[i]]);
    }
    walk->ticks += TICKS_PER_BRANCH + edges.count;
    walk->solver->counts.branches++;
    walk->bounds[node + 1] = bound;
    if (!total_below(bound, walk->solver->cost))
        return false;
    occupy(walk, node, 1);
    if (most_excess(&walk->excess) <= 0)
        return true;
    occupy(walk, node, -1);
    return false;
}

snug_status snug_branch_and_bound(struct pool *pool, struct strategy_solver *solver, uint64_t ticks)
{
    struct walk walk = {.solver = solver};
    size_t count = solver->choices->nodes.count;
    TRY(prepare(pool, &walk));
    if (total_below(solver->lower_bound, walk.bounds[0]))
        solver->lower_bound = walk.bounds[0];
    for (uint32_t node = 0, steps = 1; walk.ticks < ticks && !is_proved_optimal(solver); steps++) {
        if (steps % BRANCHES_BETWEEN_POLLS == 0 && snug_deadline_passed(&solver->deadline))
            break;
        if (node == count) {
            memcpy(solver->strategies, walk.strategies, count * sizeof *walk.strategies);
            solver->cost = walk.bounds[count];
        }
        if (node < count && walk.strategies[node] < solver->choices->nodes.at[node].count) {
            if (try_strategy(&walk, node))
                walk.strategies[++node] = 0;
            else
                walk.strategies[node]++;
        } else if (node) {
            occupy(&walk, --node, -1);
            walk.strategies[node]++;
        } else {
            solver->lower_bound = solver->cost;
        }
    }
    return SNUG_OK;
}
