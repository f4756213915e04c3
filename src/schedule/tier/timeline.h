/* A graph in one order, as tier assignment sees it.
 *
 * Tasks are the steps, depth first, with a marker at each end of each block. Copies start and end
 * in gaps, and gap g comes just before position g:
 *
 *     gap            1        2        3        4
 *     task   marker  |  conv  |  relu  |  conv  |  marker
 *     copy           start ----------> wait
 *
 * In a gap, waits come first, then synchronous copies, and then the starts of the others. */
#ifndef SNUG_SCHEDULE_TIER_TIMELINE_H
#define SNUG_SCHEDULE_TIER_TIMELINE_H

#include "base/arith.h"
#include "ir/target/target.h"

struct use {
    uint32_t value, task;
    uint32_t tier;  /* The tier that a rule demands, or SNUG_NONE. */
    uint32_t count; /* How often the task lists the value. */
    bool is_bound;  /* It must use the value's first allocation, not a copy. */
};

/* The first values are the buffers of the plain plan. The rest are bundles: a bundle holds the room
 * for buffers that the graph ties together, so that they move as one. */
struct tier_value {
    uint32_t tensor, producer;
    uint64_t bytes, alignment;
    uint64_t allowed; /* A bit for each tier. */
    uint32_t first_use, end_use, first_allocation;
    uint32_t born_in;      /* The tier that is demanded, or SNUG_NONE. */
    uint32_t lower, upper; /* Positions that its first allocation must span; none if equal. */
    uint32_t bundle;       /* The bundle that holds it, or SNUG_NONE. */
    uint64_t place;        /* Its offset in that bundle. */
    struct ids members;
    bool may_copy, is_constant;
};

/* An output that may take the place of an input that is not needed there again. */
struct inplace_pair {
    uint32_t use, value;
    bool is_view, is_free; /* If it is free, the task then takes no time. */
};

struct task {
    uint32_t step; /* SNUG_NONE for a marker. */
    uint32_t span; /* How many positions it and its regions take. */
    struct ids uses, writes, scratch;
    uint32_t first_pair, end_pair;
    struct op_cost cost;
    bool is_free, is_free_at_home, is_movable;
};

/* What holds at a position, whichever task is moved there. */
struct position_info {
    uint32_t block;
    uint32_t first_gap, last_gap; /* A copy through this gap must stay within these. */
    bool has_gap;
    double weight; /* How often it is run. */
};

struct scope {
    uint32_t first, last; /* Its markers. */
    uint32_t caller;      /* The calling task; SNUG_NONE for the main block. */
};

struct timeline {
    const snug_graph *graph;
    const snug_options *options;
    const snug_target *target;
    const snug_tiering *tiering;
    snug_plan *plain; /* With no copies and no offsets. */
    tie_vec ties;     /* Those that the graph requires. */
    VEC(struct task) tasks;
    struct position_info *positions;
    struct scope *scopes; /* For each block. */
    VEC(struct tier_value) values;
    VEC(struct use) uses; /* By value, then by position. */
    VEC(struct inplace_pair) inplace_pairs;
    uint32_t *task_of; /* For each operator: its last task that is no rerun. */
    uint32_t allocation_count, tier_count;
    uint64_t constant_bytes;
    uint64_t capacities[MAX_TIERS], alignments[MAX_TIERS]; /* Without what constants take. */
};

/* The main region's order may repeat operators. Each run is then a task, with values of its own.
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

/* Makes `tier`, which may be SNUG_NONE, the one that the value is born in. */
snug_status snug_demand_birth(const struct timeline *timeline, struct tier_value *value,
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

/* `task` must not be a marker. */
static inline const struct op *op_of_task(const struct timeline *timeline, const struct task *task)
{
    return &timeline->graph->ops.at[timeline->plain->steps.at[task->step].op];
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

static inline double seconds_with(const struct task *task, double traffic)
{
    return MAX(task->cost.compute, task->cost.scale * traffic);
}

#endif
