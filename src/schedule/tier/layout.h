/* Which memories hold each value and when it is copied, with indexes that make a change cheap to
 * try.
 *
 * A value's allocations are numbered by slot. It is produced in the first, BIRTH, and may be copied
 * from there to a backing allocation. Fetches are copied from the backing if there is one, and else
 * from the first. Here a value leaves fast memory between two uses:
 *
 *                   made  use                        use
 *     fast memory   [ BIRTH   ]               [ FIRST_FETCH ]
 *                          \                   /
 *     default memory       [      BACKING       ]
 */
#ifndef SNUG_SCHEDULE_TIER_LAYOUT_H
#define SNUG_SCHEDULE_TIER_LAYOUT_H

#include "schedule/tier/timeline.h"

enum {
    BIRTH,
    BACKING,
    FIRST_FETCH
};

struct allocation {
    uint32_t value;
    uint32_t tier;         /* SNUG_NONE if the slot is empty. */
    uint32_t start, ready; /* The gaps of its copy and its wait. */
    uint64_t offset;       /* SNUG_UNSET in default memory, and until it is placed. */
    /* Derived by snug_settle. */
    uint32_t lower, upper; /* Positions. */
    uint32_t read_until;   /* The last gap in which a copy from it ends. */
    uint64_t footprint;    /* Its padded bytes, or 0 if they are counted elsewhere. */
    double seconds;        /* How long its copy takes. */
    uint32_t next_start, next_wait;
};

struct gap {
    uint32_t first_start, first_wait; /* Lists of the allocations whose copies start or end here. */
    uint32_t in_flight;               /* The copies that run during the next node. */
    uint32_t starts, sync_copies;     /* How many asynchronous and synchronous copies start here. */
    double started, sync_seconds;     /* The seconds that each of those two kinds takes. */
    double backlog; /* The copy engine's seconds of work that are left on reaching it. */
    double spent;   /* The seconds in it and the next node, times how often they run. */
};

struct node_state {
    double seconds;
    uint32_t pair;           /* The in-place pair that it uses, or SNUG_NONE. */
    uint32_t tier, position; /* Where the pair's saving is subtracted from the load. */
    uint64_t saving;
};

struct span {
    uint32_t first, last;
};

struct gap_time {
    uint32_t gap;
    double backlog, spent;
};

struct value_state {
    uint32_t allocation_count;
    bool is_touched; /* The current change has edited it. */
    bool is_linked;  /* It is in the indexes. */
};

struct layout {
    struct pool *pool;
    const struct timeline *timeline;
    bool has_offsets; /* Otherwise only the sum of bytes in each memory is kept to its capacity. */
    uint32_t *position, *node_at;
    struct allocation *allocations;
    struct value_state *values;
    uint32_t *slot_of; /* For each use: which of its value's allocations serves it. */
    struct gap *gaps;
    struct node_state *nodes;
    uint64_t *loads[MAX_TIERS]; /* Live bytes at each position; NULL if there is no limit. */
    id_vec *buckets[MAX_TIERS]; /* The allocations live in each range of positions; not for HOME. */
    double seconds;
    double excess; /* Bytes above the default memory's capacity, summed over positions. */
    uint64_t ticks;

    /* The change that is being tried, and what undoes it. `found` holds a query's result. */
    id_vec touched, saved_slots, found;
    VEC(struct allocation) saved_allocations;
    VEC(struct span) changed;
    VEC(struct gap_time) gap_times;
    uint32_t *first_need; /* Scratch, for each slot: the first position that needs it. */
};

static inline struct allocation *allocations_of(const struct layout *layout, uint32_t value)
{
    return &layout->allocations[layout->timeline->values.at[value].first_allocation];
}

static inline struct allocation *allocation_of_use(const struct layout *layout, uint32_t use)
{
    return allocations_of(layout, layout->timeline->uses.at[use].value) + layout->slot_of[use];
}

