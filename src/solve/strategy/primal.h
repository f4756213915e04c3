/* Large neighbourhood search (Shaw, CP 1998). A neighbourhood of variables is solved exactly, with
 * the multipliers standing in for the memory limit. Each connected component of the resulting
 * change is kept if it costs no more and fits. */
#ifndef SNUG_SOLVE_STRATEGY_PRIMAL_H
#define SNUG_SOLVE_STRATEGY_PRIMAL_H

#include "solve/strategy/neighbourhood.h"

struct primal {
    const struct cost_network *network;
    struct neighbourhood neighbourhood;
    uint32_t *labels;
    struct excess excess;
    double *multiplier_tree; /* A Fenwick tree over the sections. */
    double scale;            /* A factor on all multipliers. */
    /* How far a change that does not fit raises the multiplier where it overflows. */
    double multiplier_step;
    const double *beliefs;
    const uint32_t *proposal; /* Labels that are always candidates. */
    uint32_t frozen;          /* A variable that keeps its label, or 0. */
    id_vec component;         /* Changed members that are connected, and so are tried together. */
    double *ranks;
    uint64_t steps, moves; /* Neighbourhoods solved, and changes kept. */
};

snug_status snug_primal_create(struct pool *pool, const struct cost_network *network, uint64_t seed,
                               struct primal *primal);

/* The labels need not fit: multipliers then rise until they do. */
void snug_primal_start(struct primal *primal, const uint32_t *labels, const double *multipliers);

/* Escapes a local optimum: scales the multipliers at random, and holds one variable at a random
 * label. */
void snug_primal_kick(struct primal *primal);

snug_status snug_primal_step(struct primal *primal);

/* adopt.c */
double snug_multiplier_of(const struct primal *primal, struct section_range range);
void snug_raise_multiplier(struct primal *primal, uint32_t section, double amount);

/* Tries the changes that the solved neighbourhood asks for. */
snug_status snug_adopt_neighbourhood(struct primal *primal);

#endif
