/* Chooses which of the views, in-place writes and partial overlaps that a graph allows are used.
 * The first two become ties: aliases at a fixed offset. A partial overlap becomes a `trail`. */
#ifndef SNUG_SCHEDULE_ALIAS_ALIAS_H
#define SNUG_SCHEDULE_ALIAS_ALIAS_H

#include "ir/plan/plan.h"

/* The packer sees each step as two moments, its start and its end. An output that may partly
 * overlap its input holds only its safe distance at the start, and the input is gone by the end:
 *
 *     address ->
 *     start      ooo iiiiiiii       o: the output
 *     end        oooooooooo         i: the input
 *
 * So the two may overlap as far as is safe, and the packer chooses how far. */
#define START_OF(step) (2 * (int64_t)(step))

struct trail {
    uint32_t output, input; /* Buffers. */
    uint64_t distance;      /* The safe distance. */
};

struct share_request {
    const snug_graph *graph;
    const snug_plan *plan; /* It has live ranges, and offsets except in memory 0. */
    const snug_options *options;
    const bool *ties_at;  /* For each operator: its outputs may alias. NULL allows all. */
    uint64_t max_extent;  /* The most bytes that a group may span, or 0 for no limit. */
    const bool *unshared; /* For each tensor: it shares with none. May be NULL. */
};

/* The caller puts the ties that the graph requires in `ties`. */
struct shares {
    tie_vec ties;
    VEC(struct trail) trails; /* By step. */
    /* Some aliases of slices, concatenations or the graph's inputs and outputs excluded each other,
     * so the greedy choice may not be the best. */
    bool are_contested;
    bool are_incomplete; /* Some aliases were too costly to examine. */
};

snug_status snug_choose_shares(struct pool *pool, const struct share_request *request,
                               struct shares *shares);

#endif
