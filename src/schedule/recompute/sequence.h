/* A sequence of runs, in which an operator may come several times. A reader takes the latest run of
 * each input, and a tensor dies after its last reader.
 *
 * Runs lie in short buckets under a tree of sums, so the peak is known again in logarithmic time
 * after a run is added or removed. Each node holds the net change in live bytes and the highest
 * rise:
 *
 *              change 3, peak max(6, 4 + 3) = 7
 *                 /                    \
 *       change 4, peak 6        change -1, peak 3
 */
#ifndef SNUG_SCHEDULE_RECOMPUTE_SEQUENCE_H
#define SNUG_SCHEDULE_RECOMPUTE_SEQUENCE_H

#include "schedule/recompute/problem.h"

struct run {
    uint64_t key; /* Its bucket and its rank there, so keys rise with time. 0 once removed. */
    uint32_t op, previous, next;
    uint32_t sibling;             /* The same operator's next run, or its next spare run. */
    int64_t freed;                /* The bytes of the tensors that die here. */
    uint32_t overwritable_inputs; /* How many inputs die here and may be overwritten. */
    /* For each output: 2 * the run at which it dies, plus 1 if that run may overwrite it. */
    uint32_t *deaths;
};

struct stretch_sum {
    int64_t change, peak;
};

struct edit {
    uint32_t run, before;
    bool was_added;
};

struct sequence {
    struct pool *pool;
    const struct rerun_problem *problem;
    VEC(struct run) runs;
    uint32_t *first_run, *spare_run; /* For each operator. */
    uint32_t length;
    double cost; /* The sum over the reruns. */
    uint64_t ticks;

    uint32_t leaves;
    id_vec heads; /* For each bucket: its first run, or SNUG_NONE. */
    VEC(struct stretch_sum) tree;
    id_vec stale;
    VEC(bool) is_stale;
    bool is_unbalanced;
    VEC(struct edit) edits; /* Since the last commit. */
};

/* `order` lists each of the region's operators at least once. */
snug_status snug_sequence_create(struct pool *pool, const struct rerun_problem *problem,
                                 struct ids order, struct sequence *sequence);
snug_status snug_sequence_list(const struct sequence *sequence, id_vec *order);

/* By the end of a move, the caller must have every reader after a run of each of its producers. */
snug_status snug_add_run(struct sequence *sequence, uint32_t op, uint32_t before, uint32_t *run);
snug_status snug_remove_run(struct sequence *sequence, uint32_t run);
snug_status snug_commit_edits(struct sequence *sequence);
void snug_undo_edits(struct sequence *sequence);

int64_t snug_peak_bytes(struct sequence *sequence);
/* The first or the last run at the peak. Call snug_peak_bytes first. */
uint32_t snug_peak_run(const struct sequence *sequence, bool last);

static inline uint64_t key_of(const struct sequence *sequence, uint32_t run)
{
    return sequence->runs.at[run].key;
}

static inline const struct rerun_op *op_of_run(const struct sequence *sequence, uint32_t run)
{
    return &sequence->problem->ops[sequence->runs.at[run].op];
}

static inline bool is_rerun(const struct sequence *sequence, uint32_t run)
{
    return sequence->first_run[sequence->runs.at[run].op] != run;
}

static inline uint32_t rerun_count(const struct sequence *sequence)
{
    return sequence->length - 2 - (uint32_t)given_order(sequence->problem).count;
}

static inline uint32_t death_of(const struct sequence *sequence, uint32_t run, uint32_t output)
{
    return sequence->runs.at[run].deaths[output] / 2;
}

/* The operator's last run before `key`; its first if none is. */
static inline uint32_t run_before(const struct sequence *sequence, uint32_t op, uint64_t key)
{
    const struct run *runs = sequence->runs.at;
    uint32_t run = sequence->first_run[op];
    while (runs[run].sibling != SNUG_NONE && runs[runs[run].sibling].key < key)
        run = runs[run].sibling;
    return run;
}

#endif
