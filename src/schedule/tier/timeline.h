/* A graph in one order, as tier assignment sees it.
 *
 * The nodes are the steps, depth first, with a marker at each end of each block. A node keeps its
 * id when the search moves it to another position. Copies start and end in gaps, and gap g comes
 * just before position g:
 *
 *     gap            1        2        3        4
 *     node   marker  |  conv  |  relu  |  conv  |  marker
 *     copy           start ----------> wait
 *
 * In a gap, waits come first, then synchronous copies, and then the starts of the others.
 *
 * A tier is one of the target's memories. HOME is the default memory, and the others are mostly
 * faster. The plain plan is the graph's steps and buffers before tiers are assigned. */
#ifndef SNUG_SCHEDULE_TIER_TIMELINE_H
#define SNUG_SCHEDULE_TIER_TIMELINE_H

#include "base/arith.h"
#include "ir/target/target.h"

struct use {
    uint32_t value, node;
    uint32_t tier;  /* The tier that a rule of the target requires, or SNUG_NONE. */
    uint32_t count; /* How often the node lists the value. */
    bool is_bound;  /* It must use the value's first allocation, not a copy. */
};

/* The first values are the buffers of the plain plan. The rest are bundles: a bundle reserves the
 * bytes of buffers that the graph requires to alias, so that they move as one. */
struct tier_value {
    uint32_t tensor, producer;
    uint64_t bytes, alignment;
    uint64_t allowed; /* A bit for each tier. */
    uint32_t first_use, end_use, first_allocation;
    uint32_t born_in;      /* The tier that it must be produced in, or SNUG_NONE. */
    uint32_t lower, upper; /* Positions that its first allocation must span; none if equal. */
    uint32_t bundle;       /* The bundle that holds it, or SNUG_NONE. */
    uint64_t place;        /* Its offset in that bundle. */
    struct ids members;
    bool may_copy, is_constant;
};

/* An output that may reuse the bytes of an input, if that allocation is not read again. */
struct inplace_pair {
    uint32_t use, value;
    bool is_view, is_free; /* `is_free`: the node then takes no time. */
};

struct timeline_node {
    uint32_t step; /* SNUG_NONE for a marker. */
    uint32_t span; /* How many positions it and its regions take. */
    struct ids uses, writes, scratch;
    uint32_t first_pair, end_pair;
    struct op_cost cost;
    /* It only makes views, and so takes no time: always, or if its operands are in default memory.
     */
    bool is_free, is_free_at_home;
    bool is_movable; /* The search may change its position. */
};

/* Properties of a position, whichever node is moved there. */
struct position_info {
    uint32_t block;
    uint32_t first_gap, last_gap; /* A copy through this gap must stay within these. */
    bool has_gap;                 /* False before a block's first marker, where no copy can go. */
    double weight;                /* How often it is run. */
};

/* One block's extent in the timeline. */
struct scope {
    uint32_t first, last; /* Its markers. */
    uint32_t caller;      /* The calling node; SNUG_NONE for the main block. */
};

struct timeline {
    const snug_graph *graph;
    const snug_options *options;
    const snug_target *target;
    const snug_tiering *tiering;
    snug_plan *plain; /* With no copies and no offsets. */
    tie_vec ties;     /* The aliases that the graph requires. */
    VEC(struct timeline_node) nodes;
    struct position_info *positions;
    struct scope *scopes; /* For each block. */
    VEC(struct tier_value) values;
    VEC(struct use) uses; /* By value, then by position. */
    VEC(struct inplace_pair) inplace_pairs;
    uint32_t *node_of; /* For each operator: its last node that is no rerun. */
    uint32_t allocation_count, tier_count;
    uint64_t constant_bytes;
    uint64_t capacities[MAX_TIERS], alignments[MAX_TIERS]; /* Without what constants take. */
};

/* The main region's order may repeat operators. Each run is then a node, with values of its own.
 * The caller fills in the first four fields, and destroys `plain` whatever the outcome. */
snug_status snug_build_timeline(struct pool *pool, const struct ids *orders,
                                struct timeline *timeline, snug_error *err);

/* The steps of snug_build_timeline. `calls` holds how often each region is called. */
snug_status snug_add_values(struct pool *pool, struct timeline *timeline, const uint32_t *calls,
                            uint32_t positions, snug_error *err);
snug_status snug_sort_uses(struct pool *pool, struct timeline *timeline, snug_error *err);
snug_status snug_list_writes(struct pool *pool, struct timeline *timeline);
snug_status snug_bundle_values(struct pool *pool, struct timeline *timeline, snug_error *err);

snug_status snug_refuse_two_tiers(const struct timeline *timeline, const struct tier_value *value,
                                  uint32_t a, uint32_t b, snug_error *err);

/* Requires the value to be produced in `tier`, unless that is SNUG_NONE. */
snug_status snug_require_birth_tier(const struct timeline *timeline, struct tier_value *value,
                                    uint32_t tier, snug_error *err);

static inline bool is_allowed_in(const struct tier_value *value, uint32_t tier)
{
    return value->allowed >> tier & 1;
}

/* Where the value lies unless it is given faster memory. */
static inline uint32_t slow_tier(const struct tier_value *value)
{
    return value->is_constant ? value->born_in : HOME;
}

/* Its first allocation, a backing one, a fetch for each use, and a spare for a move to try. */
static inline uint32_t slot_count(const struct tier_value *value)
{
    return 3 + value->end_use - value->first_use;
}

/* `node` must not be a marker. */
static inline const struct op *op_of_node(const struct timeline *timeline,
                                          const struct timeline_node *node)
{
    return &timeline->graph->ops.at[timeline->plain->steps.at[node->step].op];
}

static inline double rate_of(const struct timeline *timeline, uint32_t tier)
{
    return timeline->target->tiers.at[tier].rate;
}

static inline double copy_rate(const struct timeline *timeline, uint32_t from, uint32_t to)
{
    return from == to || !timeline->target->spec.max_copies
               ? 0
               : timeline->target->tiers.at[from].copy_rates[to];
}

static inline uint64_t unit_in(const struct timeline *timeline, const struct tier_value *value,
                               uint32_t tier)
{
    return lcm(value->alignment, timeline->alignments[tier]);
}

static inline double seconds_with(const struct timeline_node *node, double traffic)
{
    return MAX(node->cost.compute, node->cost.scale * traffic);
}

#endif