static inline uint32_t position_of_use(const struct layout *layout, uint32_t use)
{
    return layout->position[layout->timeline->uses.at[use].node];
}

static inline uint32_t source_slot(const struct allocation *allocations, uint32_t slot)
{
    return slot > BACKING && allocations[BACKING].tier != SNUG_NONE ? BACKING : BIRTH;
}

static inline bool is_copied(const struct layout *layout, const struct allocation *allocation)
{
    return allocation->tier != SNUG_NONE && allocation != allocations_of(layout, allocation->value);
}

static inline bool has_copies(const struct layout *layout, uint32_t value)
{
    return layout->values[value].allocation_count > FIRST_FETCH ||
           allocations_of(layout, value)[BACKING].tier != SNUG_NONE;
}

/* layout.c. The caller must still give each value a tier and put it in. */
snug_status snug_layout_create(struct pool *pool, const struct timeline *timeline,
                               struct layout **made);

/* To make a change, take values out of the indexes, edit their allocations, settle them and put
 * them back in. Then keep the change or undo it. */
snug_status snug_take_out(struct layout *layout, uint32_t id);
snug_status snug_link_value(struct layout *layout, uint32_t value);
snug_status snug_retime_node(struct layout *layout, uint32_t id);
snug_status snug_put_in(struct layout *layout, uint32_t value);
snug_status snug_retime_value(struct layout *layout, uint32_t id);
void snug_keep_change(struct layout *layout);
snug_status snug_undo_change(struct layout *layout);

/* Exchanges the nodes at [first, middle) with those at [middle, end), while their values are taken
 * out. */
snug_status snug_exchange(struct layout *layout, uint32_t first, uint32_t middle, uint32_t end);

/* Whether the output could take the input's place, if offsets allow. */
bool snug_can_run_in_place(const struct layout *layout, const struct inplace_pair *pair);

/* routes.c. A route is all of a value's allocations. These edit a value that has been taken out. */
void snug_reset_route(struct layout *layout, uint32_t id, uint32_t tier);

/* Adds an allocation that no use has yet, and returns its slot. */
uint32_t snug_add_fetch(struct layout *layout, uint32_t id, uint32_t tier, struct span gaps);

/* The slot of its allocation in default memory, which is added if need be. */
uint32_t snug_home_slot(struct layout *layout, uint32_t value);

/* Makes the route valid. It drops unused allocations, adds those that rules require, and moves each
 * copy between its source and its first use. Returns false if that cannot be done. */
bool snug_settle(struct layout *layout, uint32_t value);

/* The first gap in which the value can be copied. */
uint32_t snug_first_gap(const struct layout *layout, uint32_t value);

/* engine.c. Finds the seconds that the change adds. It may be called again after further edits. */
snug_status snug_time_change(struct layout *layout, double *added);

/* space.c */
snug_status snug_occupy(struct layout *layout, uint32_t id);
void snug_vacate(struct layout *layout, uint32_t id);
void snug_add_load(struct layout *layout, uint32_t tier, struct span positions, uint64_t bytes);

/* Fills `found` with the allocations in the tier that meet the positions [lower, upper). */
snug_status snug_find_allocations(struct layout *layout, uint32_t tier, uint32_t lower,
                                  uint32_t upper);

/* Fills `found` with the allocations that this one collides with. */
snug_status snug_find_collisions(struct layout *layout, const struct allocation *allocation);

/* The smallest hole for the allocation; SNUG_UNSET if there is none. `preferred`
 * is taken if it is free. */
snug_status snug_best_fit(struct layout *layout, const struct allocation *allocation,
                          uint64_t preferred, uint64_t *offset);

/* Gives the allocation a free offset, or SNUG_UNSET if there is none. It prefers the offset that it
 * has, and then one that lets an operator run in place. */
snug_status snug_place_allocation(struct layout *layout, struct allocation *allocation);

#endif
