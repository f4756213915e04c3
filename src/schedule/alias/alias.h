/* Chooses which of a graph's ways to share are taken. */
#ifndef SNUG_SCHEDULE_ALIAS_ALIAS_H
#define SNUG_SCHEDULE_ALIAS_ALIAS_H

#include "ir/plan/plan.h"

/* For the packer each step has two moments, its start and its end. An output that may trail holds
 * only its distance at the start, and the input is gone by the end. So the two may overlap as far
 * as is safe, and the packer chooses how far. */
#define START_OF(step) (2 * (int64_t)(step))

struct trail {
    uint32_t output, input; /* Buffers. */
    uint64_t distance;
};

struct share_request {
    const snug_graph *graph;
    const snug_plan *plan; /* With lives. Only buffers in memory 0 have no offsets yet. */
    const snug_options *options;
    const bool
        *ties_at; /* For each operator, whether its outputs may be tied to inputs. NULL: all. */
    uint64_t max_extent;  /* Of a group of tied buffers; 0: any. */
    const bool *unshared; /* For each tensor: it shares with none. May be NULL. */
};

/* `ties` comes in with those that the graph demands. */
struct shares {
    tie_vec ties;
    VEC(struct trail) trails; /* By step. */
    bool are_contested; /* A tie was refused among slices, joins or ends: others might do better. */
    bool are_incomplete; /* Some ties were too costly to examine. */
};

snug_status snug_choose_shares(struct pool *pool, const struct share_request *request,
                               struct shares *shares);

#endif
