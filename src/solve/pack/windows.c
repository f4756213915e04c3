#include "solve/pack/windows.h"

#include "base/sort.h"
#include "solve/pack/ejection.h"
#include "solve/pack/exact.h"
#include "solve/pack/passes.h"
#include "solve/pack/subproblem.h"
#include "solve/pack/tuning.h"

/* Items form rings around the crowded sections. Each ring holds the items that overlap the previous
 * one in time. */
enum ring {
    AWAY,
    CORE,     /* Packed exactly. */
    REFITTED, /* Placed greedily. It includes every item that lies too high. */
    FIXED     /* They keep their offsets, and so shield the rest. */
};

struct pack_window {
    const struct solver *solver;
    const struct worker *worker;
    struct pack_outcome *outcome;
    struct pool *pool; /* Lasts for all tries. */
    uint8_t *ring;     /* For each item. */
    int32_t *cover;    /* A difference array of how many spans cover each section. */
    uint32_t *covered; /* For each section: how many before it are covered. */
    id_vec members;    /* The items, ring by ring. */
    id_vec core;       /* It grows from try to try. */
    bool *is_core;
    size_t misfits; /* The items that the last try left too high. */
};

static void cover(struct pack_window *window, uint32_t first, uint32_t end)
{
    window->cover[first]++;
    window->cover[end]--;
}

static void count_covered(struct pack_window *window)
{
    int32_t depth = 0;
    for (uint32_t s = 0; s < window->solver->problem->section_count; s++) {
        depth += window->cover[s];
        window->covered[s + 1] = window->covered[s] + (depth > 0);
    }
}

static void clear_rings(struct pack_window *window)
{
    const struct problem *problem = window->solver->problem;
    memset(window->ring, AWAY, problem->item_count);
    memset(window->cover, 0, (problem->section_count + 1) * sizeof *window->cover);
    window->members.count = 0;
}

static snug_status add_ring(struct pack_window *window, enum ring ring)
{
    const struct problem *problem = window->solver->problem;
    count_covered(window);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        if (window->ring[i] != AWAY)
            continue;
        bool meets = window->covered[item->end] > window->covered[item->first];
        if (meets ||
            (ring == REFITTED && window->solver->offsets[i] + item->size > window->outcome->aim)) {
            window->ring[i] = (uint8_t)ring;
            cover(window, item->first, item->end);
            PUSH(window->pool, window->members, i);
        }
    }
    window->outcome->ticks -= TICKS_PER_SCANNED_ITEM * (int64_t)problem->item_count;
    return SNUG_OK;
}

/* The core must keep clear of the pinned items that it meets. */
static snug_status add_pins_to_core(struct pack_window *window)
{
    const struct problem *problem = window->solver->problem;
    count_covered(window);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        if (item->pin != SNUG_UNSET && window->ring[i] == AWAY &&
            window->covered[item->end] > window->covered[item->first]) {
            window->ring[i] = CORE;
            PUSH(window->pool, window->members, i);
        }
    }
    return SNUG_OK;
}

static snug_status pack_core(struct pool *pool, struct pack_window *window, uint64_t seed,
                             int64_t ticks, const uint64_t **offsets)
{
    const struct solver *solver = window->solver;
    struct pack_outcome *outcome = window->outcome;
    struct problem core;
    struct exact_setup setup;
    struct exact_attempt attempt;
    TRY(snug_subproblem(pool, solver->problem, window->members.at, (uint32_t)window->members.count,
                        &core));
    snug_status status =
        snug_exact_set_up(pool, &core, solver->techniques, MAX_CORE_ENTRIES, &setup);
    outcome->ticks -= setup.ticks;
    TRY(status);
    int64_t left = ticks = MIN(ticks + SEARCH_PER_SETUP * setup.ticks, outcome->ticks);
    status = snug_attempt_begin(pool, &setup, seed, &attempt);
    if (status == SNUG_OK)
        status = snug_attempt_run(&attempt, outcome->aim, &left, window->worker);
    if (status == SNUG_NO_FIT)
        snug_attempt_blame(&attempt, window->members.at, outcome->culprits);
    snug_attempt_end(&attempt);
    move_counts(&outcome->counts, &attempt.counts);
    outcome->counts.windows++;
    outcome->counts.peeled += setup.partition.peeled.count;
    outcome->ticks -= ticks - left;
    *offsets = attempt.offsets;
    return status;
}

