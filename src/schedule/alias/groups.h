/* Groups of buffers that are tied, and so lie at fixed distances from each other.
 *
 * A group's members form a list. To test a new tie quickly, each member knows the addresses that a
 * run of the list covers from it on, and a search skips the runs that lie elsewhere:
 *
 *     member        g   f   e   d   c   b   a
 *     run length    7   3   1   1   3   1   1
 *                   [-----------------------]
 *                       [-------]   [-------]
 *
 * These are the skew binary jump pointers of Myers, "An applicative random-access stack" (1983). */
#ifndef SNUG_SCHEDULE_ALIAS_GROUPS_H
#define SNUG_SCHEDULE_ALIAS_GROUPS_H

#include "ir/plan/plan.h"

struct member {
    uint32_t group; /* The buffer that represents its group. */
    uint32_t next;
    int64_t place; /* Its offset within the group. */
    int64_t reach; /* The latest end of its live range and of those after it in the list. */
    uint32_t run_length, past_run;
    int64_t run_low, run_high;

    /* If the graph promises to keep its inputs and outputs apart, those form a second list. */
    const struct input_promise *promise; /* NULL for an output. */
    uint32_t next_end;

    /* The rest is set only in the buffer that represents a group. */
    uint32_t first_end;
    uint32_t first, count;
    int64_t low, high; /* The places that its members span. */
    uint32_t anchor;   /* The member with the strictest alignment. */
    bool owns_span;    /* It holds all the pins of a fixed memory, so others may join inside it. */
    bool is_fixed;     /* It has a pinned member, or alignments that do not divide each other. */
};

/* The buffers that are pinned in one fixed memory. */
struct pins {
    uint32_t first; /* SNUG_NONE if there are none, or one is not reusable. */
    uint32_t count; /* The size of their group before any tie is chosen. */
};

struct groups {
    const snug_graph *graph;
    const snug_plan *plan;
    uint64_t alignment;
    uint64_t max_extent;    /* The most bytes that a chosen tie may make a group span, or 0. */
    bool kept_ends_apart;   /* A tie was refused to keep an input or an output apart. */
    bool ran_out;           /* A tie was dropped for want of credit. */
    uint64_t credit;        /* The comparisons that are left. */
    struct member *members; /* For each buffer. */
    struct pins *pins;      /* For each memory. */
};

/* Tells whether two buffers of different groups may hold the same bytes at the same time. */
typedef bool may_overlap_fn(void *context, uint32_t a, uint32_t b, bool start_together);

snug_status snug_groups_create(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                               uint64_t alignment, struct groups *groups);

/* Whether the tie can be added without breaking an alignment or a pin, or destroying a value. */
bool snug_groups_allow(struct groups *groups, snug_tie tie, may_overlap_fn *may_overlap,
                       void *context);

void snug_groups_join(struct groups *groups, snug_tie tie);

/* Makes one group of what is pinned in each fixed memory, so that choices see all of it. The packer
 * must then know of those groups that have grown: the second call adds their ties. */
snug_status snug_groups_join_pins(struct pool *pool, struct groups *groups);
snug_status snug_groups_tie_pins(struct pool *pool, const struct groups *groups, tie_vec *ties);

#endif
