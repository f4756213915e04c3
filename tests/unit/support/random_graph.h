/* Seeded programs, with a switch for each feature. */
#ifndef TESTS_SUPPORT_RANDOM_GRAPH_H
#define TESTS_SUPPORT_RANDOM_GRAPH_H

#include "support/testing.h"

enum graph_features {
    WITH_SHARING = 1,
    WITH_STATE = 2,
    WITH_SCRATCH = 4,
    WITH_CALLS = 8,
    WITH_ALIASES = 16, /* These two can ask for the impossible, which planning must refuse. */
    WITH_REQUIRED_SHARING = 32,
    ALL_GRAPH_FEATURES = 63,
    /* For targets: */
    WITH_COSTS = 64,   /* Flops, the types "a" to "d", and several small constants. */
    WITH_PINNED = 128, /* Pins that are far apart, one of them in a fixed memory. */
    /* For recomputation: */
    WITH_LONG_LIVES = 256, /* A longer main region, in which old values are read again. */
    WITH_ALIGNED = 512,
    WITH_WEIGHTS = 1024,    /* And state outside the arena. */
    WITH_ORDERING = 2048,   /* Control edges, effects and random operators. */
    WITH_KINDS = 4096,      /* So that it can be trained. */
    WITH_CLOSE_PINS = 8192, /* Anywhere, also in a small memory. They may collide. */
    /* Absent and folded operands, more ways to share, and calls on what is no value. */
    WITH_ODDITIES = 16384,
    EVERY_GRAPH_FEATURE = 32767
};

/* Finished, or NULL if what it requires forms a cycle. */
snug_graph *random_graph(uint64_t seed, unsigned features);

#endif
