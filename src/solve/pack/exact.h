/* The complete search over a whole problem, one part after another. */
#ifndef SNUG_SOLVE_PACK_EXACT_H
#define SNUG_SOLVE_PACK_EXACT_H

#include "solve/pack/parts.h"
#include "solve/pack/search/search.h"

struct exact_part {
    struct part part;
    struct problem problem;
    struct search_tables tables;
};

/* A problem made ready for searching. Threads may share one. */
struct exact_setup {
    const struct problem *problem;
    unsigned techniques;
    struct partition partition;
    struct exact_part *parts; /* The fullest comes first, as it is likeliest not to fit. */
    int64_t ticks;            /* The work that setting it up took. */
};

/* Returns SNUG_OUT_OF_BUDGET if the tables would have more than `max_entries`. */
snug_status snug_exact_set_up(struct pool *pool, const struct problem *problem, unsigned techniques,
                              uint64_t max_entries, struct exact_setup *setup);

/* One worker's search of all parts, which can be resumed in later rounds. */
struct exact_attempt {
    const struct exact_setup *setup;
    uint64_t seed, *offsets;
    uint64_t *heights; /* For each part: its best height so far, or SNUG_UNSET. */
    struct pool pool;  /* Holds `search`. */
    struct search *search;
    size_t searched;    /* The part that `search` is for. */
    uint64_t exhausted; /* Below this capacity, `search` is known to find nothing. */
    struct search_counts counts;
};

/* End it with snug_attempt_end, whatever this returns. */
snug_status snug_attempt_begin(struct pool *pool, const struct exact_setup *setup, uint64_t seed,
                               struct exact_attempt *attempt);
void snug_attempt_end(struct exact_attempt *attempt);

/* Returns SNUG_OK with `offsets` filled in, SNUG_NO_FIT if it proves that nothing fits, or
 * SNUG_OUT_OF_BUDGET. The capacity must be at least the peak of live bytes. Subtracts its work from
 * `ticks`. */
snug_status snug_attempt_run(struct exact_attempt *attempt, uint64_t capacity, int64_t *ticks,
                             const struct worker *worker);

/* After SNUG_NO_FIT, sets the flags of items that cannot fit together. Item i's is flags[ids[i]],
 * or flags[i] if `ids` is NULL. */
void snug_attempt_blame(const struct exact_attempt *attempt, const uint32_t *ids, bool *flags);

#endif