static snug_status add_to_core(struct pack_window *window, uint32_t id)
{
    if (!window->is_core[id])
        PUSH(window->pool, window->core, id);
    window->is_core[id] = true;
    return SNUG_OK;
}

static void take_result(struct pack_window *window, const struct problem *region,
                        const uint64_t *offsets)
{
    const struct solver *solver = window->solver;
    struct pack_outcome *outcome = window->outcome;
    if (height_of(region, offsets) >= outcome->height)
        return;
    memcpy(outcome->offsets, solver->offsets, solver->problem->item_count * sizeof *offsets);
    for (uint32_t i = 0; i < region->item_count; i++)
        outcome->offsets[window->members.at[i]] = offsets[i];
    outcome->height = height_of(solver->problem, outcome->offsets);
}

/* Ejection either repairs a few misfits quickly or wrecks the packing, so it gets little time. */
static snug_status repair_by_ejection(struct pool *pool, struct pack_window *window,
                                      struct problem *region, uint64_t seed, uint64_t *offsets)
{
    const struct problem *whole = window->solver->problem;
    struct pack_outcome *outcome = window->outcome;
    struct ejector *ejector;
    uint32_t settled = 0;
    for (; settled < region->item_count && window->ring[window->members.at[settled]] == CORE;
         settled++)
        region->items[settled].pin = whole->items[window->members.at[settled]].pin;
    int64_t ticks = MIN(MENDING_TICKS_PER_ITEM * (int64_t)region->item_count, outcome->ticks),
            left = ticks;
    TRY(snug_ejector_create(pool, region, settled, seed, offsets, &ejector));
    snug_status status = snug_eject(ejector, outcome->aim, &left, window->worker);
    outcome->ticks -= ticks - left + SETUP_TICKS_PER_ITEM * (int64_t)region->item_count;
    outcome->counts.ejections++;
    if (status == SNUG_OK)
        take_result(window, region, offsets);
    return status == SNUG_OUT_OF_BUDGET ? SNUG_OK : status;
}

static snug_status fit_the_rest(struct pool *pool, struct pack_window *window, uint64_t seed,
                                const uint64_t *core_offsets)
{
    const struct solver *solver = window->solver;
    struct problem region;
    uint64_t *offsets;
    TRY(add_ring(window, REFITTED));
    TRY(add_ring(window, FIXED));
    const uint32_t *members = window->members.at;
    TRY(snug_subproblem(pool, solver->problem, members, (uint32_t)window->members.count, &region));
    for (uint32_t i = 0; i < region.item_count; i++) {
        if (window->ring[members[i]] != REFITTED) {
            region.pinned_count += region.items[i].pin == SNUG_UNSET;
            region.items[i].pin =
                window->ring[members[i]] == CORE ? core_offsets[i] : solver->offsets[members[i]];
        }
    }
    NEW(pool, offsets, region.item_count);
    window->outcome->ticks -= TICKS_PER_FITTED_ITEM * (int64_t)region.item_count;
    struct greedy_pass pass = pass_by(LOWEST_HOLE, (struct ranking){{BY_AREA, BY_START}});
    pass.patience = snug_patience(solver->options);
    snug_status status = snug_run_pass(&pool->allocator, &region, pass, window->worker, offsets);
    if (status == SNUG_OUT_OF_BUDGET)
        window->outcome->ticks -= (int64_t)pass.patience;
    TRY(status);
    take_result(window, &region, offsets);
    window->misfits = 0;
    for (uint32_t i = 0; i < region.item_count; i++)
        if (offsets[i] + region.items[i].size > window->outcome->aim &&
            window->misfits++ < MAX_MISFITS)
            TRY(add_to_core(window, members[i]));
    if (window->misfits > HOPELESS_MISFITS)
        return SNUG_OUT_OF_BUDGET;
    bool is_near = window->misfits && window->misfits <= MENDABLE_MISFITS;
    return is_near && solver->techniques & EJECTION
               ? repair_by_ejection(pool, window, &region, seed, offsets)
               : SNUG_OK;
}

