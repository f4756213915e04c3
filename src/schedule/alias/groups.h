/* Buffers that lie at fixed distances from each other. */
#ifndef SNUG_SCHEDULE_ALIAS_GROUPS_H
#define SNUG_SCHEDULE_ALIAS_GROUPS_H

#include "ir/plan/plan.h"

struct member {
    uint32_t group; /* Known by one of its buffers. */
    uint32_t next;
    int64_t place; /* In the group. */
    int64_t reach; /* The latest end of its life and those after it in the list. */
    /* A run of the list from here, whose lengths form a skew binary number. A search jumps over the
     * runs that lie elsewhere. */
    uint32_t run_length, past_run;
    int64_t run_low, run_high;
    /* Of the graph's inputs and outputs, if it promises to keep those apart. */
    const struct input_promise *promise; /* NULL for an output. */
    uint32_t next_end;
    /* Of a group. */
    uint32_t first_end;
    uint32_t first, count;
    int64_t low, high; /* The places that its members span. */
    uint32_t anchor;   /* The member with the strictest alignment. */
    bool owns_span; /* It is all that is pinned in a fixed memory, so others may join inside it. */
    bool is_fixed;  /* It has a pinned member, or alignments that do not divide each other. */
};

/* The buffers that are pinned in one fixed memory. */
struct pins {
    uint32_t first; /* SNUG_NONE if there are none, or one is not reusable. */
    uint32_t count; /* Of their group, before any choice. */
};

struct groups {
    const snug_graph *graph;
    const snug_plan *plan;
    uint64_t alignment;
    uint64_t max_extent;    /* That a chosen tie may give a group, or 0. No arena is smaller than a
                               group. */
    bool parted_ends;       /* A tie was refused to keep an input or an output apart. */
    bool ran_out;           /* A tie was dropped for want of credit. */
    uint64_t credit;        /* The comparisons that are left. */
    struct member *members; /* For each buffer. */
    struct pins *pins;      /* For each memory. */
};

/* Tells whether two buffers of different groups may hold the same bytes at the same time. */
typedef bool may_overlap_fn(void *context, uint32_t a, uint32_t b, bool start_together);

snug_status snug_groups_create(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                               uint64_t alignment, struct groups *groups);

/* Whether it can be added with no harm to an alignment, a pin or a value. */
bool snug_groups_allow(struct groups *groups, snug_tie tie, may_overlap_fn *may_overlap,
                       void *context);

void snug_groups_join(struct groups *groups, snug_tie tie);

/* Makes one group of what is pinned in each fixed memory, so that choices see all of it. The packer
 * must then know of those groups that have grown: the second call adds their ties. */
snug_status snug_groups_join_pins(struct pool *pool, struct groups *groups);
snug_status snug_groups_tie_pins(struct pool *pool, const struct groups *groups, tie_vec *ties);

#endif
