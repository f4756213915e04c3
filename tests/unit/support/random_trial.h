/* A seeded graph with options to plan it by, and perhaps a target. */
#ifndef TESTS_SUPPORT_RANDOM_TRIAL_H
#define TESTS_SUPPORT_RANDOM_TRIAL_H

#include "support/testing.h"

enum {
    MODE_COUNT = 16,
    /* Of mode, share, keep_order, keep_inputs, alignment and reserve. The seeds count through them.
     */
    COMBINATIONS = MODE_COUNT * 4 * 2 * 2 * 2 * 2
};

struct mode {
    snug_algorithm algorithm;
    bool has_target, recomputes;
};

struct trial {
    uint64_t seed, random, values;
    unsigned target_features;
    struct mode mode;
    bool has_reserve;
    snug_graph *graph;
    snug_target *target;
    snug_options options;
};

static inline bool one_in(struct trial *trial, uint32_t count)
{
    return !pick(&trial->random, count);
}

/* The graph is NULL if what it requires forms a cycle. Capacity, reserve, recompute, effort and
 * threads are left to the caller. */
void open_random_trial(struct trial *trial, uint64_t seed);
void close_random_trial(struct trial *trial);

/* Prints the seed, the options and the graph file, if it is open. */
void describe_trial(const struct trial *trial);

#endif
