/* Simulated annealing over a layout, after Kirkpatrick, Gelatt and Vecchi, "Optimization by
 * simulated annealing" (1983). A move edits one value or the order, and conflicting allocations are
 * evicted. */
#ifndef SNUG_SCHEDULE_TIER_SEARCH_H
#define SNUG_SCHEDULE_TIER_SEARCH_H

#include "base/race.h"
#include "schedule/tier/layout.h"

struct tier_counters {
    uint64_t moves, kept_moves;
    uint64_t exchanges, offset_moves; /* Both count among the moves too. */
    uint64_t evictions;
};

struct tier_search {
    struct layout *layout;
    uint64_t random;
    bool may_reorder;
    bool is_valid; /* The move that is being tried has broken no rule so far. */
    /* That move exchanged the positions [first, middle) with [middle, end), unless `end` is 0. */
    uint32_t first, middle, end;
    struct tier_counters counters;
};

static inline bool one_in(struct tier_search *search, uint32_t count)
{
    return random_below(&search->random, count) == 0;
}

/* edits.c. Settles a value that was taken out, and puts it back in if that worked. */
snug_status snug_finish_edit(struct tier_search *search, uint32_t value);

/* Keeps the move if it is valid, and else undoes it. */
snug_status snug_end_change(struct tier_search *search);

/* Has a value, or a bundle with its members, produced in `tier`, with only the required copies. */
snug_status snug_move_birth(struct tier_search *search, uint32_t id, uint32_t tier);

/* Among the uses at these positions, moves those of the slot `from` to the slot `to`. SNUG_NONE
 * matches any slot. */
void snug_redirect(struct layout *layout, const struct tier_value *value, struct span positions,
                   uint32_t from, uint32_t to);

/* Picks a gap for one end of a copy, given the other end. */
uint32_t snug_random_start(struct tier_search *search, uint32_t id, uint32_t tier, uint32_t ready);
uint32_t snug_random_wait(struct tier_search *search, uint32_t id, uint32_t start);

/* The slot that serves a use when fast memory does not. If that takes a new copy to default memory,
 * the copy ends by `latest`. */
uint32_t snug_fallback_slot(struct tier_search *search, uint32_t id, uint32_t latest);

void snug_move_birth_home(struct layout *layout, uint32_t id);

/* Redirects uses to a new allocation, whose copy starts no sooner than `earliest`. */
void snug_fetch_for(struct tier_search *search, uint32_t id, uint32_t tier, struct span positions,
                    uint32_t from, uint32_t earliest);

snug_status snug_random_move(struct tier_search *search, uint32_t id);
snug_status snug_random_exchange(struct tier_search *search);

/* Frees the allocation's bytes at the position. */
snug_status snug_evict(struct tier_search *search, const struct allocation *allocation,
                       uint32_t position);

/* Brings the memories and the copy engine back within their limits, with at most `victims`
 * evictions. */
snug_status snug_make_room(struct tier_search *search, uint32_t victims);

struct cooling {
    double hot, cold; /* As fractions of the time to read the moved value from slow memory. */
    uint64_t ticks;
};

snug_status snug_anneal(struct tier_search *search, struct cooling cooling,
                        const struct worker *worker);

/* The initial layout keeps everything in default memory unless a rule forbids that. It has no
 * offsets. */
snug_status snug_initial_layout(struct pool *pool, const struct timeline *timeline,
                                struct layout **made, snug_error *err);

/* Packs a layout that has no offsets, and drops the allocations that find no room. `is_done` is
 * false if one that a rule requires found none. */
snug_status snug_give_offsets(struct layout *layout, uint32_t effort, struct deadline *deadline,
                              bool *is_done);

#endif
