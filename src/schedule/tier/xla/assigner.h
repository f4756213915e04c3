/* Our version of XLA's memory space assignment, as of late 2019. Buffers are assigned one at a
 * time. Each stays in fast memory from use to use if it can, and otherwise is evicted and
 * prefetched again. As in XLA, no output overwrites an operand, and a view is the same buffer as
 * its base. Unlike in XLA, a value that still has a valid copy in default memory is not copied
 * there again.
 */
#ifndef SNUG_SCHEDULE_TIER_XLA_ASSIGNER_H
#define SNUG_SCHEDULE_TIER_XLA_ASSIGNER_H

#include "schedule/tier/search.h"

struct assigner {
    struct layout *layout;
    const struct timeline *timeline;
    snug_tiering tiering;
    uint32_t fast;
    double *elapsed;   /* For each position: the seconds before it, with no fast memory. */
    double *traffic;   /* For each node: its seconds of memory traffic, likewise. */
    uint32_t *view_of; /* For each value: the view that its last use makes, or SNUG_NONE. */
    bool *is_view;
    snug_interval *intervals;
};

static inline double traffic_saved(const struct assigner *assigner, const struct tier_value *value)
{
    return (double)value->bytes / rate_of(assigner->timeline, slow_tier(value)) -
           (double)value->bytes / rate_of(assigner->timeline, assigner->fast);
}

static inline bool takes_no_time(const struct assigner *assigner, uint32_t node)
{
    const struct timeline_node *entry = &assigner->timeline->nodes.at[node];
    return entry->step == SNUG_NONE || entry->is_free_at_home;
}

/* intervals.c: fills in the arrays. */
snug_status snug_xla_find_intervals(struct pool *pool, struct assigner *assigner);

/* pickers.c: the caller's picker, or else one of XLA's two. */
bool snug_xla_may_stay(const snug_tiering *tiering, const snug_stretch *stretch);
uint32_t snug_xla_pick_start(const snug_tiering *tiering, const snug_stretch *stretch,
                             uint32_t attempt);

/* assign.c: assigns one buffer, with its views or its bundle's members. */
snug_status snug_xla_assign(struct assigner *assigner, uint32_t value);

#endif
