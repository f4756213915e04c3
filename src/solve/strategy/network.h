/* The problem as the heuristics see it: variables with costs on their labels and on pairs of them,
 * in floating point. A variable stands for one or more nodes, and a label for a strategy of each.
 */
#ifndef SNUG_SOLVE_STRATEGY_NETWORK_H
#define SNUG_SOLVE_STRATEGY_NETWORK_H

#include "solve/strategy/sections.h"

/* Ties the variable that stands for an edge of many nodes to those nodes. */
#define IMPOSSIBLE 1e30

struct pair {
    uint32_t a, b;
    double *costs;         /* The label of `b` changes fastest. */
    const uint64_t *given; /* In their place, until the first rebuild. */
};

/* A pair, from one of its ends. */
struct arc {
    uint32_t other, pair;
    uint32_t own_stride, other_stride;
    const double *costs;
};

struct claim {
    struct section_range stretch;
    const int64_t *bytes; /* For each label. */
};

struct variable {
    uint32_t count, arc_count, claim_count;
    size_t first; /* Of its labels, among all. */
    struct arc *arcs;
    struct claim *claims;
};

/* How one thing follows from the label of a variable. */
struct image {
    uint32_t variable;
    const uint32_t *of_label;
};

/* Variable 0 has one label and no pairs, and stands for all that is decided. */
struct network {
    struct pool pool;
    const snug_choices *choices;
    const struct sections *sections;
    VEC(struct variable) variables;
    VEC(struct pair) pairs; /* With a < b. */
    double *costs;
    size_t label_count, entry_count;
    uint32_t widest;
    struct image *nodes;
};

/* On failure too, the caller frees the network's pool. */
snug_status snug_network_of(const snug_choices *choices, const struct sections *sections,
                            const snug_allocator *allocator, struct network *network);

/* Replaces the network by one with these numbers of labels, in which each old variable has the
 * image given. Pairs that then coincide are added up. */
snug_status snug_rebuild_network(struct network *network, const struct image *images,
                                 const uint32_t *counts, size_t count);

/* Shrinks it without losing the best choice that has no cost of `forbidden` or more. If there can
 * be none, `is_void` is set. */
snug_status snug_reduce_network(struct network *network, double forbidden, bool *is_void);

double snug_cost_of_labels(const struct network *network, const uint32_t *labels);

static inline double arc_cost(const struct arc *arc, size_t own, size_t other)
{
    return arc->costs[own * arc->own_stride + other * arc->other_stride];
}

#endif
