/* The state of one search, shared by its files. */
#ifndef SNUG_SOLVE_PACK_SEARCH_STATE_H
#define SNUG_SOLVE_PACK_SEARCH_STATE_H

#include "solve/pack/search/scans.h"
#include "solve/pack/search/search.h"

/* The statement that the item lies at `offset` or higher. */
struct bound {
    int64_t offset;
    uint32_t item;
};

typedef VEC(struct bound) bound_vec;

enum change_kind {
    PLACED_ITEM, /* `cause` is the number of waits before it. */
    RESTED,      /* A floor raised by the last placement; `cause` indexes `neighbours`. */
    LIFTED,      /* A floor raised by the wait `cause`. */
    CHANGED_WAIT /* `cause` is the item's previous wait. */
};

/* An entry of the trail, the log that backtracking undoes. */
struct change {
    int64_t old_floor;
    uint32_t cause;
    unsigned item : 30, kind : 2;
};

/* A deduction that postpones an item: while the `reasons` [first_reason, end_reason) hold, it must
 * lie above at least one of the `blockers` [first_blocker, end_blocker). */
struct wait {
    uint32_t first_reason, end_reason, first_blocker, end_blocker;
};

/* Bounds that cannot all hold. The first is watched and does not hold yet, so the nogood is
 * checked only when that item's floor rises. */
struct nogood {
    uint32_t first, count;
    uint32_t last_use; /* The count of conflicts when it was made or last used. */
};

struct watcher {
    int64_t offset;
    uint32_t nogood;
};

typedef VEC(struct watcher) watcher_vec;

struct search {
    struct pool *pool;
    const struct search_tables *tables;
    const struct item *items;
    const struct scans *scans;
    unsigned techniques;
    int64_t base, capacity, ticks;
    uint64_t seed, random, flush_bonus;
    bool is_fresh; /* The search has not yet begun at this capacity. */

    /* For each item. */
    int64_t *floor;   /* NEVER once it is placed. */
    int64_t *open;    /* Like `floor`, but also NEVER while the item waits. */
    int64_t *ceiling; /* The highest offset allowed. */
    uint64_t *offsets, *rank;
    uint32_t *wait_of; /* Or SNUG_NONE. */
    bool *is_culprit;

    /* For each section. */
    int64_t *unplaced; /* Bytes. */
    uint32_t *witness; /* The occupant that last showed that the section has room. */

    uint32_t placed_count;
    uint32_t conflicts, next_restart, restarts;
    struct search_counts counts; /* Since the last call of snug_search_run began. */
    VEC(struct change) trail;
    VEC(struct wait) waits;
    bound_vec reasons;
    id_vec blockers; /* Indices into `neighbours`. */

    /* The conflict being explained: for each item the offset that it relies on, or NO_NEED. */
    int64_t *need;
    id_vec needed;
    bool *is_marked; /* All false between uses. */
    id_vec marked;

    VEC(struct nogood) nogoods;
    bound_vec learnt;      /* The nogoods' bounds. */
    watcher_vec *watchers; /* For each item. */
};

#define NO_NEED INT64_MIN

static inline void require_bound(struct search *search, uint32_t item, int64_t offset)
{
    if (search->need[item] == NO_NEED)
        search->needed.at[search->needed.count++] = item;
    search->need[item] = MAX(search->need[item], MAX(offset, NO_NEED + 1));
}

/* These return SNUG_NO_FIT on a conflict, after passing its causes to require_bound. */
snug_status snug_place(struct search *search, uint32_t item);
snug_status snug_start_waiting(struct search *search, uint32_t item, uint32_t wait_id);
snug_status snug_check_sections(struct search *search, uint32_t first, uint32_t end);
snug_status snug_check_nogoods(struct search *search, uint32_t raised);

void snug_undo_last(struct search *search);

/* Jumps back until the conflict is gone. Returns SNUG_NO_FIT if no placement caused it. */
snug_status snug_resolve_conflict(struct search *search);

/* Stores the bounds of `learnt` from `first` on as a nogood. The first of them must not hold. */
snug_status snug_remember(struct search *search, size_t first);
void snug_forget_nogoods(struct search *search);

/* The next item to place; there must be one. */
uint32_t snug_choose_placement(struct search *search);
void snug_rank_afresh(struct search *search);

#endif
