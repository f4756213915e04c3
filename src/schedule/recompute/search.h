/* Searches for the cheapest sequence of runs under a ceiling on live bytes. A move removes a rerun
 * or shifts a run, and drop.c then repairs the peak. Simulated annealing accepts or rejects the
 * result.
 *
 * The scheme is that of Schrimpf et al., "Record breaking optimization results using the ruin and
 * recreate principle" (2000). */
#ifndef SNUG_SCHEDULE_RECOMPUTE_SEARCH_H
#define SNUG_SCHEDULE_RECOMPUTE_SEARCH_H

#include "base/race.h"
#include "schedule/recompute/sequence.h"

/* A candidate for freeing bytes at the peak: a tensor is dropped, and recomputed later. */
struct drop {
    id_vec chain;    /* Operators to run again, in order. */
    uint32_t before; /* The run before which they are inserted. */
    double cost, score;
    int64_t gain; /* The bytes freed at the peak. */
};

/* What one call of snug_search_reruns did. */
struct rerun_counters {
    uint64_t strides, failed_strides; /* Attempts to lower the ceiling. */
    uint64_t annealing_moves, kept_moves, kicks, drops, ticks;
};

struct rerun_search {
    struct sequence sequence;
    struct rerun_counters counters;
    uint64_t random;
    int64_t ceiling;
    double byte_cost; /* An estimate of what it costs to free a byte at the peak. */
    struct drop best, tried;
    id_vec kept; /* The inputs that the drop being tried must keep live across the peak. */
    bool *is_in_chain, *is_kept; /* For each operator, and for each tensor. */
};

snug_status snug_rerun_search_create(struct pool *pool, const struct rerun_problem *problem,
                                     struct ids order, uint64_t seed, struct rerun_search *search);

/* Whether a further run of the operator could come just before `run`. */
bool snug_may_run_before(const struct sequence *sequence, uint32_t op, uint32_t run);

/* The first run after `key` that reads the tensor, or SNUG_NONE. */
uint32_t snug_next_reader(struct sequence *sequence, uint32_t tensor, uint64_t key);

/* Removes the reruns that the edits from `first` on have left with no reader. */
snug_status snug_remove_dead_runs(struct rerun_search *search, size_t first);

struct repair {
    uint32_t candidates; /* How many tensors are compared for each drop. */
    uint32_t patience;   /* Drops in a row that may leave the peak no lower. */
    double max_cost;
    bool ignores_cost; /* Recompute inputs rather than keep them, at any cost. */
};

/* `is_repaired` tells whether the peak came down to the ceiling. The caller commits or undoes the
 * edits. */
snug_status snug_repair(struct rerun_search *search, struct repair repair, bool *is_repaired);

/* Makes one change and repairs it. Keeps it if the ceiling holds and annealing accepts its cost. */
snug_status snug_try_move(struct rerun_search *search, double temperature);

/* Makes a few random changes, ignoring the ceiling, to escape a local optimum. The caller commits
 * or undoes the edits. */
snug_status snug_kick(struct rerun_search *search);

struct rerun_goal {
    int64_t ceiling;
    uint64_t ticks;
    double heat; /* The initial temperature, as a multiple of the mean cost of a rerun. */
};

struct rerun_record {
    id_vec order;
    double cost;
    int64_t peak;
};

/* Lowers the ceiling as near to the goal's as it can, or raises it, and then lowers the cost. The
 * cheapest sequence under the ceiling that was reached is left in `best`. */
snug_status snug_search_reruns(struct rerun_search *search, struct rerun_goal goal,
                               const struct worker *worker, struct rerun_record *best);

#endif
