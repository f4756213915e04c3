/* Each technique can be switched off, so that a benchmark can show what it earns and a test that it
 * loses nothing. docs/performance.md says what each is. */
#ifndef SNUG_BASE_TECHNIQUES_H
#define SNUG_BASE_TECHNIQUES_H

#include "base/error.h"

/* X(identifier, name) */
#define SNUG_TECHNIQUES(X)                                                                         \
    /* pack */                                                                                     \
    X(SEARCH, "search")                                                                            \
    X(LEARNING, "learning")                                                                        \
    X(RESTARTS, "restarts")                                                                        \
    X(SECTION_BOUND, "section-bound")                                                              \
    X(TIGHTEST_FIRST, "tightest-first")                                                            \
    X(PARTS, "parts")                                                                              \
    X(VECTORS, "vectors")                                                                          \
    X(SKYLINE_PASSES, "skyline")                                                                   \
    X(WINDOWS, "windows")                                                                          \
    X(EJECTION, "ejection")                                                                        \
    X(FLUSH, "flush")                                                                              \
    /* strategy */                                                                                 \
    X(EXHAUSTIVE, "exhaustive")                                                                    \
    X(DOMINANCE, "dominance")                                                                      \
    X(NEIGHBOURHOODS, "neighbourhoods")                                                            \
    /* tile */                                                                                     \
    X(BANDS, "bands")                                                                              \
    X(GROUPS, "groups")                                                                            \
    X(TILES, "tiles")                                                                              \
    X(KEPT_HALOS, "kept-halos")                                                                    \
    X(RECOMPUTED_HALOS, "recomputed-halos")                                                        \
    X(PADDED_BANDS, "padded-bands")                                                                \
    X(SPARE_BANDS, "spare-rows")                                                                   \
    /* alias */                                                                                    \
    X(FEWER_TIES, "fewer-ties")                                                                    \
    /* order */                                                                                    \
    X(CHAIN_REDUCTIONS, "chain-reductions")                                                        \
    X(CLASSIC_ORDERS, "classic-orders")                                                            \
    X(MIN_CUT, "min-cut")                                                                          \
    X(BEAM, "beam")                                                                                \
    /* recompute */                                                                                \
    X(CHECKPOINTING, "checkpoints")                                                                \
    X(RERUN_ANNEALING, "rerun-annealing")                                                          \
    X(KICKS, "kicks")                                                                              \
    /* tier */                                                                                     \
    X(EXCHANGES, "exchanges")                                                                      \
    X(OFFSET_ANNEALING, "offset-annealing")

#define SNUG_TECHNIQUE_NUMBER(identifier, name) NUMBER_OF_##identifier,
#define SNUG_TECHNIQUE_BIT(identifier, name) identifier = 1 << NUMBER_OF_##identifier,

enum {
    SNUG_TECHNIQUES(SNUG_TECHNIQUE_NUMBER) TECHNIQUE_COUNT
};

enum technique {
    SNUG_TECHNIQUES(SNUG_TECHNIQUE_BIT) ALL_TECHNIQUES = (int)((1U << TECHNIQUE_COUNT) - 1)
};

/* Refuses a name in the options' `without` that is no technique's. */
snug_status snug_validate_techniques(const snug_options *options, snug_error *err);

/* Those that the options leave on, as bits. It reads a list of names, so ask once for each pass. */
unsigned snug_techniques(const snug_options *options);

#endif
