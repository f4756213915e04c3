/* The problem as the heuristics see it: a cost function network, in floating point. Each variable
 * takes one label, and costs lie on single labels and on pairs of labels. A variable stands for one
 * or more nodes, and a label for one strategy of each of them. */
#ifndef SNUG_SOLVE_STRATEGY_NETWORK_H
#define SNUG_SOLVE_STRATEGY_NETWORK_H

#include "solve/strategy/sections.h"

/* The cost of labels that contradict each other. An edge of more than two nodes becomes a variable,
 * and this cost makes its label agree with those nodes. */
#define IMPOSSIBLE 1e30

struct pair {
    uint32_t a, b;
    double *costs;         /* The label of `b` changes fastest. */
    const uint64_t *given; /* Replaces `costs` until the first rebuild. */
};

/* A pair as seen from one of its two variables. */
struct arc {
    uint32_t other, pair;
    uint32_t own_stride, other_stride;
    const double *costs;
};

/* The memory that one of a variable's nodes uses above its least usage. */
struct label_usage {
    struct section_range range;
    const int64_t *bytes; /* For each label. */
};

struct variable {
    uint32_t count, arc_count, usage_count;
    size_t first; /* The index of its first label among all labels. */
    struct arc *arcs;
    struct label_usage *usages;
};

/* Maps each label of `variable` to a node's strategy, or to a label of an older variable. */
struct label_map {
    uint32_t variable;
    const uint32_t *of_label;
};

/* Variable 0 has one label and no pairs, and stands for all that is decided. */
struct cost_network {
    struct pool pool;
    const snug_choices *choices;
    const struct sections *sections;
    VEC(struct variable) variables;
    VEC(struct pair) pairs; /* In each, a < b. */
    double *costs;
    size_t label_count, entry_count;
    uint32_t widest;
    struct label_map *nodes;
};

/* The caller frees the network's pool, even after a failure. */
snug_status snug_network_of(const snug_choices *choices, const struct sections *sections,
                            const snug_allocator *allocator, struct cost_network *network);

/* Replaces the network with one of `count` variables, which have `counts` labels. `maps` says how
 * each old variable follows from a new one. Pairs that then coincide are added up. */
snug_status snug_rebuild_network(struct cost_network *network, const struct label_map *maps,
                                 const uint32_t *counts, size_t count);

struct reduction_counts {
    uint64_t infeasible, dominated; /* Labels removed. */
    uint64_t merged;                /* Variables merged into a neighbour. */
};

/* Shrinks the network, keeping an optimal choice among those with no cost of `forbidden` or more.
 * Sets `is_infeasible` if it finds that there is no such choice. Adds its work to `counts`. */
snug_status snug_reduce_network(struct cost_network *network, double forbidden, unsigned techniques,
                                struct reduction_counts *counts, bool *is_infeasible);

double snug_cost_of_labels(const struct cost_network *network, const uint32_t *labels);

static inline double arc_cost(const struct arc *arc, size_t own, size_t other)
{
    return arc->costs[own * arc->own_stride + other * arc->other_stride];
}

#endif
