#include <string.h>

#include "solve/pack/search/state.h"
#include "solve/pack/tuning.h"

/* Leaves room for padding below NEVER. */
#define MAX_CAPACITY ((uint64_t)NEVER - 2 * MAX_ALIGNMENT)

static snug_status allocate(struct pool *pool, struct search *search)
{
    const struct problem *problem = search->tables->problem;
    size_t items = problem->item_count, sections = problem->section_count;
    NEW(pool, search->floor, items);
    NEW(pool, search->open, items);
    NEW(pool, search->ceiling, items);
    NEW(pool, search->offsets, items);
    NEW(pool, search->rank, items);
    NEW(pool, search->wait_of, items);
    NEW(pool, search->is_culprit, items);
    NEW(pool, search->need, items);
    NEW(pool, search->is_marked, items);
    NEW(pool, search->needed.at, items);
    NEW(pool, search->marked.at, items);
    NEW(pool, search->watchers, items);
    NEW(pool, search->unplaced, sections);
    NEW(pool, search->witness, sections);
    return SNUG_OK;
}

snug_status snug_search_create(struct pool *pool, const struct search_tables *tables, uint64_t base,
                               unsigned techniques, uint64_t seed, struct search **created)
{
    const struct problem *problem = tables->problem;
    struct search *search;
    NEW(pool, search, 1);
    *search = (struct search){.pool = pool,
                              .tables = tables,
                              .items = problem->items,
                              .scans = snug_scans(techniques & VECTORS),
                              .techniques = techniques,
                              .base = (int64_t)base,
                              .capacity = -1,
                              .random = seed,
                              .seed = seed};
    TRY(allocate(pool, search));
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        search->floor[i] = search->open[i] =
            (int64_t)(item->pin == SNUG_UNSET ? aligned_for(item, base) : item->pin);
        search->wait_of[i] = SNUG_NONE;
        search->need[i] = NO_NEED;
    }
    for (uint32_t s = 0; s < problem->section_count; s++) {
        search->unplaced[s] = (int64_t)problem->load[s];
        search->witness[s] = tables->first_occupant[s];
    }
    *created = search;
    return SNUG_OK;
}

/* The restart schedule 1, 1, 2, 1, 1, 2, 4, ... of Luby, Sinclair and Zuckerman, "Optimal Speedup
 * of Las Vegas Algorithms" (1993). It is within a logarithmic factor of the best schedule. */
static uint32_t luby(uint32_t index)
{
    for (;;) {
        uint32_t power = 1;
        while (2 * power - 1 < index)
            power *= 2;
        if (index == 2 * power - 1)
            return power;
        index -= power - 1;
    }
}

static void restart(struct search *search)
{
    search->ticks -= (int64_t)search->trail.count +
                     TICKS_PER_RANKED_ITEM * (int64_t)search->tables->problem->item_count;
    while (search->trail.count)
        snug_undo_last(search);
    search->waits.count = search->reasons.count = search->blockers.count = 0;
    snug_rank_afresh(search);
    search->restarts++;
    search->next_restart = search->conflicts + CONFLICTS_PER_RESTART * luby(search->restarts);
}

void snug_search_aim(struct search *search, uint64_t capacity)
{
    const struct problem *problem = search->tables->problem;
    int64_t aim = (int64_t)MIN(capacity, MAX_CAPACITY);
    if (aim == search->capacity)
        return;
    if (aim > search->capacity) {
        snug_forget_nogoods(search);
        memset(search->is_culprit, 0, problem->item_count * sizeof *search->is_culprit);
    }
    search->capacity = aim;
    search->is_fresh = true;
    for (uint32_t i = 0; i < problem->item_count; i++) {
        search->ceiling[i] = aim - (int64_t)search->items[i].size;
        if (search->items[i].pin != SNUG_UNSET)
            search->ceiling[i] = MIN(search->ceiling[i], (int64_t)search->items[i].pin);
    }
}

static snug_status begin(struct search *search)
{
    search->is_fresh = false;
    restart(search);
    for (uint32_t i = 0; i < search->tables->problem->item_count; i++) {
        if (search->floor[i] > search->ceiling[i]) {
            require_bound(search, i, search->floor[i]);
            return SNUG_NO_FIT;
        }
    }
    return snug_check_sections(search, 0, search->tables->problem->section_count);
}

static snug_status run(struct search *search, const struct worker *worker)
{
    for (int64_t next_poll = search->ticks; search->ticks > 0;) {
        if (search->ticks <= next_poll) {
            if (snug_worker_should_stop(worker))
                break;
            next_poll = search->ticks - TICKS_BETWEEN_POLLS;
        }
        if (search->techniques & RESTARTS && !search->is_fresh &&
            (int32_t)(search->conflicts - search->next_restart) >= 0) {
            search->counts.restarts++;
            restart(search);
        }
        snug_status status =
            search->is_fresh ? begin(search) : snug_place(search, snug_choose_placement(search));
        TRY(status == SNUG_NO_FIT ? snug_resolve_conflict(search) : status);
        if (search->placed_count == search->tables->problem->item_count)
            return SNUG_OK;
    }
    return SNUG_OUT_OF_BUDGET;
}

snug_status snug_search_run(struct search *search, int64_t *ticks, const struct worker *worker,
                            struct search_counts *counts)
{
    search->ticks = *ticks;
    snug_status status = run(search, worker);
    search->is_fresh |= status != SNUG_OUT_OF_BUDGET;
    *ticks = search->ticks;
    move_counts(counts, &search->counts);
    return status;
}

const uint64_t *snug_search_offsets(const struct search *search)
{
    return search->offsets;
}

const bool *snug_search_culprits(const struct search *search)
{
    return search->is_culprit;
}
