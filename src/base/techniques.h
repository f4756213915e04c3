/* Each technique can be switched off, so that a benchmark can show what it earns and a test that it
 * loses nothing. */
#ifndef SNUG_BASE_TECHNIQUES_H
#define SNUG_BASE_TECHNIQUES_H

#include "base/error.h"

/* X(identifier, name) */
#define SNUG_TECHNIQUES(X)                                                                         \
    /* pack */                                                                                     \
    X(SEARCH, "search")                 /* The complete search over the whole problem. */          \
    X(LEARNING, "learning")             /* Conflicts are kept as nogoods. */                       \
    X(RESTARTS, "restarts")             /* Starting again with another ranking. */                 \
    X(SECTION_BOUND, "section-bound")   /* A section's floors leave too little room. */            \
    X(TIGHTEST_FIRST, "tightest-first") /* The fullest section comes first. */                     \
    X(PARTS, "parts")                   /* Parts are packed alone. */                              \
    X(VECTORS, "vectors")               /* AVX2 or AVX-512 scans; the same result. */              \
    X(SKYLINE_PASSES, "skyline")        /* Greedy passes from the bottom up. */                    \
    X(WINDOWS, "windows")               /* Exact packing around the fullest moments. */            \
    X(EJECTION, "ejection")             /* Evicting and placing again. */                          \
    X(FLUSH, "flush")                   /* Prefer a buffer that ends with its valley. */           \
    /* strategy */                                                                                 \
    X(EXHAUSTIVE, "exhaustive")         /* Branch and bound, up to 128 nodes. */                   \
    X(DOMINANCE, "dominance")           /* Drop a strategy that is never better. */                \
    X(NEIGHBOURHOODS, "neighbourhoods") /* Solve a few nodes exactly. */                           \
    /* tile */                                                                                     \
    X(ROW_TILES, "row-tiles")               /* Tiles of rows. */                                   \
    X(GROUPS, "groups")                     /* Tiles of channels. */                               \
    X(TILES, "tiles")                       /* Tiles in two dimensions. */                         \
    X(KEPT_HALOS, "kept-halos")             /* Shared rows are kept. */                            \
    X(RECOMPUTED_HALOS, "recomputed-halos") /* Or made twice. */                                   \
    X(PADDED_TILES, "padded-tiles")         /* A tile gets a PAD. */                               \
    X(TRIMMED_TILES, "spare-rows")          /* Or makes rows that are cut off. */                  \
    /* alias */                                                                                    \
    X(FEWER_TIES, "fewer-ties") /* Pack again with less sharing. */                                \
    /* order */                                                                                    \
    X(CHAIN_REDUCTIONS, "chain-reductions") /* Chains and trees outright. */                       \
    X(CLASSIC_ORDERS, "classic-orders")     /* Start from XLA's and OneFlow's. */                  \
    X(MIN_CUT, "min-cut")                   /* Bound and lower the peak by a cut. */               \
    X(BEAM, "beam")                         /* Reorder the stretches above a ceiling. */           \
    /* recompute */                                                                                \
    X(CHECKPOINTING, "checkpoints")       /* Start from checkpointing. */                          \
    X(RERUN_ANNEALING, "rerun-annealing") /* Cheaper reruns once they fit. */                      \
    X(KICKS, "kicks")                     /* Leave a local optimum. */                             \
    /* tier */                                                                                     \
    X(EXCHANGES, "exchanges")               /* Reorder while assigning memories. */                \
    X(OFFSET_ANNEALING, "offset-annealing") /* Anneal among real offsets. */

#define SNUG_TECHNIQUE_NUMBER(identifier, name) NUMBER_OF_##identifier,
#define SNUG_TECHNIQUE_BIT(identifier, name) identifier = 1 << NUMBER_OF_##identifier,

enum {
    SNUG_TECHNIQUES(SNUG_TECHNIQUE_NUMBER) TECHNIQUE_COUNT
};

enum technique {
    SNUG_TECHNIQUES(SNUG_TECHNIQUE_BIT) ALL_TECHNIQUES = (int)((1U << TECHNIQUE_COUNT) - 1)
};

/* Refuses an unknown name in the options' `without`. */
snug_status snug_validate_techniques(const snug_options *options, snug_error *err);

/* The enabled techniques, as bits. This parses a list of names, so call it once for each pass. */
unsigned snug_techniques(const snug_options *options);

#endif
