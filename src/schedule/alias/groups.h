/* Alias groups: buffers that lie at fixed offsets from each other.
 *
 * A group's members form a list. Each member starts a run of that list, and knows the addresses
 * that the run covers. The test of a new tie skips the runs that lie at other addresses:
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
    int64_t place;                 /* Its offset within the group. */
    int64_t latest_end;            /* Over its live range and those of the members after it. */
    uint32_t run_length, past_run; /* `past_run` is the first member after the run. */
    int64_t run_low, run_high;     /* The places that the run covers. */

    /* If the graph promises to keep its inputs and outputs apart, those form a second list. */
    const struct input_promise *promise; /* NULL for an output. */
    uint32_t next_io;

    /* The rest is set only in the buffer that represents a group. */
    uint32_t first_io;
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
    bool kept_io_apart;     /* A tie was refused to keep an input or an output apart. */
    bool is_out_of_budget;  /* A tie was dropped because the budget ran out. */
    uint64_t budget;        /* The comparisons that are left. */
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

/* The first call makes one group of the buffers pinned in each fixed memory, so that a new tie is
 * tested against all of them. If others have since joined such a group, the second call adds its
 * ties for the packer. */
snug_status snug_groups_join_pins(struct pool *pool, struct groups *groups);
snug_status snug_groups_tie_pins(struct pool *pool, const struct groups *groups, tie_vec *ties);

#endif
