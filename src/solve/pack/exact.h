/* The complete search over a whole problem, one part after another. */
#ifndef SNUG_SOLVE_PACK_EXACT_H
#define SNUG_SOLVE_PACK_EXACT_H

#include "solve/pack/parts.h"
#include "solve/pack/search/search.h"

struct puzzle_part {
    struct part part;
    struct problem problem;
    struct board board;
};

/* A problem made ready for searching. Threads may share one. */
struct puzzle {
    const struct problem *problem;
    unsigned techniques;
    struct partition partition;
    struct puzzle_part *parts; /* The fullest first, since that is where a capacity fails. */
    int64_t ticks;             /* What it took to make. */
};

/* SNUG_OUT_OF_BUDGET if its boards would have more than `max_entries`. */
snug_status snug_puzzle_create(struct pool *pool, const struct problem *problem,
                               unsigned techniques, uint64_t max_entries, struct puzzle *puzzle);

/* One line of attack on a puzzle, which can be taken up again and again. */
struct exact_attempt {
    const struct puzzle *puzzle;
    uint64_t seed, *offsets;
    uint64_t *heights; /* For each part: of its offsets, or SNUG_UNSET. */
    struct pool pool;  /* Holds `search`. */
    struct search *search;
    size_t searched;    /* Its part. */
    uint64_t exhausted; /* One more than a capacity at which it found no stacking; else 0. */
};

/* End it with snug_attempt_end, whatever this returns. */
snug_status snug_attempt_begin(struct pool *pool, const struct puzzle *puzzle, uint64_t seed,
                               struct exact_attempt *attempt);
void snug_attempt_end(struct exact_attempt *attempt);

/* SNUG_OK with `offsets` filled in, SNUG_NO_FIT as a proof, or SNUG_OUT_OF_BUDGET. The capacity is
 * at least the peak of live bytes. Takes its work off `ticks`. */
snug_status snug_attempt_run(struct exact_attempt *attempt, uint64_t capacity, int64_t *ticks,
                             const struct worker *worker);

/* After SNUG_NO_FIT, sets the flags of items that cannot fit together. Item i's is flags[ids[i]],
 * or flags[i] if `ids` is NULL. */
void snug_attempt_blame(const struct exact_attempt *attempt, const uint32_t *ids, bool *flags);

#endif