static snug_status try_window(struct pool *pool, struct pack_window *window, uint64_t seed,
                              int64_t search_ticks)
{
    const uint64_t *core_offsets = NULL;
    clear_rings(window);
    FOR_EACH (const uint32_t, id, window->core) {
        window->ring[*id] = CORE;
        cover(window, window->solver->problem->items[*id].first,
              window->solver->problem->items[*id].end);
        PUSH(window->pool, window->members, *id);
    }
    if (window->solver->problem->pinned_count)
        TRY(add_pins_to_core(window));
    TRY(pack_core(pool, window, seed, search_ticks, &core_offsets));
    return fit_the_rest(pool, window, seed, core_offsets);
}

/* Lists the candidates for the core, the most crowded first: the items that lie too high, and those
 * near them. An item that is small and short compared with its free space is left out, as first fit
 * will find it a hole. */
static snug_status list_candidates(struct pack_window *window, const uint64_t *crowding,
                                   id_vec *candidates)
{
    const struct problem *problem = window->solver->problem;
    uint64_t *room;
    clear_rings(window);
    TRY(add_ring(window, REFITTED));
    TRY(add_ring(window, FIXED));
    NEW(window->pool, room, problem->item_count);
    FOR_EACH (const uint32_t, id, window->members) {
        const struct item *item = &problem->items[*id];
        room[*id] = window->outcome->aim - MIN(crowding[*id], window->outcome->aim);
        if (saturating_mul(item->size, (uint64_t)(item->end - item->first) * ROOM_PER_AREA) >
            room[*id])
            PUSH(window->pool, *candidates, *id);
    }
    TRY(snug_sort_ids(window->pool, candidates->at, candidates->count, room));
    snug_release(window->pool, room);
    return SNUG_OK;
}

static snug_status grow_core(struct pack_window *window, const uint64_t *crowding, uint64_t seed,
                             int64_t search_ticks)
{
    const struct solver *solver = window->solver;
    struct pack_outcome *outcome = window->outcome;
    id_vec candidates = {0};
    RESERVE(window->pool, window->members, 1);
    NEW(window->pool, window->ring, solver->problem->item_count);
    NEW(window->pool, window->is_core, solver->problem->item_count);
    NEW(window->pool, window->cover, solver->problem->section_count + 1);
    NEW(window->pool, window->covered, solver->problem->section_count + 1);
    TRY(list_candidates(window, crowding, &candidates));
    size_t wanted = MIN(FIRST_CORE_ITEMS, solver->problem->item_count / 8 + 1) *
                    (size_t)(2 + seed % FIRST_CORE_CHOICES) / 4;
    for (size_t taken = 0; outcome->height > outcome->aim; seed++) {
        if (outcome->ticks <= 0 || snug_worker_should_stop(window->worker))
            return SNUG_OUT_OF_BUDGET;
        /* Equally crowded items join together, or the core would seem easier than it is. */
        for (; taken < candidates.count &&
               (taken < wanted || !taken ||
                crowding[candidates.at[taken]] == crowding[candidates.at[taken - 1]]);
             taken++)
            TRY(add_to_core(window, candidates.at[taken]));
        struct pool pool = snug_pool(&window->pool->allocator);
        snug_status status = try_window(&pool, window, seed, search_ticks);
        snug_pool_free(&pool);
        TRY(status);
        wanted = taken +
                 (window->misfits > MENDABLE_MISFITS ? taken / FAST_GROWTH_DIVISOR
                                                     : taken / SLOW_GROWTH_DIVISOR) +
                 1;
    }
    return SNUG_OK;
}

snug_status snug_try_windows(const struct solver *solver, const uint64_t *crowding, uint64_t seed,
                             int64_t search_ticks, const struct worker *worker,
                             struct pack_outcome *outcome)
{
    struct pool pool = snug_pool(solver->options->allocator);
    struct pack_window window = {
        .solver = solver, .worker = worker, .outcome = outcome, .pool = &pool};
    snug_status status = grow_core(&window, crowding, seed, search_ticks);
    snug_pool_free(&pool);
    return status;
}
