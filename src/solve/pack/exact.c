#include "solve/pack/exact.h"

#include "base/sort.h"
#include "solve/pack/search/interlock.h"
#include "solve/pack/subproblem.h"
#include "solve/pack/tuning.h"

static snug_status list_parts(struct pool *pool, struct exact_setup *setup, uint64_t max_entries)
{
    const struct partition *partition = &setup->partition;
    size_t count = partition->parts.count;
    uint64_t total = ENTRIES_PER_PART * (uint64_t)count, *room;
    struct exact_part *listed;
    uint32_t *order;
    if (total > max_entries)
        return SNUG_OUT_OF_BUDGET;
    NEW(pool, listed, count);
    NEW(pool, room, count);
    for (size_t i = 0; i < count; i++) {
        struct part part = listed[i].part = partition->parts.at[i];
        uint64_t entries;
        TRY(snug_subproblem(pool, setup->problem, partition->items + part.first,
                            part.end - part.first, &listed[i].problem));
        TRY(snug_tables_size(pool, &listed[i].problem, &entries));
        if ((total += entries) > max_entries)
            return SNUG_OUT_OF_BUDGET;
        room[i] = ~(part.base + listed[i].problem.peak);
    }
    TRY(snug_sorted_ids(pool, count, room, &order));
    NEW(pool, setup->parts, count);
    for (size_t i = 0; i < count; i++)
        setup->parts[i] = listed[order[i]];
    setup->ticks += SETUP_TICKS_PER_ENTRY * (int64_t)total;
    return SNUG_OK;
}

snug_status snug_exact_set_up(struct pool *pool, const struct problem *problem, unsigned techniques,
                              uint64_t max_entries, struct exact_setup *setup)
{
    *setup = (struct exact_setup){problem, techniques,
                                  .ticks = SETUP_TICKS_PER_ITEM * (int64_t)problem->item_count};
    TRY(snug_partition(pool, problem, techniques & PARTS, &setup->partition));
    TRY(list_parts(pool, setup, max_entries));
    for (size_t i = 0; i < setup->partition.parts.count; i++)
        TRY(snug_tables_create(pool, &setup->parts[i].problem, &setup->parts[i].tables));
    return SNUG_OK;
}

snug_status snug_attempt_begin(struct pool *pool, const struct exact_setup *setup, uint64_t seed,
                               struct exact_attempt *attempt)
{
    size_t parts = setup->partition.parts.count;
    *attempt =
        (struct exact_attempt){.setup = setup, .seed = seed, .pool = snug_pool(&pool->allocator)};
    NEED(attempt->offsets = snug_copy(pool, setup->partition.offsets,
                                      setup->problem->item_count * sizeof *attempt->offsets));
    NEW(pool, attempt->heights, parts);
    for (size_t i = 0; i < parts; i++)
        attempt->heights[i] = SNUG_UNSET;
    return SNUG_OK;
}

void snug_attempt_end(struct exact_attempt *attempt)
{
    snug_pool_free(&attempt->pool);
    attempt->search = NULL;
    attempt->exhausted = 0;
}

static void keep_offsets(struct exact_attempt *attempt, const uint64_t *offsets)
{
    const struct exact_part *part = &attempt->setup->parts[attempt->searched];
    const uint32_t *ids = attempt->setup->partition.items + part->part.first;
    for (uint32_t i = 0; i < part->problem.item_count; i++)
        attempt->offsets[ids[i]] = offsets[i];
    attempt->heights[attempt->searched] = height_of(&part->problem, offsets);
}

static snug_status interlock_part(struct pool *pool, struct exact_attempt *attempt,
                                  uint64_t capacity, int64_t *ticks, const struct worker *worker)
{
    const struct exact_part *part = &attempt->setup->parts[attempt->searched];
    uint64_t *offsets;
    NEW(pool, offsets, part->problem.item_count);
    TRY(snug_interlock(pool, &part->problem, part->part.base, capacity, ticks, worker, offsets));
    keep_offsets(attempt, offsets);
    return SNUG_OK;
}

static snug_status solve_part(struct exact_attempt *attempt, size_t index, uint64_t capacity,
                              int64_t *ticks, const struct worker *worker)
{
    const struct exact_part *part = &attempt->setup->parts[index];
    if (!attempt->search || attempt->searched != index) {
        snug_attempt_end(attempt);
        attempt->searched = index;
        TRY(snug_search_create(&attempt->pool, &part->tables, part->part.base,
                               attempt->setup->techniques, attempt->seed, &attempt->search));
    }
    if (capacity >= attempt->exhausted) {
        snug_search_aim(attempt->search, capacity);
        snug_status status = snug_search_run(attempt->search, ticks, worker, &attempt->counts);
        if (status == SNUG_OK)
            keep_offsets(attempt, snug_search_offsets(attempt->search));
        if (status != SNUG_NO_FIT || part->tables.is_layered)
            return status;
        attempt->exhausted = capacity + 1;
    }
    struct pool pool = snug_pool(&attempt->pool.allocator);
    snug_status status = interlock_part(&pool, attempt, capacity, ticks, worker);
    snug_pool_free(&pool);
    return status;
}

snug_status snug_attempt_run(struct exact_attempt *attempt, uint64_t capacity, int64_t *ticks,
                             const struct worker *worker)
{
    for (size_t i = 0; i < attempt->setup->partition.parts.count; i++)
        if (attempt->heights[i] > capacity)
            TRY(solve_part(attempt, i, capacity, ticks, worker));
    return SNUG_OK;
}

void snug_attempt_blame(const struct exact_attempt *attempt, const uint32_t *ids, bool *flags)
{
    const struct partition *partition = &attempt->setup->partition;
    const struct exact_part *part = &attempt->setup->parts[attempt->searched];
    const struct item *items = attempt->setup->problem->items;
    const uint32_t *members = partition->items + part->part.first;
    for (uint32_t i = 0; i < part->problem.item_count; i++)
        if (!part->tables.is_layered || snug_search_culprits(attempt->search)[i])
            flags[ids ? ids[members[i]] : members[i]] = true;
    for (size_t i = 0; i < partition->peeled.count; i++) {
        uint32_t below = partition->peeled.at[i];
        if (items[below].first < items[*members].end && items[*members].first < items[below].end)
            flags[ids ? ids[below] : below] = true;
    }
}
