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

static inline bool chance(struct tier_search *search, uint32_t one_in)
{
    return random_below(&search->random, one_in) == 0;
}

/* edits.c. Settles a value that is out, and puts it in if that worked. */
snug_status snug_finish_edit(struct tier_search *search, uint32_t value);

/* Keeps the move if it is valid, and else undoes it. */
snug_status snug_end_change(struct tier_search *search);

/* Gives a value, or a bundle with its members, a birth in that tier and only the required copies.
 */
snug_status snug_move_birth(struct tier_search *search, uint32_t id, uint32_t tier);

/* Moves the uses at these positions that `from` serves, or any slot if that is SNUG_NONE. */
void snug_redirect(struct layout *layout, const struct tier_value *value, struct span positions,
                   uint32_t from, uint32_t to);

/* Picks a gap for one end of a copy, given the other end. */
uint32_t snug_random_start(struct tier_search *search, uint32_t id, uint32_t tier, uint32_t ready);
uint32_t snug_random_wait(struct tier_search *search, uint32_t id, uint32_t start);

/* The slot that serves a use when fast memory does not. Any copy home that it adds ends by
 * `latest`. */
uint32_t snug_fallback_slot(struct tier_search *search, uint32_t id, uint32_t latest);

void snug_move_birth_home(struct layout *layout, uint32_t id);

/* Redirects uses to a new allocation, whose copy starts no sooner than `earliest`. */
void snug_fetch_for(struct tier_search *search, uint32_t id, uint32_t tier, struct span positions,
                    uint32_t from, uint32_t earliest);

snug_status snug_random_move(struct tier_search *search, uint32_t id);
snug_status snug_random_exchange(struct tier_search *search);

/* Ends a value's use of an allocation at the position. */
snug_status snug_evict(struct tier_search *search, const struct allocation *allocation,
                       uint32_t position);

/* Brings the memories and the engine back within their limits, by at most `victims` evictions. */
snug_status snug_make_room(struct tier_search *search, uint32_t victims);

struct cooling {
    double hot, cold; /* As shares of what the value that is moved costs at home. */
    uint64_t ticks;
};

snug_status snug_anneal(struct tier_search *search, struct cooling cooling,
                        const struct worker *worker);

/* The initial layout keeps everything at home unless a rule forbids that. It has no offsets. */
snug_status snug_plainest_layout(struct pool *pool, const struct timeline *timeline,
                                 struct layout **made, snug_error *err);

/* Packs a layout that has no offsets, and drops the allocations that find no room. `is_done` is
 * false if one that a rule demands found none. */
snug_status snug_give_offsets(struct layout *layout, uint32_t effort, struct deadline *deadline,
                              bool *is_done);

#endif
